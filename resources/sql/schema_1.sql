-- Format version 1. An unknown figure is NULL, never 0. Times are in UTC.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    label TEXT NOT NULL UNIQUE,
    created_at TEXT NOT NULL
) STRICT;

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    name TEXT NOT NULL,
    UNIQUE (run_id, name)
) STRICT;

CREATE TABLE graphs (
    id INTEGER PRIMARY KEY,
    model_id INTEGER NOT NULL REFERENCES models,
    name TEXT NOT NULL,
    phase TEXT NOT NULL,
    ops INTEGER, -- NULL if there is no FX graph.
    torch_version TEXT, -- Of the PyTorch that wrote the files, and the GPU that it ran on.
    capture_gpu TEXT,
    dump_name TEXT NOT NULL, -- The name that its files gave it, if any. `name` is unique.
    compile_id TEXT, -- Dynamo's, such as 0/1.
    rank INTEGER,
    UNIQUE (model_id, name)
) STRICT;

-- The files of one compilation, as they were read. The FX graphs are parsed from them on demand, so a
-- node's id is its graph, its stage (readable or transformed) and its name. Inductor's plan is made
-- from them, and made again when another is merged in.
CREATE TABLE dump_parts (
    graph_id INTEGER NOT NULL REFERENCES graphs ON DELETE CASCADE,
    part TEXT NOT NULL,
    file TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (graph_id, part)
) STRICT;

-- What belongs to a model and not to one graph: kernel modules, best configs, and tables from
-- profiles, snapshots, traces and metric files.
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY,
    model_id INTEGER NOT NULL REFERENCES models,
    kind TEXT NOT NULL,
    file TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    body TEXT NOT NULL, -- A table is JSON: its column names, then its rows.
    UNIQUE (model_id, kind, content_hash)
) STRICT;

-- A plan never changes. Of those of one graph and origin, the one last asked for is current.
CREATE TABLE plans (
    id INTEGER PRIMARY KEY,
    graph_id INTEGER NOT NULL REFERENCES graphs ON DELETE CASCADE,
    origin TEXT NOT NULL,
    inputs TEXT NOT NULL, -- JSON: the bindings and settings that it was compiled with.
    facts TEXT NOT NULL, -- JSON: see PlanFacts.
    scheduler_nodes TEXT NOT NULL, -- JSON: Inductor's, each with its step and origins.
    content_hash TEXT NOT NULL,
    is_current INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    UNIQUE (graph_id, origin, content_hash)
) STRICT;
CREATE UNIQUE INDEX current_plans ON plans (graph_id, origin) WHERE is_current;

CREATE TABLE buffers (
    plan_id INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    bytes INTEGER,
    first_step INTEGER NOT NULL,
    last_step INTEGER NOT NULL,
    PRIMARY KEY (plan_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE kernels (
    plan_id INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    identity TEXT NOT NULL,
    shape TEXT NOT NULL,
    launches_per_step INTEGER NOT NULL,
    bytes_moved INTEGER,
    source TEXT NOT NULL,
    path TEXT NOT NULL,
    chosen_config TEXT,
    variant TEXT NOT NULL, -- Of a Triton kernel, whose results are stored under "identity-variant".
    PRIMARY KEY (plan_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE steps (
    plan_id INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    kernel INTEGER, -- A position in kernels; NULL for a library call.
    nodes TEXT NOT NULL, -- JSON lists: node names, and positions in buffers.
    reads TEXT NOT NULL,
    writes TEXT NOT NULL,
    note TEXT NOT NULL,
    transfers TEXT NOT NULL, -- JSON: the bytes read or written of each buffer.
    ops TEXT NOT NULL, -- JSON: the ops that a native step runs.
    PRIMARY KEY (plan_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE decisions (
    plan_id INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    first TEXT NOT NULL,
    second TEXT NOT NULL,
    verdict TEXT NOT NULL,
    class TEXT NOT NULL,
    rule TEXT NOT NULL,
    reason TEXT NOT NULL,
    bytes_saved INTEGER,
    round INTEGER NOT NULL,
    overturned INTEGER NOT NULL,
    derived INTEGER NOT NULL,
    logged TEXT NOT NULL,
    setting TEXT NOT NULL,
    first_step INTEGER,
    second_step INTEGER,
    contest TEXT NOT NULL, -- JSON: the times of the two steps and of the fused one, or null.
    PRIMARY KEY (plan_id, position)
) STRICT, WITHOUT ROWID;

-- Times are compared, or reused, only within one setup.
CREATE TABLE setups (
    id INTEGER PRIMARY KEY,
    device_model TEXT NOT NULL,
    toolchain TEXT NOT NULL,
    generator TEXT NOT NULL,
    timer TEXT NOT NULL,
    cache TEXT NOT NULL,
    is_bitwise INTEGER NOT NULL,
    sizes TEXT NOT NULL,
    UNIQUE (device_model, toolchain, generator, timer, cache, is_bitwise, sizes)
) STRICT;

-- Trials and outcomes belong to a kernel's identity, not to a plan or a run.
CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL,
    setup_id INTEGER NOT NULL REFERENCES setups,
    config TEXT NOT NULL,
    device TEXT NOT NULL,
    device_uuid TEXT NOT NULL,
    status TEXT NOT NULL,
    message TEXT NOT NULL,
    time_us REAL, -- The median, and its 95% interval.
    low_us REAL,
    high_us REAL,
    samples_us TEXT NOT NULL, -- A JSON list.
    num_regs INTEGER,
    spill_store_bytes INTEGER,
    spill_load_bytes INTEGER,
    stack_bytes INTEGER,
    shared_bytes INTEGER,
    occupancy REAL,
    peak_bytes INTEGER,
    tuning_peak_bytes INTEGER,
    host_bytes INTEGER,
    measured_at TEXT NOT NULL
) STRICT;
CREATE INDEX trials_by_kernel ON trials (identity, setup_id);

-- The trials that a run's searches used, whether they measured them or found them here.
CREATE TABLE run_trials (
    run_id INTEGER NOT NULL REFERENCES runs,
    trial_id INTEGER NOT NULL REFERENCES trials,
    PRIMARY KEY (run_id, trial_id)
) STRICT, WITHOUT ROWID;

-- How a search ended. The row with the highest id is a kernel's result in its run.
CREATE TABLE outcomes (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    identity TEXT NOT NULL,
    setup_id INTEGER NOT NULL REFERENCES setups,
    verdict TEXT NOT NULL,
    start_config TEXT NOT NULL,
    best_config TEXT,
    finalists TEXT NOT NULL, -- JSON: each config with its final timing.
    is_complete INTEGER NOT NULL,
    device TEXT NOT NULL,
    measured_at TEXT NOT NULL,
    note TEXT NOT NULL,
    other_launches TEXT NOT NULL -- With other sizes than the setup's, over which the best was judged.
) STRICT;
CREATE INDEX outcomes_by_kernel ON outcomes (identity, run_id);

-- What `verify` saw of a kernel inside the user's model. The highest id counts.
CREATE TABLE verifications (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    identity TEXT NOT NULL,
    status TEXT NOT NULL,
    before_config TEXT NOT NULL,
    expected_config TEXT NOT NULL,
    launched_config TEXT,
    benchmarks INTEGER NOT NULL,
    change TEXT NOT NULL, -- JSON: the times before and after, or null.
    device_model TEXT NOT NULL,
    measured_at TEXT NOT NULL
) STRICT;
CREATE INDEX verifications_by_kernel ON verifications (identity, run_id);

-- What the compiler reported for one config of a kernel, with no device. The highest id counts.
CREATE TABLE builds (
    id INTEGER PRIMARY KEY,
    identity TEXT NOT NULL,
    arch TEXT NOT NULL,
    compiler TEXT NOT NULL,
    generator TEXT NOT NULL,
    config TEXT NOT NULL,
    num_regs INTEGER,
    spill_store_bytes INTEGER,
    spill_load_bytes INTEGER,
    stack_bytes INTEGER,
    shared_bytes INTEGER,
    ptx TEXT NOT NULL,
    UNIQUE (identity, arch, compiler, generator, config)
) STRICT;

-- How fast a card copies memory, counting reads and writes. The highest id counts.
CREATE TABLE copy_rates (
    id INTEGER PRIMARY KEY,
    device_model TEXT NOT NULL,
    device_uuid TEXT NOT NULL,
    bytes_per_us REAL NOT NULL,
    copied_bytes INTEGER NOT NULL,
    measured_at TEXT NOT NULL
) STRICT;

-- Runs of a whole plan.
CREATE TABLE executions (
    id INTEGER PRIMARY KEY,
    plan_id INTEGER NOT NULL REFERENCES plans,
    setup_id INTEGER NOT NULL REFERENCES setups,
    device TEXT NOT NULL,
    configs TEXT NOT NULL,
    comparisons TEXT NOT NULL, -- JSON: each output against the fp64 reference.
    time_us REAL,
    low_us REAL,
    high_us REAL,
    peak_bytes INTEGER NOT NULL,
    measured_at TEXT NOT NULL
) STRICT;
CREATE INDEX executions_by_plan ON executions (plan_id);

-- A native plan beside the one that it was changed from.
CREATE TABLE what_ifs (
    id INTEGER PRIMARY KEY,
    graph_id INTEGER NOT NULL REFERENCES graphs ON DELETE CASCADE,
    totals TEXT NOT NULL, -- Two tables, in the form of an attachment.
    changed_steps TEXT NOT NULL,
    created_at TEXT NOT NULL,
    UNIQUE (graph_id, totals)
) STRICT;

-- The pairs that `apply` asked real Inductor to fuse.
CREATE TABLE forced_fusions (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs,
    graph_id INTEGER NOT NULL REFERENCES graphs ON DELETE CASCADE,
    first TEXT NOT NULL,
    second TEXT NOT NULL,
    rule TEXT NOT NULL, -- By which Inductor refused them.
    entry TEXT NOT NULL, -- JSON: how the module knows the pair.
    status TEXT NOT NULL -- What `verify` last saw, or nothing.
) STRICT;

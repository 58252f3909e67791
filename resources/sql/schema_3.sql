-- What a winner was built for, such as sm_90. Empty if it was not recorded.
ALTER TABLE outcomes ADD COLUMN arch TEXT NOT NULL DEFAULT '';

-- It was timed on indices that were all 0, so its winner is not handed over.
ALTER TABLE outcomes ADD COLUMN has_zero_indices INTEGER NOT NULL DEFAULT 0;
UPDATE outcomes SET has_zero_indices = note LIKE '%timed with 0 in%' OR note LIKE '%every integer 0%';

-- Its final timing was disturbed, so the next search takes that again.
ALTER TABLE outcomes ADD COLUMN is_disturbed INTEGER NOT NULL DEFAULT 0;
UPDATE outcomes SET is_disturbed = note LIKE '%at the final timing, the GPU was%';

-- Of a config that the user gave, and so not what the kernel runs with.
ALTER TABLE builds ADD COLUMN is_experiment INTEGER NOT NULL DEFAULT 0;

-- A compiler that ran out of memory or disk says nothing about its config.
UPDATE trials SET status = 'out_of_memory' WHERE status = 'compile_error' AND (
    message LIKE '%was cut short%' OR message LIKE '%No space left%' OR message LIKE '%quota exceeded%' OR
    message LIKE '%Killed signal%' OR message LIKE '%Cannot allocate memory%' OR message LIKE '%MemoryError%' OR
    message LIKE '%out of memory%' OR message LIKE '%memory exhausted%');

-- Which side the backend kept, for each distinct region of a graph.
CREATE TABLE regions (
    graph_id INTEGER NOT NULL REFERENCES graphs ON DELETE CASCADE,
    region TEXT NOT NULL, -- A hash of its content, the GPU and the compilers.
    nodes TEXT NOT NULL,
    module TEXT NOT NULL,
    repeats INTEGER NOT NULL,
    inductor_us REAL,
    native_us REAL,
    kept TEXT NOT NULL,
    reason TEXT NOT NULL,
    is_final INTEGER NOT NULL,
    device_model TEXT NOT NULL,
    UNIQUE (region, graph_id)
);

-- The latest hardware counters of a kernel, or of a library call.
CREATE TABLE readings (
    graph_id INTEGER NOT NULL REFERENCES graphs ON DELETE CASCADE,
    origin TEXT NOT NULL,
    subject TEXT NOT NULL,
    kernel_name TEXT NOT NULL,
    config TEXT NOT NULL,
    device_model TEXT NOT NULL,
    cache TEXT NOT NULL,
    source TEXT NOT NULL,
    sass TEXT NOT NULL,
    figures TEXT NOT NULL, -- JSON: the counters, and the stalls by line of each text.
    UNIQUE (graph_id, origin, subject)
);

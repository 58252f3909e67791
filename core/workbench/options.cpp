#include "core/workbench/options.h"

#include "core/plan/timing.h"
#include "core/support/shell.h"
#include "core/support/text.h"
#include "core/tables/tables.h"

/// An Option's `take`.
#define TAKE(...) [](Arguments& to, [[maybe_unused]] const Given& given) { __VA_ARGS__; }

namespace fusebench {
namespace {

using Options = std::vector<Option>;
using Take = decltype(Option::take);

Options operator+(Options a, const Options& b) {
    append(a, b);
    return a;
}

Option toggle(const char* flag, const char* label, const char* help, Take take) {
    return {flag, "", label, help, "", take, Option::Form::Switch};
}

Option word(const char* name, const std::string& help, Take take, bool isRequired = true) {
    return {name, "", name, help, "", take, Option::Form::Word, isRequired};
}

Option modelName(const char* byDefault) {
    return {"--name",           "MODEL",   "Model",
            "The model's name", byDefault, TAKE(to.request.modelName = toValidUtf8(given.text))};
}

Option run(const char* help, const char* byDefault) {
    return {"--run", "LABEL", "Run", help, byDefault, TAKE(to.request.run = toValidUtf8(given.text))};
}

Options paths(bool areRequired = false) {
    return {{"PATH", "", "Path",
             areRequired ? "Any file that PyTorch wrote, or a folder or archive with such files"
                         : "Imported if it is new",
             areRequired ? "" : "what the run holds", TAKE(to.request.paths.emplace_back(given.text)),
             Option::Form::Words, areRequired},
            modelName("its folder's")};
}

Options names() {
    return {{"--model", "NAME", "", "Only this model; * and ? are wildcards", "",
             TAKE(to.request.models.push_back(toValidUtf8(given.text)))},
            {"--graph", "NAME", "", "Only this graph, or this phase: inference, forward, backward", "",
             TAKE(to.request.graphs.push_back(toValidUtf8(given.text)))},
            {"--origin", "native|inductor", "", "Only the plans of this compiler", "",
             TAKE(to.request.origin = fromName<Origin>(given.text))}};
}

Options filters() {
    return Options{run("The run to work in", "the latest")} + names();
}

Options kernelFilters() {
    return filters() + Options{{"--kernel", "NAME", "", "Only this kernel", "",
                                TAKE(to.request.kernels.push_back(toValidUtf8(given.text)))}};
}

void takeBindings(Arguments& to, const Given& given) {
    for (const std::string_view each : split(given.text, ',')) {
        const auto [symbol, size] = Given{given.name, std::string(each)}.assignment();
        to.request.inputs.bindings[symbol] = Given{given.name, size}.number(0, int64_t{1} << 48);
    }
}

Option fuse(const char* help) {
    return {"--fuse", "A,B", "", help, "", TAKE(to.request.inputs.fuse.push_back(given.pair()))};
}

Options planInputs() {
    return {fuse("Put these two FX nodes or kernels into one kernel, if that is legal"),
            {"--split", "A,B", "", "Keep these two FX nodes in different kernels", "",
             TAKE(to.request.inputs.split.push_back(given.pair()))},
            {"--set", "KEY=VALUE", "", "A setting of the native compiler, such as fusion=off", "",
             TAKE(to.request.inputs.settings[given.assignment().first] = given.assignment().second)},
            {"--bind", "SYMBOL=SIZE", "", "Fix a symbolic size, such as s77=384", "the size that PyTorch saw",
             takeBindings}};
}

void takeLauncher(Arguments& to, const Given& given) {
    to.request.launcher.command = splitWords(given.text);
    if (to.request.launcher.command.empty()) {
        given.refuse("a command, such as 'srun --gres=gpu:1'");
    }
}

void takeDevices(Arguments& to, const Given& given) {
    for (const std::string_view name : split(given.text, ',')) {
        to.tune.devices.emplace_back(trim(name));
    }
}

const Option workerProgram{"--worker-program",
                           "PATH",
                           "Worker program",
                           "Where fusebench-worker is on other hosts",
                           "in PATH over ssh, and else beside this program",
                           TAKE(to.request.launcher.workerProgram = given.text)};

const Options launcher{{"--launcher", "CMD", "Launcher",
                        "Start the worker through this, as in 'srun --gres=gpu:1'. No shell reads it", "",
                        takeLauncher},
                       workerProgram};

const Option cache{
    "--cache",
    "cold|warm",
    "",
    "Empty the L2 cache before each sample, or not",
    "cold",
    TAKE(to.compile.cache = to.run.cache = to.tune.search.cache = fromName<CachePolicy>(given.text))};

const Option python{"--python",
                    "FILE",
                    "Python",
                    "The Python that has your PyTorch",
                    "$FUSEBENCH_PYTHON, or that in PATH",
                    TAKE(to.compile.python = to.tune.python = to.apply.python = given.text)};

const Option workingFolder{
    "--chdir",
    "DIR",
    "In folder",
    "Run the command in this folder",
    "this one, or home over ssh",
    TAKE(to.capture.workingFolder = to.optimize.workingFolder = to.verify.workingFolder = given.text)};

const Option commandsDevice{
    "--device", "D",
    "",         "Run it on this device's host, as in ssh://HOST/cuda:0, and let it see only that GPU",
    "",         TAKE(to.device = to.optimize.device = given.text)};

const Option targetDevice{"--device",
                          "D",
                          "For device",
                          "The GPU that the winners are for",
                          "this host's, or else the capture's",
                          TAKE(to.apply.device = to.verify.device = given.text)};

Option top(const char* help) {
    return {"--top", "N", "", help, "10", TAKE(to.top = given.count())};
}

Option output(const char* help, const char* byDefault, bool isRequired = false) {
    return {"-o,--output",
            "FILE",
            "",
            help,
            byDefault,
            TAKE(to.exporting.output = to.draw.file = given.text),
            Option::Form::Flag,
            isRequired};
}

constexpr const char* deviceHelp = "cpu, cuda:N or a GPU's UUID, maybe after ssh://HOST/";
constexpr const char* firstDevice = "the first GPU, or else cpu";

const Options capturing{
    modelName("the script's"),
    run("The run to add to", "a new one"),
    workingFolder,
    commandsDevice,
    {"--keep", "DIR", "Keep the dumps in", "Leave the dumps there", "they are not kept",
     TAKE(to.keep = given.text)},
    {"--steps", "N", "Steps to profile", "How many warm steps to profile", "10",
     TAKE(to.capture.profiledSteps = given.count(10000))},
    toggle("--exit", "End it early", "End the script once its steps are recorded",
           TAKE(to.capture.exits = true)),
    toggle("--no-profile", "No profile", "Do not profile warm steps", TAKE(to.capture.profile = false)),
    toggle("--memory-snapshot", "Memory snapshot", "Also record the CUDA allocator's history",
           TAKE(to.capture.memorySnapshot = true)),
};

const Options optimizing{
    run("The run that gets its graphs and regions", "a new one"),
    workingFolder,
    commandsDevice,
    top("How many regions to show"),
    {"--steps", "N", "Warm steps", "End each run of the command after this many warm steps", "40",
     TAKE(to.optimize.steps = static_cast<int>(given.number(fewestSamples, 10000)))},
    {"--budget", "60s", "Budget", "The most to spend on tuning", "$FUSEBENCH_BUDGET, or 60s",
     TAKE(to.optimize.budgetSeconds = given.seconds())},
    {"--with", "KEY=VALUE", "Setting to try",
     "Instead of the backend, try this: mode=reduce-overhead, or an option of Inductor's", "our backend",
     TAKE(given.assignment(), to.optimize.setting = given.text)},
};

const Options explaining{
    {"PARTIES", "", "",
     "[PATH] [KERNEL | A B]: A and B are each an FX node, scheduler node, buffer, kernel or file:line", "",
     TAKE(to.parties.push_back(given.text)), Option::Form::Words},
    top("How many missed fusions, kernels or differences to show"),
    toggle("--side-by-side", "", "Instead, show where the native plan groups ops otherwise than Inductor's",
           TAKE(to.sideBySide = true)),
    {"--device", "D", "",
     "Run KERNEL there for its hardware counters and stalls. For Inductor's, this executes it in your Python",
     "", TAKE(to.device = given.text)},
    python,
};

const Options compiling{
    python,
    cache,
    {"--arch", "sm_90", "Build for",
     "Also build each kernel for this architecture, for registers, spills and PTX; needs no GPU", "",
     TAKE(to.compile.arch = given.text)},
    {"--device", "D", "",
     "Measure there: the choice of templates, benchmark fusion, and what --fuse, --split or --set change", "",
     TAKE(to.compile.device = given.text)},
    {"--sources", "DIR", "Write sources to", "Write each kernel's source there: CUDA with --arch, else C++",
     "they are not written", TAKE(to.compile.sourceFolder = given.text)},
    {"--config", "TEXT", "Config", "Build the --kernel with these values, as in 'XBLOCK=512 num_warps=8'",
     "the starting config", TAKE(to.compile.config = Config::parse(given.text))},
    toggle("--plan-only", "", "Build nothing, even with --arch", TAKE(to.compile.build = false)),
};

const Options running{
    cache,
    {"--device", "D", "", deviceHelp, firstDevice, TAKE(to.run.device = given.text)},
    {"--inputs", "FILE", "Inputs", "Safetensors, keyed by placeholder name",
     "seeded data, checked against fp64", TAKE(to.run.inputs = given.text)},
    {"--outputs", "NEW_FILE", "Outputs",
     "Write output_0, output_1, ... and every input as it stands afterwards", "they are not written",
     TAKE(to.run.outputs = given.text)},
    {"--seed", "N", "Seed", "Of the data, without --inputs", "0",
     TAKE(to.run.seed = given.number(0, int64_t{1} << 40))},
};

const Options tuning{
    python,
    cache,
    {"--device", "D[,D...]", "", deviceHelp, firstDevice, takeDevices},
    {"--workers", "N", "Workers", "Run the launcher so many times, side by side", "1",
     TAKE(to.request.launcher.workers = given.count(256))},
    {"--top", "N", "", "Only the N costliest kernels, by the profile or else by bytes moved", "",
     TAKE(to.tune.top = given.count())},
    {"--budget", "60s", "", "Stop searching after this long, and keep the best so far", "",
     TAKE(to.tune.budgetSeconds = given.seconds())},
    {"--config", "TEXT", "",
     "Instead of searching, measure the --kernel with these values, as in 'XBLOCK=512 num_warps=8'", "",
     TAKE(to.tune.search.config = Config::parse(given.text))},
    toggle("--fresh", "Fresh", "Measure again what the database knows", TAKE(to.tune.fresh = true)),
    toggle("--max-autotune", "Max autotune", "Start from the best of several configs",
           TAKE(to.tune.search.maxAutotune = true)),
    toggle("--baseline-only", "Baseline only", "Time the compiler's own configs, and search no further",
           TAKE(to.tune.search.baselineOnly = true)),
    toggle("--bitwise", "Bitwise", "Accept only configs whose outputs have the same bits as the start's",
           TAKE(to.tune.search.bitwise = true)),
    toggle("--optimize-mem", "",
           "Keep copies of mutated arguments on the host where they would raise the plan's peak. By default, "
           "so except in a training forward",
           TAKE(to.tune.optimizeMemory = true)),
    toggle("--no-optimize-mem", "", "Keep those copies on the device", TAKE(to.tune.optimizeMemory = false)),
    toggle("--all-directions", "All directions", "When a sweep stalls, try changing several fields at once",
           TAKE(to.tune.search.descent.allDirections = true)),
    {"--radius", "N", "Radius", "How many steps from the best config a field may move", "1",
     TAKE(to.tune.search.descent.radius = given.count(8))},
    {"--timeout", "20s", "Timeout", "After this long a candidate counts as endless", "it grows with the data",
     TAKE(to.tune.timeoutSeconds = given.seconds())},
};

const Options applying{
    python,
    targetDevice,
    {"-o,--output", "DIR", "Folder", "Write fusebench_winners.py there; importing it applies every winner",
     "", TAKE(to.apply.folder = given.text)},
    fuse("Instead, write fusebench_fusions.py there, which makes Inductor fuse a pair that a heuristic "
         "refused"),
    toggle("--best-config", "In the cache",
           "Instead, update the .best_config files of Inductor's cache. This executes its kernel modules",
           TAKE(to.apply.bestConfig = true)),
    {"--cache-dir", "DIR", "Cache", "That cache", "$TORCHINDUCTOR_CACHE_DIR, or else Inductor's",
     TAKE(to.apply.cache = given.text)},
    toggle("--undo", "Undo", "Put that cache's files back as they were", TAKE(to.apply.undo = true)),
};

const Options verifying{
    targetDevice,
    workingFolder,
    {"--steps", "N", "Warm steps", "End the command after this many warm steps, half on each side", "40",
     TAKE(to.verify.steps = static_cast<int>(given.number(2, 10000)))},
    {"--module", "DIR", "Module", "Import the module that `apply -o DIR` wrote, for a script that does not",
     "", TAKE(to.verify.module = given.text)},
};

const Options emitting{
    workerProgram,
    {"-o,--output", "DIR", "Folder", "The package's folder, whose name is what you import", "",
     TAKE(to.emitting.folder = given.text)},
    {"--device", "D", "Winners of", "Take the winners of this device",
     "the GPU that was last tuned on, or else the first here", TAKE(to.emitting.device = given.text)},
    {"--arch", "sm_90", "Architecture",
     "With no GPU here: write CUDA for this architecture, with the winners of a GPU that has it", "",
     TAKE(to.emitting.arch = given.text)},
};

const Options comparing{
    word("BEFORE", "A run's label", TAKE(to.compare.before = given.text)),
    word("AFTER", "Another's", TAKE(to.compare.after = given.text)),
    top("How many modules, ops and causes of idle time to show"),
    output("Write the kernels' table there as CSV; - is standard output", ""),
    {"--fail-above", "PERCENT", "",
     "Exit with 1 if a model's GPU work or wall time is clearly slower and by more than this, or is unknown",
     "", TAKE(to.compare.failAbovePercent = given.percent())},
};

Options exporting() {
    return {word("TABLE", join(tableNames(), ", "), TAKE(to.exporting.table = given.text), false),
            output("Where to write; with --all, a folder", "standard output"),
            toggle("--all", "", "Every table, each in a file of its own", TAKE(to.exporting.all = true)),
            toggle("--all-plans", "", "Also the plans that later ones replaced",
                   TAKE(to.exporting.allPlans = true))};
}

const Options drawing{
    output("Ends in .svg or .dot", ""),
    toggle("--unfold", "", "Draw each repeated layer in full", TAKE(to.draw.unfolded = true)),
    toggle("--before-fusion", "", "Draw the nodes without their kernels", TAKE(to.draw.beforeFusion = true)),
};

} // namespace

std::vector<Option> commonOptions() {
    return {{"--db", "FILE", "", "The database",
             "$FUSEBENCH_DB, or fusebench/fusebench.db under the XDG data folder",
             TAKE(to.database = given.text)},
            toggle("--json", "", "Print the result as JSON", TAKE(to.json = true)),
            toggle("-q,--quiet", "", "Show no progress", TAKE(to.quiet = true))};
}

const std::vector<Command>& allCommands() {
    static const std::vector<Command> all{
        {"optimize",
         "Run a command, as in `optimize -- python train.py`: as it is, and with our backend in place "
         "of Inductor. Show its step before and after. This executes your Python",
         optimizing + launcher, true},
        {"import", "Read PyTorch's dumps, traces, logs, profiles and snapshots. Nothing in them is executed",
         paths(true) + filters()},
        {"capture",
         "Run a command, as in `capture -- python train.py`, with PyTorch's dumps on, and import them. This "
         "executes your Python",
         capturing + launcher, true},
        {"summary", "Show where each model's step goes, who owns its memory, and what to change",
         paths() + filters() + Options{top("How many rows of each table to show")}},
        {"explain",
         "Say why KERNEL is slow, or why A and B were or were not fused; with neither, rank the missed "
         "fusions",
         explaining + kernelFilters() + launcher},
        {"compile",
         "Make the native plan: fused kernels, and the decisions behind them. With --origin inductor, build "
         "the imported Triton kernels instead, which executes them in your Python",
         paths() + kernelFilters() + planInputs() + compiling + launcher},
        {"run", "Run the native plan once: on safetensors, or on seeded data against the fp64 reference",
         paths() + filters() + planInputs() + running + launcher},
        {"tune",
         "Tune kernels by coordinate descent. Ctrl-C keeps the best so far. With --origin inductor, tune the "
         "imported Triton kernels, which executes them in your Python",
         paths() + kernelFilters() + planInputs() + tuning + launcher},
        {"apply",
         "Hand the winners among Inductor's kernels to PyTorch. It asks your Python for its versions",
         kernelFilters() + applying + launcher},
        {"verify",
         "Run a command, as in `verify -- python train.py`, and see whether the winners took and what they "
         "gain. This executes your Python",
         kernelFilters() + verifying + launcher, true},
        {"emit", "Write the tuned native plans as a Python package of PyTorch custom ops",
         paths() + filters() + planInputs() + emitting},
        {"compare", "Set two runs side by side: which modules, ops, idle time, settings and kernels changed",
         comparing + names()},
        {"export", "Write a table as CSV", exporting() + kernelFilters()},
        {"query", "Run a SELECT over the tables of `export`, and write the result as CSV",
         Options{word("SQL", "It can only read", TAKE(to.sql = given.text)),
                 output("Where to write", "standard output")} +
             kernelFilters()},
        {"report", "Write one HTML file for those who do not have Fusebench",
         paths() + filters() + Options{output("Where to write", "", true)}},
        {"timeline",
         "Write one model's median step, with its modules, lines and idle causes, as a trace for Perfetto",
         paths() + filters() + Options{output("Where to write the JSON", "", true)}},
        {"draw", "Write one graph with its kernels as SVG, or as DOT for Graphviz",
         paths() + filters() + drawing},
        {"devices", "List what can be tuned on, and what else runs there",
         Options{
             {"--device", "D[,D...]", "", "List these hosts instead, as in ssh://HOST", "", takeDevices}} +
             launcher},
        {"runs",
         "List the runs that are stored",
         {{"--delete", "LABEL", "", "First remove this run, and leave nothing of it in the file", "",
           run("", "").take}}},
    };
    return all;
}

const Command& commandNamed(const std::string& name) {
    return allCommands().at(std::ranges::find(allCommands(), name, &Command::name) - allCommands().begin());
}

const Option& Command::option(const std::string& flag) const {
    return options.at(
        std::ranges::find_if(options, [&](const Option& each) { return each.flag.ends_with(flag); }) -
        options.begin());
}

} // namespace fusebench

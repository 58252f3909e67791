#include "app/cli/arguments.h"

#include "app/cli/reference.h"
#include "core/support/shell.h"
#include "core/support/text.h"
#include "core/tables/tables.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <fmt/core.h>

namespace fusebench {
namespace {

std::pair<std::string, std::string> splitAssignment(const std::string& flag, const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0) {
        throw InputError(fmt::format("{} takes NAME=VALUE, not '{}'", flag, text));
    }
    return {text.substr(0, equals), text.substr(equals + 1)};
}

int64_t parseCount(const std::string& flag, const std::string& text, int64_t least, int64_t most) {
    const auto value = parseInteger(text);
    if (!value || *value < least || *value > most) {
        throw InputError(
            fmt::format("{} takes a whole number from {} to {}, not '{}'", flag, least, most, text));
    }
    return *value;
}

double parseSeconds(const std::string& flag, const std::string& text) {
    const auto seconds = parseDuration(text);
    if (!seconds) {
        throw InputError(fmt::format("{} takes a time such as 500ms, 60s, 5m or 1h, not '{}'", flag, text));
    }
    return *seconds;
}

class Parser {
public:
    Parser() {
        app_.set_version_flag("--version", "fusebench " FUSEBENCH_VERSION);
        app_.footer("Exit status: 0 done, 1 the work failed, 2 bad usage or unreadable input.");
        app_.require_subcommand(0, 1);
        addCommon();
        addImport();
        addCapture();
        addSummary();
        addExplain();
        addCompile();
        addRun();
        addTune();
        addApply();
        addVerify();
        addEmit();
        addCompare();
        addExport();
        addQuery();
        addReport();
        addDraw();
        addCommand("devices", "List what can be tuned on, and what else runs there");
        addDevices("List these hosts instead, as in ssh://HOST", result_.devices);
        addCommand("runs", "List the runs that are stored");
        option("--delete", "LABEL", "First remove this run, and leave nothing of it in the file",
               [this](const auto& text) { result_.request.run = toValidUtf8(text); });
    }

    Arguments parse(int argc, const char* const* argv) {
        // For the build, which installs what they print.
        if (const std::string_view only = argc == 2 ? argv[1] : "";
            only == "--print-manual" || only == "--print-completion") {
            std::fputs((only == "--print-manual" ? commandsForManual : bashCompletion)(app_).c_str(), stdout);
            return {};
        }
        try {
            // What follows "capture ... --" or "verify ... --" is the user's command, whatever it looks like.
            const auto* end =
                std::find_if(argv, argv + argc, [](std::string_view word) { return word == "--"; });
            const bool captures = end != argv + argc && std::find_if(argv, end, [](std::string_view word) {
                                                            return word == "capture" || word == "verify";
                                                        }) != end;
            if (captures) {
                result_.capture.command.assign(end + 1, argv + argc);
                result_.verify.command = result_.capture.command;
            }
            app_.parse(captures ? static_cast<int>(end - argv) : argc, argv);
        } catch (const CLI::Success& done) {
            app_.exit(done);
            return {};
        } catch (const CLI::ParseError& error) {
            throw InputError(fmt::format("{}; see --help", error.what()));
        }
        if (app_.get_subcommands().empty()) {
            std::vector<std::string> names;
            for (const CLI::App* command : app_.get_subcommands({})) {
                names.push_back(command->get_name());
            }
            throw InputError("give a command: " + join(names, ", ") + "; see --help");
        }
        result_.command = app_.get_subcommands().front()->get_name();
        result_.request.database = database_ ? *database_ : defaultDatabasePath();
        return result_;
    }

private:
    static constexpr const char* deviceHelp =
        "cpu, cuda:N or a GPU's UUID, maybe after ssh://HOST/ (default: the first GPU, or else cpu)";

    /// An option with one value. If it is given again, `take` is called again.
    void option(const std::string& flag, const std::string& type, const std::string& help,
                const std::function<void(const std::string&)>& take) {
        current_
            ->add_option_function<std::vector<std::string>>(
                flag, [take](const auto& texts) { std::for_each(texts.begin(), texts.end(), take); }, help)
            ->allow_extra_args(false)
            ->type_name(type);
    }

    void addCommon() {
        option("--db", "FILE", "The database (default: fusebench/fusebench.db under the XDG data folder)",
               [this](const auto& text) { database_ = text; });
        current_->add_flag_callback("--json", [this] { result_.json = true; }, "Print the result as JSON");
        current_->add_flag_callback("-q,--quiet", [this] { result_.quiet = true; }, "Show no progress");
    }

    void addCommand(const std::string& name, const std::string& help) {
        current_ = app_.add_subcommand(name, help);
        addCommon();
    }

    void addPaths(bool required) {
        const auto take = [this](const std::vector<std::string>& texts) {
            result_.request.paths.assign(texts.begin(), texts.end());
        };
        current_
            ->add_option_function<std::vector<std::string>>(
                "PATH", take,
                required ? "Any file that PyTorch wrote, or a folder or archive with such files"
                         : "Imported if it is new (default: what the run holds)")
            ->type_name("")
            ->required(required);
        option("--name", "MODEL", "The model that the paths belong to (default: their folder's name)",
               [this](const auto& text) { result_.request.modelName = toValidUtf8(text); });
    }

    void addFilters(bool withKernels) {
        option("--run", "LABEL", "The run to work in (default: the latest)",
               [this](const auto& text) { result_.request.run = toValidUtf8(text); });
        addNameFilters(withKernels);
    }

    void addNameFilters(bool withKernels) {
        Request& request = result_.request;
        option("--model", "NAME", "Only this model; * and ? are wildcards",
               [&](const auto& text) { request.models.push_back(toValidUtf8(text)); });
        option("--graph", "NAME", "Only this graph, or this phase: inference, forward, backward",
               [&](const auto& text) { request.graphs.push_back(toValidUtf8(text)); });
        if (withKernels) {
            option("--kernel", "NAME", "Only this kernel",
                   [&](const auto& text) { request.kernels.push_back(toValidUtf8(text)); });
        }
        option("--origin", "native|inductor", "Only the plans of this compiler",
               [&](const auto& text) { request.origin = fromName<Origin>(text); });
    }

    void addPair(const std::string& flag, const std::string& help, std::vector<NodePair>& pairs) {
        option(flag, "A,B", help, [flag, &pairs](const auto& text) {
            const auto names = split(text, ',');
            if (names.size() != 2 || trim(names[0]).empty() || trim(names[1]).empty()) {
                throw InputError(
                    fmt::format("{} takes two names with a comma between them, not '{}'", flag, text));
            }
            pairs.emplace_back(trim(names[0]), trim(names[1]));
        });
    }

    void addPlanInputs() {
        PlanInputs& inputs = result_.request.inputs;
        addPair("--fuse", "Put these two FX nodes or kernels into one kernel, if that is legal", inputs.fuse);
        addPair("--split", "Keep these two FX nodes in different kernels", inputs.split);
        option("--set", "KEY=VALUE", "A setting of the native compiler, such as fusion=off",
               [&](const auto& text) {
                   const auto [key, value] = splitAssignment("--set", text);
                   inputs.settings[key] = value;
               });
        option("--bind", "SYMBOL=SIZE",
               "Fix a symbolic size, such as s77=384 (default: the size that PyTorch saw)",
               [&](const auto& text) {
                   for (const std::string_view each : split(text, ',')) {
                       const auto [symbol, value] = splitAssignment("--bind", std::string(each));
                       inputs.bindings[symbol] = parseCount("--bind", value, 0, int64_t{1} << 48);
                   }
               });
    }

    void addCache(CachePolicy& cache) {
        option("--cache", "cold|warm", "Empty the L2 cache before each sample, or not (default: cold)",
               [&](const auto& text) { cache = fromName<CachePolicy>(text); });
    }

    void addPython(std::optional<std::string>& python) {
        option("--python", "PROGRAM",
               "The Python that has your PyTorch (default: $FUSEBENCH_PYTHON, or that in PATH)",
               [&](const auto& text) { python = text; });
    }

    void addWorkerProgram() {
        option("--worker-program", "PATH",
               "Where fusebench-worker is on other hosts (default: in PATH over ssh, and else beside this "
               "program)",
               [this](const auto& text) { result_.request.launcher.workerProgram = text; });
    }

    void addLauncher() {
        option("--launcher", "CMD",
               "Start the worker through this, as in 'srun --gres=gpu:1'. No shell reads it",
               [this](const auto& text) {
                   if ((result_.request.launcher.command = splitWords(text)).empty()) {
                       throw InputError("--launcher takes a command, such as 'srun --gres=gpu:1'");
                   }
               });
        addWorkerProgram();
    }

    void addDevices(const std::string& help, std::vector<std::string>& devices) {
        option("--device", "D[,D...]", help, [&](const auto& text) {
            for (const std::string_view name : split(text, ',')) {
                devices.emplace_back(trim(name));
            }
        });
        addLauncher();
    }

    void addWorkingFolder(std::optional<Path>& folder) {
        option("--chdir", "DIR", "Run the command in this folder (default: this one, or home over ssh)",
               [&](const auto& text) { folder = text; });
    }

    void addImport() {
        addCommand("import",
                   "Read PyTorch's dumps, traces, logs, profiles and snapshots. Nothing in them is executed");
        addPaths(true);
        addFilters(false);
    }

    void addCapture() {
        addCommand("capture", "Run a command, as in `capture -- python train.py`, with PyTorch's dumps on, "
                              "and import them. This executes your Python");
        option("--name", "MODEL", "The model's name (default: the script's)",
               [this](const auto& text) { result_.request.modelName = toValidUtf8(text); });
        option("--run", "LABEL", "The run to add to (default: a new one)",
               [this](const auto& text) { result_.request.run = toValidUtf8(text); });
        option("--device", "D",
               "Run it on this device's host, as in ssh://HOST/cuda:0, and let it see only that GPU",
               [this](const auto& text) { result_.devices = {text}; });
        addLauncher();
        addWorkingFolder(result_.capture.workingFolder);
        option("--keep", "DIR", "Leave the dumps there", [this](const auto& text) { result_.keep = text; });
        option("--steps", "N", "How many warm steps to profile (default: 10)", [this](const auto& text) {
            result_.capture.profiledSteps = static_cast<int>(parseCount("--steps", text, 1, 10000));
        });
        current_->add_flag_callback(
            "--no-profile", [this] { result_.capture.profile = false; }, "Do not profile warm steps");
        current_->add_flag("--memory-snapshot", result_.capture.memorySnapshot,
                           "Also record the CUDA allocator's history");
    }

    void addTop(const std::string& help) {
        option("--top", "N", help + " (default: 10)", [this](const auto& text) {
            result_.top = static_cast<int>(parseCount("--top", text, 1, 1 << 30));
        });
    }

    void addOutput(const std::string& help) {
        option("-o,--output", "FILE", help, [this](const auto& text) { result_.exporting.output = text; });
    }

    void addSummary() {
        addCommand("summary",
                   "Show where each model's time goes, what holds its peak, and what is worth a look");
        addPaths(false);
        addFilters(false);
        addTop("How many kernels and findings to show");
    }

    void addQuery() {
        addCommand("query", "Run a SELECT over the tables of `export`, and write the result as CSV");
        current_->add_option("SQL", result_.sql, "It can only read")->type_name("")->required();
        addFilters(true);
        addOutput("Where to write (default: standard output)");
    }

    void addReport() {
        addCommand("report", "Write one HTML file for those who do not have Fusebench");
        addPaths(false);
        addFilters(false);
        addOutput("Where to write");
        current_->get_option("--output")->required();
    }

    void addDraw() {
        addCommand("draw", "Write one graph with its kernels as SVG, or as DOT for Graphviz");
        addPaths(false);
        addFilters(false);
        option("-o,--output", "FILE", "Ends in .svg or .dot",
               [this](const auto& text) { result_.draw.file = text; });
        current_->add_flag("--unfold", result_.draw.unfolded, "Draw each repeated layer in full");
        current_->add_flag("--before-fusion", result_.draw.beforeFusion,
                           "Draw the nodes without their kernels");
    }

    void addExplain() {
        addCommand("explain",
                   "Say why A and B were or were not fused; with neither, rank the missed fusions");
        current_
            ->add_option("PARTIES", result_.parties,
                         "[PATH] [A B]: each an FX node, scheduler node, buffer, kernel or file:line")
            ->type_name("");
        addFilters(true);
        addTop("How many missed fusions or differences to show");
        current_->add_flag("--side-by-side", result_.sideBySide,
                           "Instead, show where the native plan groups ops otherwise than Inductor's");
        current_->final_callback([this] {
            auto& words = result_.parties;
            std::error_code ignored;
            if (words.size() > 3 || (words.size() == 1 && !std::filesystem::exists(words[0], ignored))) {
                throw InputError(
                    "explain takes two things to compare, or none; a PATH that exists may come first");
            }
            if (words.size() % 2 == 1) {
                result_.request.paths = {words[0]};
                words.erase(words.begin());
            }
            if (result_.sideBySide && !words.empty()) {
                throw InputError("--side-by-side compares whole plans, so it takes no A and B");
            }
        });
    }

    void addCompile() {
        addCommand("compile",
                   "Make the native plan: fused kernels, and the decisions behind them. With --origin "
                   "inductor, build the imported Triton kernels instead, which executes them in your Python");
        addPython(result_.compile.python);
        addPaths(false);
        addFilters(true);
        addPlanInputs();
        option("--arch", "sm_90",
               "Also build each kernel for this architecture, for registers, spills and PTX; needs no GPU",
               [this](const auto& text) { result_.compile.arch = text; });
        option("--device", "D",
               "Measure there: the choice of templates, benchmark fusion, and what --fuse, --split or --set "
               "change",
               [this](const auto& text) { result_.compile.device = text; });
        addLauncher();
        addCache(result_.compile.cache);
        option("--sources", "DIR", "Write each kernel's source there: CUDA with --arch, else C++",
               [this](const auto& text) { result_.compile.sourceFolder = text; });
        option("--config", "TEXT", "Build the --kernel with these values, as in 'XBLOCK=512 num_warps=8'",
               [this](const auto& text) { result_.compile.config = Config::parse(text); });
        current_->add_flag("--plan-only", planOnly_, "Build nothing, even with --arch");
        current_->final_callback([this] { result_.compile.build = !planOnly_; });
    }

    void addRun() {
        addCommand("run",
                   "Run the native plan once: on safetensors, or on seeded data against the fp64 reference");
        addPaths(false);
        addFilters(false);
        addPlanInputs();
        RunOptions& run = result_.run;
        option("--device", "D", deviceHelp, [&](const auto& text) { run.device = text; });
        addLauncher();
        option("--inputs", "FILE", "Safetensors, keyed by placeholder name",
               [&](const auto& text) { run.inputs = text; });
        option("--outputs", "FILE", "Write output_0, output_1, ... and every input as it stands afterwards",
               [&](const auto& text) { run.outputs = text; });
        option("--seed", "N", "Of the data, without --inputs (default: 0)",
               [&](const auto& text) { run.seed = parseCount("--seed", text, 0, int64_t{1} << 40); });
        addCache(run.cache);
    }

    void addTune() {
        addCommand(
            "tune",
            "Tune kernels by coordinate descent. Ctrl-C keeps the best so far. With --origin inductor, "
            "tune the imported Triton kernels, which executes them in your Python");
        addPython(result_.tune.python);
        addPaths(false);
        addFilters(true);
        addPlanInputs();
        TuneOptions& tune = result_.tune;
        addDevices(deviceHelp, tune.devices);
        option("--workers", "N", "Run the launcher so many times, side by side (default: 1)",
               [this](const auto& text) {
                   result_.request.launcher.workers = static_cast<int>(parseCount("--workers", text, 1, 256));
               });
        option("--top", "N", "Only the N costliest kernels, by the profile or else by bytes moved",
               [&](const auto& text) { tune.top = parseCount("--top", text, 1, 1 << 30); });
        option("--budget", "60s", "Stop searching after this long, and keep the best so far",
               [&](const auto& text) { tune.budgetSeconds = parseSeconds("--budget", text); });
        addCache(tune.search.cache);
        option("--config", "TEXT",
               "Instead of searching, measure the --kernel with these values, as in 'XBLOCK=512 num_warps=8'",
               [&](const auto& text) { tune.search.config = Config::parse(text); });
        current_->add_flag("--fresh", tune.fresh, "Measure again what the database knows");
        current_->add_flag("--max-autotune", tune.search.maxAutotune,
                           "Start from the best of several configs");
        current_->add_flag("--baseline-only", tune.search.baselineOnly,
                           "Time the compiler's own configs, and search no further");
        current_->add_flag("--bitwise", tune.search.bitwise,
                           "Accept only configs whose outputs have the same bits as the start's");
        current_->add_flag_function(
            "--optimize-mem,!--no-optimize-mem", [&](int64_t on) { tune.optimizeMemory = on > 0; },
            "Keep copies of mutated arguments on the host where they would raise the plan's peak (default: "
            "except in a training forward)");
        current_->add_flag("--all-directions", tune.search.descent.allDirections,
                           "When a sweep stalls, try changing several fields at once");
        option("--radius", "N", "How many steps from the best config a field may move (default: 1)",
               [&](const auto& text) {
                   tune.search.descent.radius = static_cast<int>(parseCount("--radius", text, 1, 8));
               });
        option("--timeout", "20s",
               "After this long a candidate counts as endless (default: grows with its data)",
               [&](const auto& text) { tune.timeoutSeconds = parseSeconds("--timeout", text); });
    }

    void addTargetDevice(std::optional<std::string>& device) {
        option("--device", "D",
               "The GPU that the winners are for (default: this host's, or else the capture's)",
               [&](const auto& text) { device = text; });
        addLauncher();
    }

    void addApply() {
        addCommand(
            "apply",
            "Hand the winners among Inductor's kernels to PyTorch. It asks your Python for its versions");
        addFilters(true);
        ApplyOptions& apply = result_.apply;
        option("-o,--output", "DIR", "Write fusebench_winners.py there; importing it applies every winner",
               [&](const auto& text) { apply.folder = text; });
        addPair("--fuse",
                "Instead, write fusebench_fusions.py there, which makes Inductor fuse a pair that a "
                "heuristic refused",
                result_.request.inputs.fuse);
        current_->add_flag(
            "--best-config", apply.bestConfig,
            "Instead, update the .best_config files of Inductor's cache. This executes its kernel modules");
        option("--cache-dir", "DIR", "That cache (default: $TORCHINDUCTOR_CACHE_DIR, or else Inductor's)",
               [&](const auto& text) { apply.cache = text; });
        current_->add_flag("--undo", apply.undo, "Put that cache's files back as they were");
        current_->add_flag("--drop-losers,--skip-stale")
            ->description("As always: leave out winners that lost when verified, or are stale");
        addTargetDevice(apply.device);
        addPython(apply.python);
    }

    void addVerify() {
        addCommand("verify",
                   "Run a command, as in `verify -- python train.py`, and see whether the winners took and "
                   "what they gain. This executes your Python");
        addFilters(true);
        VerifyOptions& verify = result_.verify;
        option("--steps", "N", "End the command after this many warm steps, half on each side (default: 40)",
               [&](const auto& text) {
                   verify.steps = static_cast<int>(parseCount("--steps", text, 2, 10000));
               });
        option("--module", "DIR", "Import the module that `apply -o DIR` wrote, for a script that does not",
               [&](const auto& text) { verify.module = text; });
        addTargetDevice(verify.device);
        addWorkingFolder(verify.workingFolder);
    }

    void addEmit() {
        addCommand("emit", "Write the tuned native plans as a Python package of PyTorch custom ops");
        addPaths(false);
        addFilters(false);
        addPlanInputs();
        EmitOptions& emitting = result_.emitting;
        option("-o,--output", "DIR", "The package's folder, whose name is what you import",
               [&](const auto& text) { emitting.folder = text; });
        option("--device", "D",
               "Take the winners of this device (default: of the GPU that was last tuned on, or else of the "
               "first here)",
               [&](const auto& text) { emitting.device = text; });
        addWorkerProgram();
        option("--arch", "sm_90",
               "With no GPU here: write CUDA for this architecture, with the winners of a GPU that has it",
               [&](const auto& text) { emitting.arch = text; });
    }

    void addCompare() {
        addCommand("compare",
                   "Set two runs side by side: which kernels changed, and which are faster or slower");
        current_->add_option("BEFORE", result_.compare.before, "A run's label")->type_name("")->required();
        current_->add_option("AFTER", result_.compare.after, "Another's")->type_name("")->required();
        addNameFilters(false);
        addOutput("Write the kernels' table there as CSV; - is standard output");
        option("--fail-above", "PERCENT",
               "Exit with 1 if a model's GPU work or wall time is clearly slower and by more than this, or "
               "is unknown",
               [this](const std::string& text) {
                   const auto percent =
                       parseReal(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
                   if (!percent || !std::isfinite(*percent) || *percent < 0) {
                       throw InputError(
                           fmt::format("--fail-above takes a percentage such as 2, not '{}'", text));
                   }
                   result_.compare.failAbovePercent = percent;
               });
    }

    void addExport() {
        addCommand("export", "Write a table as CSV");
        ExportOptions& exporting = result_.exporting;
        current_->add_option("TABLE", exporting.table, join(tableNames(), ", "))->type_name("");
        addFilters(true);
        option("-o,--output", "FILE", "Where to write (default: standard output); with --all, a folder",
               [&](const auto& text) { exporting.output = text; });
        current_->add_flag("--all", exporting.all, "Every table, each in a file of its own");
        current_->add_flag("--all-plans", exporting.allPlans, "Also the plans that later ones replaced");
    }

    CLI::App app_{"Fusebench: see what torch.compile graphs fuse, and tune their kernels.", "fusebench"};
    CLI::App* current_ = &app_;
    Arguments result_;
    std::optional<Path> database_;
    bool planOnly_ = false;
};

} // namespace

Arguments parseArguments(int argc, const char* const* argv) {
    return Parser().parse(argc, argv);
}

} // namespace fusebench

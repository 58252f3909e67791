// Explaining, compiling, building and running the open graph, and the options of a search.
#include "core/graph/bind.h"
#include "core/tables/tables.h"
#include "core/workbench/explaining.h"
#include "core/workbench/running.h"
#include "ui/dialogs/commands.h"
#include "ui/state/what_ifs.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

QString tr(const char* text) {
    return QObject::tr(text);
}

/// The inverse of PlanInputs::toString().
PlanInputs parseInputs(const std::vector<std::string>& words, const std::set<std::string>& symbols) {
    Arguments arguments;
    for (const std::string& word : words) {
        const auto [key, value] = Given{"Settings", word}.assignment();
        const bool isPair = key == "fuse" || key == "split";
        const std::string flag = symbols.contains(key) ? "--bind" : "--set";
        commandNamed("compile")
            .option(isPair ? "--" + key : flag)
            .take(arguments, {key, isPair ? value : word});
    }
    return arguments.request.inputs;
}

std::array<TextField, 2> addPair(FormDialog& form, const QString& hint, const std::optional<NodePair>& pair) {
    return {form.addText(tr("First"), hint, toQt(pair.value_or(NodePair()).first)),
            form.addText(tr("Second"), hint, toQt(pair.value_or(NodePair()).second))};
}

} // namespace

void askToExplain(Workspace& workspace, QWidget* parent) {
    auto* form = new FormDialog(parent, tr("Explain"),
                                tr("Why were these two fused, or not? Ctrl and a click on a second kernel of "
                                   "the graph asks the same."));
    const auto names = addPair(*form, tr("An FX node, scheduler node, buffer, kernel or file:line"),
                               pairToFuse(*workspace.document(), workspace.selection().focus()));
    form->ask(tr("Explain"), [=, &workspace] {
        Request request = workspace.request();
        request.origin = workspace.document()->plan().origin;
        startCommand(
            workspace, "explain", [request, a = required(names[0]), b = required(names[1])](const Job& job) {
                const auto reports = plansToExplain(request, job);
                const Explanation said = explainPair(reports, a, b).at(0);
                return Outcomes{{tr("Explain"),
                                 toQt(fmt::format("{} and {} are {}.\n\n{}\n{}\n\n{}", a, b,
                                                  said.isFused ? "fused" : "not fused", said.first,
                                                  said.isFused ? "" : said.second, said.decision.reason))}};
            });
    });
}

void askToCompile(Workspace& workspace, QWidget* parent) {
    const auto document = workspace.document();
    auto* form = new OptionForm(
        parent, tr("Compile"), "compile",
        tr("Makes the native plan of this graph. With other settings than the defaults, it is a what-if."));
    const TextField inputs = form->addText(tr("Settings"), "fusion=off s77=384 split=add,mul",
                                           toQt(document->plan().inputs.toString()));
    form->add({"--arch", "--sources"});
    QCheckBox* measures = form->addCheck(tr("Measure templates and changes on the chosen device"));
    form->ask(tr("Compile"), [=, &workspace] {
        Request request = measures->isChecked() ? workspace.measuringRequest() : workspace.request();
        request.inputs = parseInputs(inputs.words(), symbolsOf(document->graph));
        CompileOptions options = form->read().compile;
        options.device = measures->isChecked() ? std::optional(deviceOf(workspace)) : std::nullopt;
        options.cache = workspace.tuneChoices().cache;
        startCommand(workspace, measuringJob, [request, options](const Job& job) {
            const CompileReport report = compilePlans(request, options, job);
            return Outcomes{{{},
                             report.whatIfs.empty() ? tr("Compiled.")
                                                    : tr("Compiled. The Fusion page lists the what-if.")},
                            report.failures,
                            Origin::Native};
        });
    });
}

void askForWhatIf(Workspace& workspace, QWidget* parent, bool fuses) {
    auto* form =
        new FormDialog(parent, fuses ? tr("Fuse") : tr("Split"),
                       fuses ? tr("Puts the two into one kernel of the native plan, if that is legal.")
                             : tr("Keeps the two in different kernels of the native plan."));
    const auto names =
        addPair(*form, tr("An FX node, or a native kernel"),
                (fuses ? pairToFuse : pairToSplit)(*workspace.document(), workspace.selection().focus()));
    form->ask(tr("Try it"),
              [=, &workspace] { tryWhatIf(workspace, {required(names[0]), required(names[1])}, fuses); });
}

void askToBuild(Workspace& workspace, QWidget* parent, int kernel, const QString& config) {
    const auto document = workspace.document();
    const bool isNative = document->plan().origin == Origin::Native;
    auto* form =
        new OptionForm(parent, tr("Build"), "compile",
                       tr("Compiles for PTX, registers and spills. It needs no GPU.") +
                           (isNative ? "" : tr(" This executes Inductor's kernel modules in your Python.")));
    form->add({"--arch", "--config"}, {{"--arch", "sm_90"}, {"--config", config.toStdString()}});
    if (!isNative) {
        form->add({"--python"}, {{"--python", workspace.tuneChoices().python.value_or("")}});
    }
    QCheckBox* all = form->addCheck(tr("Every kernel of the plan, with its starting config"));
    form->ask(tr("Build"), [=, &workspace] {
        Request request = workspace.request();
        request.origin = document->plan().origin;
        request.kernels.assign(all->isChecked() ? 0 : 1,
                               literalPattern(document->plan().kernels.at(kernel).name));
        const Arguments arguments = form->read({}, {"--arch"});
        CompileOptions options = arguments.compile;
        options.config = all->isChecked() ? std::nullopt : std::optional(options.config.value_or(Config()));
        options.python = isNative ? std::nullopt : rememberPython(workspace, arguments);
        options.keepsPlans = true;
        startCommand(workspace, measuringJob, [request, options](const Job& job) {
            Job quiet = job; // That a plan has opaque calls is no news here.
            quiet.warn = job.progress;
            const CompileReport report = compilePlans(request, options, quiet);
            if (!options.config) {
                return Outcomes{{{}, tr("Built.")}, report.failures};
            }
            const Table built =
                makeTable("kernels", report.plans, request.kernels)
                    .withColumns({"kernel_name", "resources_of", "num_regs", "spill_store_bytes",
                                  "spill_load_bytes", "stack_bytes", "shared_bytes"});
            return Outcomes{{tr("Build"), tr("The PTX tab shows this build."), {built}}, report.failures};
        });
    });
}

void askToRun(Workspace& workspace, QWidget* parent) {
    auto* form =
        new OptionForm(parent, tr("Run"), "run",
                       tr("Runs the native plan once on the chosen device, with the best configs known."));
    form->add({"--inputs", "--outputs", "--seed"});
    form->ask(tr("Run"), [=, &workspace] {
        RunOptions options = form->read().run;
        options.device = deviceOf(workspace);
        options.cache = workspace.tuneChoices().cache;
        startCommand(
            workspace, measuringJob, [request = workspace.measuringRequest(), options](const Job& job) {
                const Report report = runPlans(request, options, job);
                Table table = makeTable("executions", report.plans);
                table.rows.erase(table.rows.begin(), table.rows.end() - (table.rows.empty() ? 0 : 1));
                return Outcomes{{tr("Run"),
                                 report.failures.empty()
                                     ? (options.inputs ? tr("It ran on your inputs.")
                                                       : tr("It ran, and no output is further from the fp64 "
                                                            "reference than its bound."))
                                     : toQt(join(report.failures, "\n")),
                                 {table}},
                                {},
                                Origin::Native};
            });
    });
}

void askForTuneOptions(Workspace& workspace, QWidget* parent) {
    TuneChoices& choices = workspace.tuneChoices();
    auto* form = new OptionForm(parent, tr("Tuning options"), "tune",
                                tr("Tuning Inductor's plan executes its kernel modules in your Python."));
    choices.typed["--python"] = choices.python.value_or("");
    form->add({"--python", "--radius", "--timeout", "--max-autotune", "--all-directions", "--baseline-only",
               "--bitwise", "--fresh"},
              choices.typed);
    form->ask(tr("OK"), [form, &choices, &workspace] {
        const Arguments arguments = form->read();
        rememberPython(workspace, arguments);
        choices.options = arguments.tune;
        choices.typed = form->texts();
    });
}

} // namespace fusebench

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
    PlanInputs inputs;
    for (const std::string& word : words) {
        const size_t equals = word.find('=');
        if (equals == std::string::npos || equals == 0) {
            throw InputError(fmt::format("'{}' is not NAME=VALUE", word));
        }
        const std::string key = word.substr(0, equals);
        const std::string value = word.substr(equals + 1);
        if (const auto names = split(value, ','); (key == "fuse" || key == "split") && names.size() == 2) {
            (key == "fuse" ? inputs.fuse : inputs.split).emplace_back(names[0], names[1]);
        } else if (symbols.contains(key)) {
            inputs.bindings[key] =
                parseInteger(value) >= 0
                    ? parseInteger(value).value()
                    : throw InputError(fmt::format("{} is a size, and '{}' is none", key, value));
        } else {
            inputs.settings[key] = value;
        }
    }
    return inputs;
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
                const Explanation said = explainPair(request.database, reports, a, b).at(0);
                return Outcomes{{tr("Explain"),
                                 toQt(fmt::format("{} and {} are {}.\n\n{}\n{}\n\n{}", a, b,
                                                  said.isFused ? "fused" : "not fused", said.first,
                                                  said.isFused ? "" : said.second, said.decision.reason))}};
            });
    });
}

void askToCompile(Workspace& workspace, QWidget* parent) {
    const auto document = workspace.document();
    auto* form = new FormDialog(
        parent, tr("Compile"),
        tr("Makes the native plan of this graph. With other settings than the defaults, it is a what-if."));
    const TextField inputs = form->addText(tr("Settings"), "fusion=off s77=384 split=add,mul",
                                           toQt(document->plan().inputs.toString()));
    const TextField arch = form->addText(tr("Build for"), tr("Such as sm_90, for registers, spills and PTX"));
    const TextField sources =
        form->addPath(tr("Write sources to"), Asking::Folder, tr("They are not written"));
    QCheckBox* measures = form->addCheck(tr("Measure templates and changes on the chosen device"));
    form->ask(tr("Compile"), [=, &workspace] {
        Request request = measures->isChecked() ? workspace.measuringRequest() : workspace.request();
        request.inputs = parseInputs(inputs.words(), symbolsOf(document->graph));
        const CompileOptions options{.arch = arch.given(),
                                     .sourceFolder = sources.given(),
                                     .device = measures->isChecked() ? std::optional(deviceOf(workspace))
                                                                     : std::nullopt,
                                     .cache = workspace.tuneChoices().cache};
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
        new FormDialog(parent, tr("Build"),
                       tr("Compiles for PTX, registers and spills. It needs no GPU.") +
                           (isNative ? "" : tr(" This executes Inductor's kernel modules in your Python.")));
    const TextField arch = form->addText(tr("Architecture"), {}, "sm_90");
    const TextField values = form->addText(tr("Config"), tr("The starting one"), config);
    const auto python = isNative ? [] { return std::optional<std::string>(); } : addPython(*form, workspace);
    QCheckBox* all = form->addCheck(tr("Every kernel of the plan, with its starting config"));
    form->ask(tr("Build"), [=, &workspace] {
        Request request = workspace.request();
        request.origin = document->plan().origin;
        request.kernels.assign(all->isChecked() ? 0 : 1,
                               literalPattern(document->plan().kernels.at(kernel).name));
        const CompileOptions options{.arch = required(arch),
                                     .config = all->isChecked() ? std::nullopt
                                                                : std::optional(Config::parse(values.text())),
                                     .python = python(),
                                     .keepsPlans = true};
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
        new FormDialog(parent, tr("Run"),
                       tr("Runs the native plan once on the chosen device, with the best configs known."));
    const TextField inputs = form->addPath(tr("Inputs"), Asking::File,
                                           tr("Safetensors (default: seeded data, checked against fp64)"));
    const TextField outputs = form->addPath(tr("Outputs"), Asking::NewFile, tr("They are not written"));
    const TextField seed = form->addText(tr("Seed"), "0");
    form->ask(tr("Run"), [=, &workspace] {
        const RunOptions options{
            deviceOf(workspace), workspace.tuneChoices().cache, inputs.given(), outputs.given(),
            static_cast<std::uint64_t>(seed.text() == "0" ? 0 : seed.number().value_or(0))};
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
    auto* form = new FormDialog(parent, tr("Tuning options"),
                                tr("Tuning Inductor's plan executes its kernel modules in your Python."));
    const auto python = addPython(*form, workspace);
    const TextField radius =
        form->addText(tr("Radius"), tr("1: how many steps from the best a field may move"),
                      choices.radius > 1 ? QString::number(choices.radius) : "");
    const TextField timeout =
        form->addText(tr("Timeout"), tr("Such as 20s, after which a candidate counts as endless"),
                      choices.timeoutSeconds ? QString("%1s").arg(*choices.timeoutSeconds) : "");
    std::vector<std::pair<QCheckBox*, bool*>> switches;
    for (const auto& [label, choice] :
         {std::pair("Max autotune: start from the best of several configs", &choices.maxAutotune),
          {"All directions: change several fields when a sweep stalls", &choices.allDirections},
          {"Baseline only: time the compiler's own configs", &choices.baselineOnly},
          {"Bitwise: accept only outputs with the start's bits", &choices.bitwise},
          {"Fresh: measure again what the database knows", &choices.fresh}}) {
        switches.emplace_back(form->addCheck(tr(label), *choice), choice);
    }
    form->ask(tr("OK"), [=, &choices] {
        if (radius.number() > 8 || (timeout.given() && !parseDuration(timeout.text()))) {
            throw InputError("the radius is at most 8, and the timeout a time such as 500ms, 60s or 5m");
        }
        choices.radius = radius.number().value_or(1);
        choices.timeoutSeconds = parseDuration(timeout.text());
        python();
        std::ranges::for_each(switches, [](const auto& each) { *each.second = each.first->isChecked(); });
    });
}

} // namespace fusebench

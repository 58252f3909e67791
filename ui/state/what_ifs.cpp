#include "ui/state/what_ifs.h"

#include "core/support/text.h"
#include "core/workbench/compiling.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::optional<NodePair> partiesOf(const Document& document, const Focus& focus, Decision::Verdict verdict) {
    const Decision* decision = focus.decision ? &document.plan().decisions.at(*focus.decision) : nullptr;
    const bool namesNodes = decision != nullptr && decision->isAboutFusing() &&
                            decision->verdict == verdict && decision->first != decision->second &&
                            document.graph.find(decision->first) && document.graph.find(decision->second);
    return namesNodes ? std::optional(NodePair{decision->first, decision->second}) : std::nullopt;
}

void compileWith(Workspace& workspace, const std::function<void(PlanInputs&)>& change, bool measures) {
    const TuneChoices& choices = workspace.tuneChoices();
    CompileOptions options{.cache = choices.cache};
    if (measures && !choices.devices.empty() && !choices.replays()) {
        options.device = choices.devices[0];
    }
    workspace.jobs().start(
        measuringJob,
        [&workspace, request = options.device ? workspace.measuringRequest() : workspace.request(),
         graph = workspace.document()->report.graph.id, change,
         options](const Job& job) mutable -> Jobs::Finish {
            request.inputs =
                currentPlan(Database(request.database, Database::Access::Read), graph, Origin::Native)
                    .value_or(PlanRecord())
                    .inputs;
            change(request.inputs);
            Job quiet = job; // That a plan has opaque calls is no news here.
            quiet.warn = job.progress;
            const CompileReport report = compilePlans(request, options, quiet);
            return [&workspace, isWhatIf = !report.whatIfs.empty()] {
                Q_EMIT workspace.finished(
                    isWhatIf ? QObject::tr("The native plan now has the what-if.")
                             : QObject::tr("The native plan is as the compiler would make it."));
                workspace.reload(Origin::Native, isWhatIf ? "fusion/what-ifs" : "");
            };
        });
}

} // namespace

std::optional<NodePair> pairToFuse(const Document& document, const Focus& focus) {
    if (!document.canCompile() || !focus.call || !focus.otherCall || focus.call == focus.otherCall) {
        return std::nullopt;
    }
    const auto [early, late] = std::minmax(*focus.call, *focus.otherCall);
    const auto first = document.nodeFor(early, late);
    const auto second = document.nodeFor(late, early);
    const auto named = partiesOf(document, focus, Decision::Verdict::Refused);
    return named ? named : (first && second ? std::optional(NodePair{*first, *second}) : std::nullopt);
}

std::optional<NodePair> pairToSplit(const Document& document, const Focus& focus) {
    const auto named = partiesOf(document, focus, Decision::Verdict::Accepted);
    return !document.canCompile() || !focus.call
               ? std::nullopt
               : (named ? named : document.splitAt(*focus.call, focus.node));
}

void tryWhatIf(Workspace& workspace, const NodePair& pair, bool fuses) {
    compileWith(
        workspace,
        [pair, fuses, shown = workspace.document()](PlanInputs& inputs) {
            const auto callsOf = [&](const NodePair& nodes) {
                return std::set{shown->plan().callOfNode(nodes.first),
                                shown->plan().callOfNode(nodes.second)};
            };
            // It takes back an override that says the opposite of the same nodes, or of the same kernels.
            std::erase_if(fuses ? inputs.split : inputs.fuse, [&](const NodePair& each) {
                return std::minmax(each.first, each.second) == std::minmax(pair.first, pair.second) ||
                       (fuses && shown->plan().origin == Origin::Native && callsOf(each) == callsOf(pair));
            });
            addOnce(fuses ? inputs.fuse : inputs.split, pair);
        },
        true);
}

void undoWhatIfs(Workspace& workspace) {
    compileWith(workspace, [](PlanInputs& inputs) { inputs = {.bindings = inputs.bindings}; }, false);
}

QString describeWhatIf(const StoredWhatIf& whatIf) {
    const Table& totals = whatIf.totals;
    const auto text = [&](const std::string& column) {
        return readableText(totals.noteOn(column).unit, totals.at(0, column));
    };
    std::string words = "With " + text("settings_after");
    if (whatIf.changedCalls.rows.empty()) {
        words += ", no kernel changes: the native plan was like that already.";
    } else if (const std::string verdict = text("verdict"); !verdict.empty()) {
        words += fmt::format(
            ", the changed calls take {} in place of {}: {}. Measured on {}, with starting configs, on {}.",
            text("changed_us_after"), text("changed_us_before"), replaceAll(verdict, "_", " "),
            text("measured_on"), whatIf.createdAt.substr(0, 10));
    } else {
        words += text("measured_on").empty() ? ", nothing was measured: that needs a device."
                                             : ", not every changed step could be timed.";
    }
    for (const auto& [title, column] : {std::pair("Kernel launches", "kernel_launches"),
                                        {"Library calls", "library_calls"},
                                        {"Bytes moved", "bytes_moved"},
                                        {"Computed peak", "peak_bytes"},
                                        {"Spills", "spill_bytes"}}) {
        const std::string before = text(column + std::string("_before"));
        const std::string after = text(column + std::string("_after"));
        words += before != after && !before.empty() && !after.empty()
                     ? fmt::format(" {}: {} → {}.", title, before, after)
                     : "";
    }
    return toQt(words);
}

} // namespace fusebench

#include "core/handoff/forcing.h"

#include "core/analysis/explanations.h"
#include "core/inductor/scheduler_nodes.h"
#include "core/support/cells.h"
#include "core/support/json.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// The rules that InductorChoices applies. Without a log, a refusal is "unknown", and may be one of them.
constexpr std::array chosenRules{"no_shared_data",   "index_mismatch", "max_fusion_size",
                                 "too_many_buffers", "peak_memory",    "little_shared_data",
                                 "too_far_apart",    "unknown"};

/// Scheduler nodes where Inductor's own decision names them, and otherwise the buffers that the call writes.
std::vector<std::string> namesOf(const Plan& plan, const Decision& decision, bool isFirst) {
    if (!decision.derived) {
        return membersOf(isFirst ? decision.first : decision.second);
    }
    std::vector<std::string> names;
    const auto call = isFirst ? decision.firstCall : decision.secondCall;
    for (const Transfer& transfer : call ? plan.calls.at(*call).transfers : std::vector<Transfer>()) {
        names.insert(names.end(), transfer.isWrite ? 1 : 0, transfer.name);
    }
    return names;
}

/// Within one C++ function, only the scheduler's nodes tell the parties apart.
std::vector<std::string> schedulerNodesFor(const Plan& plan, const std::string& name) {
    const auto found = std::ranges::find_if(plan.schedulerNodes, [&](const SchedulerNode& node) {
        return node.name == name || contains(node.origins, name);
    });
    return found == plan.schedulerNodes.end() ? std::vector<std::string>() : std::vector{found->name};
}

void checkCanBeForced(const NodePair& pair, const Explanation& explanation) {
    const Decision& decision = explanation.decision;
    const std::string both = fmt::format("{} and {}", pair.first, pair.second);
    if (explanation.isFused) {
        throw WorkError(both + " are fused already");
    }
    if (decision.basis == Decision::Class::Illegal) {
        throw WorkError(fmt::format("Inductor cannot fuse {}, and no override makes that legal: {}", both,
                                    decision.reason));
    }
    if (!contains(chosenRules, decision.rule)) {
        throw WorkError(
            fmt::format("no override exists for {} alone{}: {}", both,
                        decision.setting.empty()
                            ? ""
                            : ", but torch._inductor.config." + decision.setting + " governs all such pairs",
                        decision.reason));
    }
}

ForcedFusion forcedFusionFor(const std::vector<PlanReport>& reports, const NodePair& pair) {
    const auto explanations = explainPair(reports, pair.first, pair.second);
    if (explanations.size() > 1) {
        throw InputError(fmt::format("{} have both {} and {}; choose one with --model and --graph",
                                     counted(count(explanations), "graph"), pair.first, pair.second));
    }
    const Explanation& explanation = explanations.at(0);
    checkCanBeForced(pair, explanation);
    const PlanReport& report = *explanation.report;
    std::array names{namesOf(report.plan, explanation.decision, true),
                     namesOf(report.plan, explanation.decision, false)};
    if (names[0].empty() || names[1].empty()) {
        names = {schedulerNodesFor(report.plan, pair.first), schedulerNodesFor(report.plan, pair.second)};
    }
    if (names[0].empty() || names[1].empty()) {
        throw WorkError(
            "the files do not say which of Inductor's nodes these are; `fusebench capture` gives that");
    }
    std::vector<std::string> inputs;
    for (const Node& node : report.loadGraph().value_or(Graph()).nodes) {
        inputs.insert(inputs.end(), node.kind == NodeKind::Placeholder ? 1 : 0, node.name);
    }
    std::vector<std::string> origins;
    for (const SchedulerNode& node : report.plan.schedulerNodes) {
        append(origins, contains(names[0], node.name) || contains(names[1], node.name)
                            ? node.origins
                            : std::vector<std::string>());
    }
    const Json entry{{"first", names[0]}, {"second", names[1]}, {"inputs", inputs}, {"nodes", origins}};
    return {.graph = report.graph.id,
            .model = report.graph.model,
            .graphName = report.graph.name,
            .first = pair.first,
            .second = pair.second,
            .rule = explanation.decision.rule,
            .entry = entry.dump(-1, ' ', true, Json::error_handler_t::replace)};
}

} // namespace

ApplyReport applyFusions(const Request& request, const std::vector<PlanReport>& reports, const Path& folder) {
    Database database(request.database, Database::Access::Write);
    std::vector<ForcedFusion> fusions;
    std::string entries;
    for (const NodePair& pair : request.inputs.fuse) {
        entries += "    " + fusions.emplace_back(forcedFusionFor(reports, pair)).entry + ",\n";
    }
    makeFolders(folder);
    writeFile(folder / fusionsModuleFile,
              replaceAll(std::string(resource("python/fusebench/triton/choices.py")),
                         "PAIRS: list[Pair] = []", "PAIRS: list[Pair] = [\n" + entries + "]"));
    replaceForcedFusions(database, reports.at(0).graph.run.id, fusions);
    return {.fusions = forcedFusionsTable(fusions),
            .done = fmt::format("Wrote {} with {}.", (folder / fusionsModuleFile).string(),
                                counted(count(fusions), "pair")),
            .nextSteps = {
                fmt::format("Put {} on your PYTHONPATH, or copy the file beside your script.",
                            std::filesystem::absolute(folder).string()),
                "Add `import fusebench_fusions` before the first call of a compiled function.",
                "Check it: fusebench verify -- YOUR COMMAND. Inductor may still find the fusion illegal.",
                "The fused kernels are new ones, so capture and tune again."}};
}

Table forcedFusionsTable(const std::vector<ForcedFusion>& fusions) {
    Table table = tableWith("model_name graph first second rule status");
    for (const ForcedFusion& each : fusions) {
        table.rows.push_back(
            row(each.model, each.graphName, each.first, each.second, each.rule, each.status));
    }
    return table;
}

void readFusionChecks(const Path& folder, std::vector<ForcedFusion>& fusions) {
    std::map<std::string, bool> isFused; // Only if it was in every process and every graph that matched.
    for (const Path& file : std::filesystem::directory_iterator(folder)) {
        const std::string text = file.filename().string().starts_with("fusions-") ? readFile(file) : "";
        for (const std::string_view line : split(text, '\n')) {
            const auto words = split(line, ' ');
            isFused.emplace(words[0], true).first->second &= words.back() == "fused";
        }
    }
    for (size_t i = 0; i < fusions.size(); ++i) {
        const auto found = isFused.find(std::to_string(i));
        fusions[i].status =
            found == isFused.end() ? "graph_not_run" : (found->second ? "fused" : "not_fused");
    }
}

} // namespace fusebench

#include "core/inductor/imported_plan.h"

#include "core/support/text.h"

namespace fusebench {
namespace {

std::vector<std::string> gapsIn(const Evidence& evidence, const Plan& plan) {
    std::vector<std::string> gaps;
    const auto lacks = [&](bool isLacking, const char* text) {
        if (isLacking) {
            gaps.emplace_back(text);
        }
    };
    lacks(!evidence.wrapper && evidence.irAfter, "There is no Python output_code.py, so the steps are the "
                                                 "scheduler's fused nodes, and buffer reuse is not counted.");
    lacks(!evidence.wrapper && !evidence.irAfter,
          "There is no output_code.py, so no kernels, launches or memory. TORCH_COMPILE_DEBUG=1 or "
          "TORCH_TRACE=DIR gives it.");
    lacks(evidence.wrapper && !evidence.wrapper->isStraight,
          "The wrapper branches or loops. Each branch is listed once, so counts and the peak are not those "
          "of one run.");
    lacks(
        evidence.wrapper && evidence.phase == Phase::Backward &&
            !(evidence.readable && evidence.readable->hasLayouts),
        "There is no fx_graph_runnable.py, so saved tensors that share their memory each count in the peak.");
    lacks(evidence.plannedGraph() == nullptr,
          "There is no FX graph. TORCH_COMPILE_DEBUG=1 or TORCH_TRACE=DIR gives it.");
    lacks(!evidence.log && evidence.facts.cacheHit,
          "Inductor found this graph in its cache, and so logged no decisions. TORCH_LOGS=fusion with "
          "TORCHINDUCTOR_FX_GRAPH_CACHE=0 gives them, and so does `fusebench capture`.");
    lacks(!evidence.log && !evidence.facts.cacheHit,
          "There is no fusion log, so fusion decisions are derived. TORCH_LOGS=fusion gives Inductor's own, "
          "unless the graph is in its cache.");
    lacks(evidence.log && !evidence.log->complete,
          "The fusion log is cut off, so some decisions are missing.");
    lacks(evidence.ir() == nullptr, "There is no scheduler IR. TORCH_COMPILE_DEBUG=1 gives it.");
    lacks(plan.kernelLaunches() > 0 && evidence.plannedGraph() != nullptr &&
              std::none_of(plan.calls.begin(), plan.calls.end(),
                           [](const Call& call) { return call.kernel && !call.nodes.empty(); }),
          "The files do not say which FX nodes each kernel runs. Newer versions of PyTorch do, under "
          "TORCH_COMPILE_DEBUG=1.");
    return gaps;
}

void countNodes(const Evidence& evidence, PlanFacts& facts) {
    if (const auto& log = evidence.log; log && log->complete) {
        // The log starts after foreach nodes have been put together.
        const bool hasForeach =
            std::any_of(log->nodes.begin(), log->nodes.end(),
                        [](const FusionLogNode& node) { return node.type.starts_with("Foreach"); });
        facts.nodesBeforeFusion = hasForeach ? std::nullopt : std::optional(log->nodesBefore);
        facts.nodesAfterFusion = log->nodesAfter;
    }
    if (const SchedulerIr* ir = evidence.irBefore ? &*evidence.irBefore : evidence.ir()) {
        facts.nodesBeforeFusion = count(ir->nodes);
    }
    if (evidence.irAfter) {
        facts.nodesAfterFusion = count(evidence.irAfter->groups);
    }
}

} // namespace

Plan importPlan(const Evidence& evidence, const std::string& name) {
    Plan plan{.origin = Origin::Inductor};
    addCalls(evidence, plan);
    linkSchedulerNodes(evidence, plan);
    linkGraphNodes(evidence, plan);
    addFusionDecisions(evidence, plan);
    addOtherDecisions(evidence, plan);
    countNodes(evidence, plan.facts);
    plan.facts.gaps = gapsIn(evidence, plan);
    if (const auto id = parseInteger(split(split(name, '~')[0], '.').back())) {
        plan.facts.graphId = static_cast<int>(*id);
    }
    return plan;
}

} // namespace fusebench

// A plan whose calls are known by the user's names: module, source line and shape.
#pragma once

#include "core/analysis/step/card_limits.h"
#include "core/analysis/step/node_modules.h"
#include "core/analysis/step/ops.h"
#include "core/catalog/catalog.h"

#include <unordered_map>

namespace fusebench {

struct CallFacts {
    std::optional<NodeId> node; ///< The one that does most of its work.
    std::string title;          ///< In words, such as "matmul" or "layer_norm + add".
    std::string module;
    CodePlace place;
    Arithmetic arithmetic;
    bool isOptimizers = false;
};

struct DescribedPlan {
    const PlanReport* report = nullptr;
    Graph graph; ///< With no nodes if the files have none.
    ModulePaths modules;
    std::vector<CallFacts> calls;
    std::optional<size_t> partner; ///< The backward plan of a forward one, and the other way round.

    const Plan& plan() const { return report->plan; }
    bool hasRecordedModules() const;
    /// Null if there is none.
    const Node* nodeNamed(const std::string& name) const;
    /// Nothing if the card's limits, or the call's size, are unknown.
    std::optional<Floor> floorOf(int call, const std::string& deviceModel) const;

    std::unordered_map<std::string, NodeId> ids;
};

/// One for each report. They are of one model, and must outlive the result.
std::vector<DescribedPlan> describePlans(std::span<const PlanReport> reports);

/// See CallFacts.
std::string titleOf(const Call& call, Phase phase);

CodePlace placeOf(const Node& node);

/// "model.py:12", without its folder. Empty if it is unknown.
std::string shortPlace(const CodePlace& place);

} // namespace fusebench

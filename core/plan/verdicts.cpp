#include "core/plan/verdicts.h"

#include "core/graph/graph.h"

#include <fmt/core.h>

namespace fusebench {

std::string describeIndices(const Traffic& traffic, int first, int second) {
    std::optional<Sharing> largest;
    for (const Sharing& sharing : traffic.shared(first, second)) {
        const bool differ = !sharing.first->index.empty() && !sharing.second->index.empty() &&
                            sharing.first->index != sharing.second->index;
        if (differ && (!largest || std::pair(sharing.isVertical, sharing.second->bytes) >
                                       std::pair(largest->isVertical, largest->second->bytes))) {
            largest = sharing;
        }
    }
    return !largest ? ""
                    : fmt::format("{} is {} at [{}] and read at [{}].", largest->first->name,
                                  largest->isVertical ? "written" : "read", largest->first->index,
                                  largest->second->index);
}

Decision deriveRefusal(const Plan& plan, const Traffic& traffic, int first, int second) {
    const Call& a = plan.calls.at(first);
    const Call& b = plan.calls.at(second);
    Decision decision{.first = a.name,
                      .second = b.name,
                      .basis = Decision::Class::Illegal,
                      .bytesSaved = traffic.bytesSaved(first, second),
                      .derived = true,
                      .firstCall = first,
                      .secondCall = second};
    const auto decide = [&](Decision::Class basis, const char* rule, const std::string& reason) {
        decision.basis = basis;
        decision.rule = rule;
        decision.reason = "Derived: " + reason;
        return decision;
    };
    const auto shared = traffic.shared(first, second);
    const bool feeds =
        std::any_of(shared.begin(), shared.end(), [](const Sharing& each) { return each.isVertical; });
    if (const auto between = traffic.callBetween(first, second)) {
        return decide(
            Decision::Class::Illegal, "step_between",
            fmt::format("{} must run after the first and before the second.", plan.calls[*between].name));
    }
    const std::string kind = b.kernel ? plan.kernels[*b.kernel].kind : "";
    if (feeds && isMatmul(libraryOp(a)) && (kind.ends_with("pointwise") || kind == "cpp")) {
        decision.setting = plan.origin == Origin::Inductor ? "max_autotune" : "";
        return decide(Decision::Class::Heuristic, "matmul_epilogue",
                      fmt::format("{} ran as a library call, which takes no epilogue. A matmul template "
                                  "could do the second's work before it stores.",
                                  a.name));
    }
    if (!a.kernel || !b.kernel) {
        return decide(Decision::Class::Illegal, "library_call",
                      (a.kernel ? b.name : a.name) + " is a library call.");
    }
    if (shared.empty()) {
        return decide(Decision::Class::Heuristic, "no_shared_data",
                      "they touch no buffer in common, so fusing would save only a launch.");
    }
    const Kernel& one = plan.kernels[*a.kernel];
    const Kernel& other = plan.kernels[*b.kernel];
    const std::string loops = one.shape.empty() || other.shape.empty()
                                  ? ""
                                  : fmt::format(" The first is a {} over {}, the second a {} over {}.",
                                                one.kind, one.shape, other.kind, other.shape);
    if (const std::string indices = describeIndices(traffic, first, second); !indices.empty()) {
        return decide(feeds ? Decision::Class::Illegal : Decision::Class::Heuristic, "index_mismatch",
                      "their indices differ. " + indices + loops);
    }
    return decide(Decision::Class::Heuristic, "unknown",
                  "they share data and nothing must run between them, but no verdict on them is recorded." +
                      loops);
}

Decision finalRefusal(const Plan& plan, const Traffic& traffic, int first, int second) {
    // Inductor also tries each pair the wrong way round, and before the nodes between them have been fused
    // away.
    // And some nodes of two kernels may share nothing, though others do.
    const bool isAdjacent = !traffic.callBetween(first, second);
    const auto weight = [&](const Decision& each) {
        return each.rule == "order" || each.rule == "library_call"
                   ? 0
                   : ((each.rule == "step_between") == isAdjacent ? 1
                                                                  : (each.rule == "no_shared_data" ? 2 : 3));
    };
    const Decision* last = nullptr;
    for (const Decision& each : plan.decisions) {
        const bool isTheirs = each.firstCall && each.secondCall &&
                              std::minmax(*each.firstCall, *each.secondCall) == std::minmax(first, second);
        if (isTheirs && each.isAboutFusing() && each.verdict == Decision::Verdict::Refused &&
            (last == nullptr || weight(each) >= weight(*last))) {
            last = &each;
        }
    }
    Decision derived = deriveRefusal(plan, traffic, first, second);
    if (last == nullptr || (weight(*last) == 0 && derived.rule == "matmul_epilogue")) {
        return derived;
    }
    Decision decision = *last;
    decision.bytesSaved = decision.bytesSaved ? decision.bytesSaved : derived.bytesSaved;
    return decision;
}

std::vector<RankedFusion> rankMissedFusions(const Plan& plan) {
    const Traffic traffic(plan);
    const auto keyOf = [&](int call) {
        return plan.calls[call].kernel ? plan.kernels[*plan.calls[call].kernel].identity
                                       : plan.calls[call].name;
    };
    std::vector<RankedFusion> findings;
    std::map<std::tuple<std::string, std::string, int64_t>, size_t> positions;
    for (const MissedFusion& missed : traffic.missedFusions()) {
        const auto [entry, isNew] = positions.emplace(
            std::tuple(keyOf(missed.first), keyOf(missed.second), missed.bytesSaved), findings.size());
        if (isNew) {
            findings.push_back({missed, 0, finalRefusal(plan, traffic, missed.first, missed.second)});
        }
        ++findings[entry->second].repeats;
        findings[entry->second].places.push_back(missed);
    }
    std::stable_sort(findings.begin(), findings.end(), [](const RankedFusion& a, const RankedFusion& b) {
        return a.totalBytesSaved() > b.totalBytesSaved();
    });
    return findings;
}

} // namespace fusebench

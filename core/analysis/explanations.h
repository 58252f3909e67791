// Why two things were, or were not, fused.
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

struct Explanation {
    const PlanReport* report = nullptr;
    bool isFused = false;
    std::string first; ///< Where each party runs.
    std::string second;
    Decision decision;
};

/// `a` and `b` are FX nodes, scheduler nodes, buffers, kernels or "file:line". There is an answer for
/// each plan that has both. A name that stands for several calls means the one nearest to the other party.
/// Throws InputError if no plan has both.
std::vector<Explanation> explainPair(const std::vector<PlanReport>& reports, const std::string& a,
                                     const std::string& b);

} // namespace fusebench

// Which kernels of one version of a model became which of another. Equal identities settle it; but a new
// PyTorch changes every source, so the rest are matched by what they do.
#pragma once

#include "core/graph/graph.h"
#include "core/plan/plan.h"

#include <set>

namespace fusebench {

struct KernelTraits {
    std::string identity;
    std::set<std::string> ofKernel; ///< The ops in its name, and the sizes of what it writes.
    std::set<std::string>
        ofNodes; ///< Its nodes' source lines, ops and types. Empty if the files name no nodes.
};

/// `graph` is the one whose nodes the plan names, if it is known.
std::vector<KernelTraits> traitsOf(const Plan& plan, const std::optional<Graph>& graph);

struct KernelMatch {
    enum class Relation : std::uint8_t { Same, Changed, Split, Merged, Regrouped, Added, Removed };

    Relation relation = Relation::Same;
    std::array<std::vector<int>, 2> kernels; ///< Positions before, and after.
};

constexpr auto enumNames(KernelMatch::Relation) {
    return std::array{"same", "changed", "split", "merged", "regrouped", "added", "removed"};
}

/// Each kernel is in exactly one match. Each side is in the order in which its kernels run.
std::vector<KernelMatch> matchKernels(const std::array<std::vector<KernelTraits>, 2>& sides);

} // namespace fusebench

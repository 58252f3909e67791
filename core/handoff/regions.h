// What the backend of torch.compile needs to know of a region's two sides.
#pragma once

#include "core/plan/plan.h"
#include "core/store/graphs.h"
#include "core/support/json.h"
#include "core/tuning/build_pool.h"

namespace fusebench {

/// The device and the compilers that results must come from.
struct RegionSetup {
    std::string deviceModel;
    Target target;
    std::string torchVersion;
};

/// The nodes of a graph that the native compiler has no kernel for.
std::vector<std::string> opaqueNodes(const Graph& graph, const PlanInputs& inputs);

/// The region's native plan as resources/python/fusebench/backend reads it. Its "state" is "untuned",
/// "failed", "partial" or "complete". With a pool, one of the last two has its binaries.
Json describeNativeSide(const Database& database, const Graph& graph, const PlanInputs& inputs,
                        const RegionSetup& setup, BuildPool* pool, const Job& job);

/// Of a wrapper's Triton kernels: the "configs" that were found, and the names of those whose search is
/// "open".
Json describeTritonSide(const Database& database, const std::string& wrapper, const RegionSetup& setup);

} // namespace fusebench

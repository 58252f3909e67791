// The account of a step: its wall time is the device's busy time, call by call, and its idle time, cause by
// cause.
#pragma once

#include "core/analysis/costs.h"
#include "core/analysis/step/described_plan.h"

namespace fusebench {

/// One launch of the profiled step or, with no such step, one call of a plan.
struct Item {
    /// Without a timeline, the items follow each other, each as long as it costs.
    Interval when;
    /// In the unit of the costs. Where kernels overlap, each moment counts for one of them.
    std::optional<double> cost;
    double calls = 1; ///< 0 for the further kernels of a call.
    std::string name; ///< Of the generated kernel, the op, or else the device's kernel.
    std::string title;
    std::string kind; ///< Such as "matmuls" or "pointwise kernels".
    WorkCategory category = WorkCategory::Eager;
    StepPhase phase = StepPhase::Other;
    int stream = 0;
    std::string module;
    CodePlace place;
    Arithmetic arithmetic;
    std::optional<int64_t> bytesMoved;
    std::optional<Floor> floor;
    std::optional<int> plan; ///< With `call`: a position among the reports.
    std::optional<int> call;
};

/// All of a step's idle time with one cause and place.
struct IdleShare {
    IdleCause cause = IdleCause::Launching;
    std::string subject;
    CodePlace place;
    double timeUs = 0; ///< Fitted to the step's wall time.
    double profiledUs = 0;
};

struct Account {
    /// With a timeline, their total is the step's wall time.
    Costs costs;
    std::vector<Item> items; ///< In order of time.
    /// Of the profiles, the lowest rank first. The account is of that one.
    std::vector<Timeline> timelines;
    std::optional<double> clockedUs; ///< The median step without a profiler.
    /// In its place, for a GPU: the profiled step, less what the profiler may have added.
    std::optional<double> estimatedUs;
    double busyUs = 0;
    std::vector<IdleShare> idle; ///< The largest first.

    std::map<std::string, std::string> foldedModules;

    /// With a star for each repeated layer. The module is one of the plans' or of the items'.
    const std::string& folded(const std::string& module) const { return foldedModules.at(module); }
    const Timeline* timeline() const { return timelines.empty() ? nullptr : timelines.data(); }
    double wallUs() const { return clockedUs.value_or(estimatedUs.value_or(timelines.at(0).spanUs)); }
    double idleUs(IdleCause cause) const;
};

/// The plans are of one model, and there is one for each graph.
Account accountOf(std::span<const PlanReport> reports, const std::vector<DescribedPlan>& plans);

} // namespace fusebench

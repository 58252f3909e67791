#include "core/analysis/headroom.h"

#include "core/plan/traffic.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::optional<double> timeOf(const KernelReport& kernel) {
    if (const auto best = kernel.best()) {
        return best->medianUs;
    }
    return kernel.profiled && !kernel.outcome ? kernel.profiled->medianUs : std::nullopt;
}

/// Times from different cards, timers or cache policies do not add up.
std::string conditionsOf(const KernelReport& kernel) {
    return kernel.outcome ? kernel.outcome->setup.describe()
                          : kernel.profiled.value_or(Profiled()).deviceModel;
}

} // namespace

KernelHeadroom headroomOf(const PlanReport& report, int kernel) {
    const KernelReport& results = report.kernels.at(kernel);
    const auto bytes = report.plan.kernels.at(kernel).bytesMoved;
    const auto time = timeOf(results);
    KernelHeadroom headroom;
    if (!bytes || !time || *time <= 0) {
        return headroom;
    }
    headroom.bytesPerUs = static_cast<double>(*bytes) / *time;
    if (const auto& rate = results.copyRate) {
        headroom.copyBytesPerUs = rate->bytesPerUs;
        headroom.floorUs = rate->timeUs(*bytes);
        headroom.share = rate->timeUs(*bytes) / *time;
    }
    return headroom;
}

PlanHeadroom headroomOf(const PlanReport& report) {
    const Plan& plan = report.plan;
    PlanHeadroom headroom;
    if (!report.hasPlan() || !plan.facts.callsKnown || !plan.facts.isStraight) {
        return headroom;
    }
    headroom.floorBytes = Traffic(plan).leastBytes();
    const auto measured = std::ranges::find_if(
        report.kernels, [](const KernelReport& each) { return each.copyRate.has_value(); });
    if (measured == report.kernels.end()) {
        return headroom;
    }
    const CopyRate& rate = headroom.copyRate.emplace(measured->copyRate.value_or(CopyRate()));
    headroom.floorUs = headroom.floorBytes ? std::optional(rate.timeUs(*headroom.floorBytes)) : std::nullopt;
    double timeUs = 0;
    double floorUs = 0;
    for (int kernel = 0; kernel < count(plan.kernels); ++kernel) {
        if (plan.kernels[kernel].kind == "template") {
            continue;
        }
        const auto time = timeOf(report.kernels[kernel]);
        const auto floor = headroomOf(report, kernel).floorUs;
        if (!time || !floor || conditionsOf(report.kernels[kernel]) != conditionsOf(*measured)) {
            return headroom;
        }
        timeUs += *time * plan.callsOf(kernel);
        floorUs += *floor * plan.callsOf(kernel);
    }
    if (timeUs > 0) {
        headroom.kernelsUs = timeUs;
        headroom.kernelsFloorUs = floorUs;
    }
    return headroom;
}

std::string describe(const KernelHeadroom& headroom) {
    return (headroom.bytesPerUs ? formatRate(*headroom.bytesPerUs / 1000) : "") +
           (headroom.share ? fmt::format(", {:.0f}% of the copy rate", 100 * *headroom.share) : "");
}

std::string describe(const PlanHeadroom& headroom) {
    if (!headroom.copyRate) {
        return {};
    }
    std::string text = fmt::format("The copy rate is {}.", formatRate(headroom.copyRate->bytesPerUs / 1000));
    if (headroom.kernelsUs && headroom.kernelsFloorUs) {
        text += fmt::format(" The memory-bound kernels take {}, and reach {:.0f}% of it.",
                            formatTime(*headroom.kernelsUs),
                            100 * *headroom.kernelsFloorUs / *headroom.kernelsUs);
    }
    if (headroom.floorUs && headroom.floorBytes) {
        text += fmt::format(" The plan's floor is {}, for its {} of inputs and outputs.",
                            formatTime(*headroom.floorUs), formatBytes(*headroom.floorBytes));
    }
    return text;
}

} // namespace fusebench

#include "ui/widgets/step_colours.h"

#include "core/analysis/costs.h"
#include "core/plan/memory.h"
#include "core/support/text.h"
#include "ui/state/strings.h"
#include "ui/widgets/colours.h"

#include <QObject>
#include <cmath>

namespace fusebench {

StepColours::StepColours(const PlanReport& report, Meaning meaning)
    : meaning_(meaning), values_(report.plan.steps.size()) {
    const Plan& plan = report.plan;
    if (meaning == Meaning::Time) {
        Costs costs = costsOf({&report, 1});
        values_ = std::move(costs.ofSteps[0]);
        isTime_ = costs.isTime();
        title_ = isTime_ ? QObject::tr("Time on %1").arg(toQt(costs.deviceModel))
                         : QObject::tr("No times yet; bytes moved, as an estimate");
    } else if (meaning == Meaning::Memory) {
        std::ranges::copy(liveBytes(plan), values_.begin());
        title_ = QObject::tr("Live memory, computed");
    } else if (meaning != Meaning::Kind) {
        std::vector<std::optional<double>> ofKernels;
        for (const KernelReport& kernel : report.kernels) {
            ofKernels.emplace_back(meaning == Meaning::Kernel
                                       ? count(ofKernels)
                                       : kernel.runningResources(plan.origin).spillStoreBytes);
        }
        std::ranges::transform(plan.steps, values_.begin(), [&](const Step& step) {
            return step.kernel ? ofKernels.at(*step.kernel) : std::nullopt;
        });
        const bool isKnown =
            std::ranges::any_of(values_, [](const auto& value) { return value.has_value(); });
        title_ = isKnown ? QObject::tr("Spill stores")
                         : QObject::tr("Spills are unknown; tune on a GPU, or build for one");
    }
    highest_ = values_.empty() ? 0 : std::ranges::max(values_).value_or(0);
}

std::optional<double> StepColours::valueOf(std::span<const int> steps) const {
    std::optional<double> total;
    for (const int step : steps) {
        if (const auto value = step < count(values_) ? values_[step] : std::nullopt) {
            total = meaning_ == Meaning::Time ? total.value_or(0) + *value : std::max(total, value);
        }
    }
    return total;
}

std::optional<QColor> StepColours::colourOf(std::span<const int> steps) const {
    const auto value = valueOf(steps);
    if (!value || (meaning_ == Meaning::Kernel && steps.size() > 1)) {
        return std::nullopt;
    }
    return meaning_ == Meaning::Kernel ? colours::category(static_cast<int>(*value))
                                       : colours::heat(highest_ > 0 ? *value / highest_ : 0);
}

QString StepColours::figureOf(std::span<const int> steps) const {
    const auto value = isScale() ? valueOf(steps) : std::nullopt;
    return value ? format(*value) : QString();
}

QString StepColours::format(double value) const {
    return toQt(isTime_ ? formatTime(value) : formatBytes(std::llround(value)));
}

} // namespace fusebench

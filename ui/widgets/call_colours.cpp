#include "ui/widgets/call_colours.h"

#include "core/analysis/costs.h"
#include "core/plan/memory.h"
#include "core/support/text.h"
#include "ui/state/strings.h"
#include "ui/widgets/colours.h"

#include <QObject>
#include <cmath>

namespace fusebench {

CallColours::CallColours(const PlanReport& report, Meaning meaning)
    : meaning_(meaning), values_(report.plan.calls.size()) {
    const Plan& plan = report.plan;
    if (meaning == Meaning::Time) {
        Costs costs = costsOf({&report, 1});
        values_ = std::move(costs.ofCalls[0]);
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
        std::ranges::transform(plan.calls, values_.begin(), [&](const Call& call) {
            return call.kernel ? ofKernels.at(*call.kernel) : std::nullopt;
        });
        const bool isKnown =
            std::ranges::any_of(values_, [](const auto& value) { return value.has_value(); });
        title_ = isKnown ? QObject::tr("Spill stores")
                         : QObject::tr("Spills are unknown; tune on a GPU, or build for one");
    }
    highest_ = values_.empty() ? 0 : std::ranges::max(values_).value_or(0);
}

std::optional<double> CallColours::valueOf(std::span<const int> calls) const {
    std::optional<double> total;
    for (const int call : calls) {
        if (const auto value = call < count(values_) ? values_[call] : std::nullopt) {
            total = meaning_ == Meaning::Time ? total.value_or(0) + *value : std::max(total, value);
        }
    }
    return total;
}

std::optional<QColor> CallColours::colourOf(std::span<const int> calls) const {
    const auto value = valueOf(calls);
    if (!value || (meaning_ == Meaning::Kernel && calls.size() > 1)) {
        return std::nullopt;
    }
    return meaning_ == Meaning::Kernel ? colours::category(static_cast<int>(*value))
                                       : colours::heat(highest_ > 0 ? *value / highest_ : 0);
}

QString CallColours::figureOf(std::span<const int> calls) const {
    const auto value = isScale() ? valueOf(calls) : std::nullopt;
    return value ? format(*value) : QString();
}

QString CallColours::format(double value) const {
    return toQt(isTime_ ? formatTime(value) : formatBytes(std::llround(value)));
}

} // namespace fusebench

#include "core/analysis/step/fitted_step.h"

#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// From a moment of the profile to that of the fitted step.
class FittedClock {
public:
    explicit FittedClock(const Account& account) {
        std::map<IdleCause, double> profiledUs;
        for (const IdleShare& share : account.idle) {
            profiledUs[share.cause] += share.profiledUs;
        }
        std::map<IdleCause, double> droppedShares;
        for (const auto& [cause, timeUs] : profiledUs) {
            droppedShares[cause] = timeUs > 0 ? 1 - account.idleUs(cause) / timeUs : 0;
        }
        double droppedUs = 0;
        for (const HostSpan& span : account.timelines.at(0).idle) {
            if (span.when.timeUs > 0) {
                cuts_.push_back({span.when, droppedShares[span.cause], droppedUs});
                droppedUs += cuts_.back().share * span.when.timeUs;
            }
        }
    }

    double at(double profiledUs) const {
        const auto next =
            std::ranges::upper_bound(cuts_, profiledUs, {}, [](const Cut& cut) { return cut.when.startUs; });
        if (next == cuts_.begin()) {
            return profiledUs;
        }
        const Cut& cut = *std::prev(next);
        const double withinUs = std::min(profiledUs - cut.when.startUs, cut.when.timeUs);
        return profiledUs - cut.droppedBeforeUs - cut.share * withinUs;
    }

    template <class Span> void fit(std::vector<Span>& spans) const {
        for (Span& span : spans) {
            const double startUs = at(span.when.startUs);
            span.when = {startUs, at(span.when.endUs()) - startUs};
        }
    }

private:
    struct Cut {
        Interval when;
        double share = 0; ///< That is dropped of it.
        double droppedBeforeUs = 0;
    };

    std::vector<Cut> cuts_;
};

} // namespace

std::optional<Account> fittedToWallTime(const Account& account) {
    constexpr double negligible = 0.002;
    if (account.timelines.size() != 1) {
        return std::nullopt;
    }
    const FittedClock clock(account);
    const double profiledUs = account.timelines[0].spanUs;
    if (clock.at(profiledUs) >= (1 - negligible) * profiledUs) {
        return std::nullopt;
    }
    Account fitted = account;
    Timeline& timeline = fitted.timelines[0];
    timeline.spanUs = clock.at(profiledUs);
    clock.fit(fitted.items);
    clock.fit(timeline.work);
    clock.fit(timeline.host);
    clock.fit(timeline.idle);
    return fitted;
}

std::string describeFitting(const Account& profiled) {
    return fmt::format(
        "Kernels are as profiled. Idle time and the host's row are shortened to fit, since the "
        "profiler slowed the step to {}.",
        formatTime(profiled.timelines.at(0).spanUs));
}

} // namespace fusebench

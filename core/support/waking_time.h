#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace fusebench {

/// A stopwatch for timeouts, which leaves out the time for which this program was suspended: what it waits
/// for may have been suspended with it. It must be read several times a second.
class WakingTime {
public:
    using Clock = std::chrono::steady_clock;

    explicit WakingTime(Clock::time_point start = Clock::now()) : lastRead_(start) {}

    double seconds(Clock::time_point now = Clock::now()) {
        constexpr double longestGapSeconds = 0.25;
        const std::chrono::duration<double> gap = now - std::exchange(lastRead_, now);
        return seconds_ += std::min(gap.count(), longestGapSeconds);
    }

private:
    Clock::time_point lastRead_;
    double seconds_ = 0;
};

} // namespace fusebench

#include "core/plan/timing.h"

#include <cmath>

namespace fusebench {
namespace {

/// How many samples to leave out at each end. The number below the true median is binomial(n, 1/2).
size_t outsideInterval(size_t samples) {
    const auto n = static_cast<double>(samples);
    double below = 0;
    size_t rank = 0;
    for (double logChance = n * std::log(0.5); (below += std::exp(logChance)) <= 0.025; ++rank) {
        logChance += std::log((n - static_cast<double>(rank)) / static_cast<double>(rank + 1));
    }
    return rank == 0 ? 0 : rank - 1;
}

} // namespace

Timing summarize(std::vector<double> samplesUs) {
    require(!samplesUs.empty(), "there are no samples");
    std::sort(samplesUs.begin(), samplesUs.end());
    const size_t n = samplesUs.size();
    const size_t outside = outsideInterval(n);
    // Timers count nanoseconds, so half of one is the last real digit.
    const double median = std::round((samplesUs[(n - 1) / 2] + samplesUs[n / 2]) * 5000) / 10000;
    return {median, samplesUs[outside], samplesUs[n - 1 - outside]};
}

bool isClearlyFaster(const Timing& a, const Timing& b) {
    return a.highUs < b.lowUs * 0.999;
}

Change::Verdict verdictOn(const Timing& before, const Timing& after) {
    if (isClearlyFaster(after, before)) {
        return Change::Verdict::Faster;
    }
    return isClearlyFaster(before, after) ? Change::Verdict::Slower : Change::Verdict::TooClose;
}

} // namespace fusebench

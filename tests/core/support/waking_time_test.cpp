#include "core/support/waking_time.h"

#include <gtest/gtest.h>

namespace fusebench {
namespace {

using namespace std::chrono_literals;

TEST(WakingTime, CountsWaitingButNotASuspension) {
    auto now = WakingTime::Clock::now();
    WakingTime waited(now);
    const auto wait = [&](std::chrono::milliseconds time) {
        for (const auto end = now + time; now < end;) {
            waited.seconds(now += 20ms);
        }
        return waited.seconds(now);
    };
    EXPECT_NEAR(wait(3s), 3, 1e-9);
    now += 1h;
    EXPECT_NEAR(wait(2s), 5, 0.25);
}

} // namespace
} // namespace fusebench

#include "core/plan/verdicts.h"

#include <gmock/gmock.h>

namespace fusebench {
namespace {

/// Each call reads and writes whole buffers of 100 bytes. Buffer 0 is an input, and the last one an output.
Plan planOf(int buffers, const std::vector<std::pair<std::vector<int>, int>>& calls) {
    Plan plan{.buffers = std::vector<Buffer>(buffers, {"", Buffer::Role::Intermediate, 100}),
              .kernels = {{"k", "pointwise", "same"}}};
    plan.buffers.back() = {"", Buffer::Role::Output, 100, 0, count(calls) - 1};
    for (const auto& [reads, write] : calls) {
        Call& call = plan.calls.emplace_back(Call{"k", 0});
        for (const int buffer : reads) {
            call.transfers.push_back({buffer, false, 100});
        }
        call.transfers.push_back({write, true, 100, "written by " + std::to_string(plan.calls.size())});
    }
    return plan;
}

TEST(Traffic, AWriteIsSavedOnlyIfNothingElseNeedsIt) {
    const Plan chain = planOf(3, {{{0}, 1}, {{1}, 2}});
    EXPECT_EQ(Traffic(chain).bytesSaved(0, 1), 200);
    const Plan fork = planOf(4, {{{0}, 1}, {{1}, 2}, {{1, 2}, 3}});
    EXPECT_EQ(Traffic(fork).bytesSaved(0, 1), 100);
    EXPECT_EQ(Traffic(fork).callBetween(0, 2), 1);
    EXPECT_EQ(Traffic(fork).callBetween(1, 2), std::nullopt);
}

TEST(Traffic, ABuffersSavingCountsOnceHoweverManyReadIt) {
    const Plan plan = planOf(5, {{{0}, 1}, {{0}, 2}, {{0}, 3}, {{0}, 4}});
    const auto findings = rankMissedFusions(plan);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].totalBytesSaved(), 100);
}

TEST(Traffic, AReusedBufferIsNoSharedData) {
    const Plan plan = planOf(4, {{{0}, 1}, {{1}, 2}, {{}, 1}, {{1}, 3}});
    EXPECT_EQ(Traffic(plan).bytesSaved(0, 3), 0);
    const auto findings = rankMissedFusions(plan);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].repeats, 2);
}

} // namespace
} // namespace fusebench

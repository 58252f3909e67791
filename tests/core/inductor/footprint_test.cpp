#include "core/inductor/footprint.h"

#include <gtest/gtest.h>
#include <random>
#include <set>

namespace fusebench::testing {
namespace {

std::set<int64_t> elementsOf(const AccessFootprint& footprint) {
    std::set<int64_t> elements{footprint.offset};
    for (const AccessFootprint::Loop& loop : footprint.loops) {
        for (const int64_t start : std::set(elements)) {
            for (int64_t turn = 1; turn < loop.size; ++turn) {
                elements.insert(start + turn * loop.stride);
            }
        }
    }
    return elements;
}

TEST(Footprint, ReadsSumsOfTermsAndNothingElse) {
    const AccessFootprint slice = parseFootprint("1536*c0 + 2*c1 + 1024 over {c0: 256, c1: 128}").value();
    EXPECT_EQ(slice.offset, 1024);
    EXPECT_EQ(slice.finestStride(), 2);
    EXPECT_FALSE(parseFootprint("ModularIndexing(c0, 1, 8) over {c0: 256}"));
    EXPECT_FALSE(parseFootprint("s0*c0 over {c0: 256}"));
}

TEST(Footprint, ThoseThatAreCalledDisjointShareNoElement) {
    std::mt19937 random(1);
    const auto below = [&](int bound) { return static_cast<int64_t>(random() % bound); };
    const auto draw = [&] {
        return AccessFootprint{below(40),
                               {{12 * (1 + below(2)), 1 + below(4)}, {1 + below(3), 1 + below(6)}}};
    };
    int proven = 0;
    for (int round = 0; round < 3000; ++round) {
        const AccessFootprint a = draw();
        const AccessFootprint b = draw();
        if (areDisjoint(a, b)) {
            ++proven;
            const auto others = elementsOf(b);
            EXPECT_TRUE(std::ranges::none_of(elementsOf(a), [&](int64_t each) {
                return others.contains(each);
            })) << round;
        }
    }
    EXPECT_GT(proven, 300);
}

} // namespace
} // namespace fusebench::testing

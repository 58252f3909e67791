#include "core/compiler/loops/index.h"

#include <gtest/gtest.h>
#include <random>

namespace fusebench {
namespace {

constexpr std::array<int64_t, 2> extents{12, 10};

/// An index, and its value at one point worked out with plain integers.
std::pair<Index, int64_t> randomIndex(std::mt19937& random, const std::array<int64_t, 2>& point, int depth) {
    const auto number = static_cast<int64_t>(1 + random() % 12);
    if (depth == 0) {
        return {Index::axis(static_cast<int>(number % 2), extents.at(number % 2)), point.at(number % 2)};
    }
    const auto [index, value] = randomIndex(random, point, depth - 1);
    switch (random() % 5) {
    case 0:
        return {index * (number - 4), value * (number - 4)};
    case 1:
        return {index.floorDiv(number), floorDivide(value, number)};
    case 2:
        return {index.modulo(number), floorModulo(value, number)};
    case 3:
        return {index + (number - 6), value + number - 6};
    default:
        const auto other = randomIndex(random, point, depth - 1);
        return {index + other.first, value + other.second};
    }
}

TEST(Index, SimplifyingKeepsTheValueAndTheRangeHoldsIt) {
    std::mt19937 random(7);
    for (int attempt = 0; attempt < 5000; ++attempt) {
        const std::array point{static_cast<int64_t>(random() % extents[0]),
                               static_cast<int64_t>(random() % extents[1])};
        const auto [index, value] = randomIndex(random, point, 5);
        ASSERT_EQ(index.substitute([&](const Atom& axis) { return point.at(axis.id); }).constant(), value)
            << index.toString();
        ASSERT_TRUE(index.range().low <= value && value <= index.range().high) << index.toString();
    }
}

static_assert(floorModulo(-7, 3) == 2 && floorModulo(7, -3) == -2 && floorModulo(INT64_MIN, 3) == 1);

TEST(Index, DigitsThatArePutTogetherAgainCancel) {
    const Index flat = Index::axis(0, 120);
    EXPECT_EQ(flat.floorDiv(10) * 10 + flat.modulo(10), flat);
    EXPECT_EQ((Index::axis(0, 12) * 10 + Index::axis(1, 10)).floorDiv(10), Index::axis(0, 12));
}

} // namespace
} // namespace fusebench

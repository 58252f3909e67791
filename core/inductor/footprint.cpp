#include "core/inductor/footprint.h"

#include "core/support/text.h"

#include <algorithm>
#include <map>

namespace fusebench {
namespace {

/// Sums of so many products of two such numbers cannot overflow.
constexpr int64_t largest = int64_t{1} << 29;
constexpr size_t mostLoops = 16;

std::optional<int64_t> smallNumber(std::string_view text) {
    const auto number = parseInteger(trim(text));
    return number >= 0 && number <= largest ? number : std::nullopt;
}

/// Its first and last element within a period, by the loops that stay within one. A period of 0 is endless.
std::pair<int64_t, int64_t> reachWithin(const AccessFootprint& footprint, int64_t period) {
    const int64_t first = period == 0 ? footprint.offset : footprint.offset % period;
    int64_t last = first;
    for (const auto& [stride, size] : footprint.loops) {
        last += period != 0 && stride % period == 0 ? 0 : stride * (size - 1);
    }
    return {first, last};
}

} // namespace

bool AccessFootprint::isInOrder() const {
    return std::ranges::is_sorted(loops, std::greater(), &Loop::stride);
}

int64_t AccessFootprint::finestStride() const {
    return loops.empty() ? 1 : std::ranges::min(loops, {}, &Loop::stride).stride;
}

std::optional<AccessFootprint> parseFootprint(const std::string& access) {
    constexpr std::string_view mark = " over {";
    const size_t over = access.find(mark);
    if (over == std::string::npos || !access.ends_with('}')) {
        return std::nullopt;
    }
    const std::string_view text = access;
    std::map<std::string_view, std::optional<int64_t>> strides; // By variable. The offset has none.
    for (const std::string_view term : split(text.substr(0, over), '+')) {
        const auto factors = split(trim(term), '*');
        const bool isOffset = factors.size() == 1 && smallNumber(term);
        const auto factor = isOffset || factors.size() == 2 ? smallNumber(factors[0]) : 1;
        if (factors.size() > 2 || !strides.emplace(isOffset ? "" : factors.back(), factor).second ||
            !factor) {
            return std::nullopt;
        }
    }
    AccessFootprint footprint{strides[""].value_or(0)};
    for (const std::string_view range :
         split(text.substr(over + mark.size(), text.size() - over - mark.size() - 1), ',')) {
        const auto sides = split(trim(range), ':');
        const auto size = smallNumber(sides.back());
        if (size && !sides[0].empty() && strides.contains(sides[0])) {
            footprint.loops.push_back({strides.at(sides[0]).value(), *size});
        }
    }
    const bool isWhole = footprint.loops.size() + 1 == strides.size() && footprint.loops.size() <= mostLoops;
    return isWhole ? std::optional(footprint) : std::nullopt;
}

bool areDisjoint(const AccessFootprint& a, const AccessFootprint& b) {
    const auto areApartWithin = [&](int64_t period) {
        const auto [one, other] = std::minmax({reachWithin(a, period), reachWithin(b, period)});
        return one.second < other.first && (period == 0 || other.second < period);
    };
    return areApartWithin(0) || std::ranges::any_of(a.loops, [&](const AccessFootprint::Loop& loop) {
               return areApartWithin(loop.stride);
           });
}

} // namespace fusebench

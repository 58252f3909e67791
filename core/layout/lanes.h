// A timeline as lanes of bars, for the window, the report and Perfetto alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

/// What a bar stands for, which its colour shows.
enum class BarKind : std::uint8_t { Matmul, Attention, Generated, Eager, Communication, Group, Host, Idle };

struct Bar {
    double start = 0;
    double length = 0;
    int label = 0;  ///< Among the labels.
    int detail = 0; ///< Likewise: its module or line.
    int item = -1;  ///< The account's, or the costliest of those under it. Negative if there is none.
    BarKind kind = BarKind::Group;

    double end() const { return start + length; }
};

struct Lane {
    std::string title;
    std::vector<Bar> bars; ///< In order of their start.
};

/// Live memory from one moment to the next.
struct Stack {
    double start = 0;
    std::vector<std::int64_t> bytes; ///< For each owner.

    std::int64_t total() const;
};

struct Lanes {
    std::vector<Lane> lanes;
    std::vector<std::string> labels{""};
    std::vector<std::string> owners;
    std::vector<Stack> memory;
    double length = 0;
    bool isTime = true;      ///< Or else the axis counts bytes.
    bool isProfiled = false; ///< Or else the bars just follow each other.

    /// A position or a length on the axis, for people.
    std::string format(double amount) const;
};

/// The bars between two positions, with each run of those shorter than `least` merged into one that has no
/// label. Its cost follows the number of bars that it gives, and not of those that there are.
std::vector<Bar> barsToDraw(const Lane& lane, double from, double to, double least);

/// The bar at a position, or within `reach` of it. Null if there is none.
const Bar* barAt(const Lane& lane, double position, double reach);

} // namespace fusebench

// Which elements an affine index of Inductor's scheduler reaches.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

struct AccessFootprint {
    struct Loop {
        std::int64_t stride = 0;
        std::int64_t size = 1;

        bool operator==(const Loop&) const = default;
    };

    std::int64_t offset = 0;
    std::vector<Loop> loops; ///< Those that move it, the outermost first.

    /// Whether it takes its elements in the order in which they lie.
    bool isInOrder() const;
    /// The least distance between two of its elements. 1 if it has a single one.
    std::int64_t finestStride() const;
};

/// From "1536*c0 + c1 + 1024 over {c0: 256, c1: 256}". Nothing unless it is a sum of such terms.
std::optional<AccessFootprint> parseFootprint(const std::string& access);

/// True only if they are proven to share no element.
bool areDisjoint(const AccessFootprint& a, const AccessFootprint& b);

} // namespace fusebench

// Work for a device, as plain data: what a compiler hands to the tuner, and the tuner to a worker.
#pragma once

#include "core/graph/view.h"
#include "core/plan/config.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

/// What code is built for: "cpu", or a CUDA architecture such as "sm_90".
struct Target {
    std::string arch = "cpu";

    bool isCpu() const { return arch == "cpu"; }
    bool operator==(const Target&) const = default;
};

struct Launch {
    int module = 0; ///< A position in Routine::modules.
    std::string entry;
    std::array<int64_t, 3> grid{1, 1, 1};
    int threads = 1;
    std::vector<int> arguments; ///< Buffers: first those of the Workload, then the routine's temporaries.

    bool operator==(const Launch&) const = default;
};

/// Launches in order. A temporary lives from the first launch that names it through the last.
struct Routine {
    std::vector<std::string> modules; ///< Sources until they are built, and binaries afterwards.
    std::vector<int64_t> temporaryBytes;
    std::vector<Launch> launches;

    bool operator==(const Routine&) const = default;
};

/// How to make realistic contents for an input.
struct Recipe {
    enum class Kind : std::uint8_t { Normal, Uniform };

    Kind kind = Kind::Normal;
    /// Uniform values lie in [low, high). Integers are always uniform.
    double low = 0;
    double high = 0;

    bool operator==(const Recipe&) const = default;
};

constexpr auto enumNames(Recipe::Kind) {
    return std::array{"normal", "uniform"};
}

struct Argument {
    enum class Use : std::uint8_t { Read, Written, Mutated };

    std::string name;
    DType dtype = DType::F32;
    int64_t bytes = 0;
    Use use = Use::Read;
    Recipe recipe;
    std::optional<std::string> data; ///< Given contents, in place of the recipe.

    bool operator==(const Argument&) const = default;
};

constexpr auto enumNames(Argument::Use) {
    return std::array{"read", "written", "mutated"};
}

/// The data that candidates run on, and the means to check them. With n arguments, buffer numbers are:
///
///   0 ... n-1   the arguments
///   n           the fault flag: an int that a kernel sets when an index is out of range
///   n+1 ...     a candidate's temporaries
///
/// The reference runs first and changes no argument. For a written or mutated argument i it fills
/// expectedBuffer(i) with the right values and slackBuffer(i) with the error that each may have.
struct Workload {
    std::uint64_t seed = 0;
    std::vector<Argument> arguments;
    std::optional<Routine> reference;

    int faultFlag() const { return count(arguments); }
    int firstTemporary() const { return faultFlag() + 1; }
    int expectedBuffer(int argument) const { return firstTemporary() + 2 * argument; }
    int slackBuffer(int argument) const { return expectedBuffer(argument) + 1; }
    int firstReferenceTemporary() const { return expectedBuffer(count(arguments)); }

    bool operator==(const Workload&) const = default;
};

/// A kernel as the tuner sees it.
struct Tunable {
    std::string name;
    std::string identity;
    Space space;
    Config start;               ///< The heuristic's choice.
    std::vector<Config> others; ///< Further starting points, for --max-autotune.
    Workload workload;
    /// The candidate for a config. Its time covers all its launches.
    std::function<Routine(const Config&)> candidate;
};

} // namespace fusebench

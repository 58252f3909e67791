// Work for a device, as plain data: what a compiler hands to the tuner, and the tuner to a worker.
#pragma once

#include "core/graph/view.h"
#include "core/plan/config.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fusebench {

/// What code is built for: "cpu", or a CUDA architecture such as "sm_90".
struct Target {
    std::string arch = "cpu";
    bool withLines = false; ///< Binaries tell each instruction's line of source.

    bool isCpu() const { return arch == "cpu"; }
    /// From Hopper on, the blocks of a cluster can share a row.
    bool hasClusters() const { return arch.starts_with("sm_") && std::atoi(arch.c_str() + 3) >= 90; }
    bool isHopper() const { return arch == "sm_90" || arch == "sm_90a"; }
    bool operator==(const Target&) const = default;
};

/// A matmul for the device's library: out = alpha * a @ b + beta * c, for each of `batch` matrices.
/// Its launch has the arguments out, a, b and, unless beta is 0, c.
struct Gemm {
    /// In elements. Of a and b, `row` or `column` is 1. So is `column` of c, whose `row` is 0 for a bias.
    struct Strides {
        int64_t batch = 0;
        int64_t row = 0;
        int64_t column = 0;

        bool operator==(const Strides&) const = default;
    };

    DType dtype = DType::F32;
    int64_t batch = 1;
    int64_t m = 1;
    int64_t n = 1;
    int64_t k = 1;
    Strides a;
    Strides b;
    Strides c; ///< The result is contiguous.
    double alpha = 1;
    double beta = 0;
    bool allowsTf32 = false;
    bool widensResult = false; ///< To f32, from a `dtype` of 16 bits.
    int algorithm = 0;         ///< A position in the library's own ranking.

    DType resultType() const { return widensResult ? DType::F32 : dtype; }
    double multiplications() const { return static_cast<double>(batch * m * n) * static_cast<double>(k); }
    bool operator==(const Gemm&) const = default;
};

/// A place in a buffer. The Workload's buffers come first, and then the routine's temporaries.
struct Pointer {
    int buffer = 0;
    int64_t offsetBytes = 0;

    bool operator==(const Pointer&) const = default;
};

/// A number of up to eight bytes, or a null pointer.
struct ScalarBits {
    int64_t bits = 0;

    bool operator==(const ScalarBits&) const = default;
};

/// A tensor for Hopper's tensor memory accelerator, which copies it tile by tile. The innermost dimension
/// comes first.
struct TensorMap {
    Pointer base;
    int elementBytes = 1;
    std::vector<int64_t> sizes;
    std::vector<int64_t> strideBytes; ///< Of all but the innermost, which is dense.
    std::vector<int64_t> tile;
    int swizzleBytes = 0; ///< 0, 32, 64 or 128.

    bool operator==(const TensorMap&) const = default;
};

using LaunchArgument = std::variant<Pointer, ScalarBits, TensorMap>;

/// Null for a scalar.
template <class Argument> auto* pointerIn(Argument& argument) {
    auto* map = std::get_if<TensorMap>(&argument);
    return map != nullptr ? &map->base : std::get_if<Pointer>(&argument);
}

inline std::vector<LaunchArgument> pointersTo(const std::vector<int>& buffers) {
    std::vector<LaunchArgument> pointers(buffers.size());
    std::ranges::transform(buffers, pointers.begin(), [](int buffer) { return Pointer{buffer}; });
    return pointers;
}

struct Launch {
    int module = 0; ///< A position in Routine::modules.
    std::string entry;
    std::array<int64_t, 3> grid{1, 1, 1};
    int threads = 1;
    std::vector<LaunchArgument> arguments;
    int sharedBytes = 0; ///< Dynamic shared memory.
    bool isCooperative = false;
    /// Its blocks share out the work, so the grid is cut down to the GPU's pairs of multiprocessors.
    bool isPersistent = false;
    /// It waits for the launch before it by itself, so it may start while that one ends.
    bool overlapsEarlier = false;
    std::optional<Gemm> gemm; ///< If set, the launch has no module, entry or grid.
    int libraryKernels = 0;   ///< How many kernels the library runs for it. The worker finds that out.

    std::vector<int> buffers() const {
        std::vector<int> named;
        for (const LaunchArgument& argument : arguments) {
            if (const Pointer* pointer = pointerIn(argument)) {
                named.push_back(pointer->buffer);
            }
        }
        return named;
    }
    bool operator==(const Launch&) const = default;
};

/// Asks the user's Python for a Triton kernel. Its launch is known only once it is built.
struct TritonRequest {
    std::string json;

    bool operator==(const TritonRequest&) const = default;
};

/// Our source or a request for Triton's, until it is built; and a binary afterwards.
using Code = std::variant<std::string, TritonRequest>;

inline const std::string& textOf(const Code& code) {
    const auto* request = std::get_if<TritonRequest>(&code);
    return request != nullptr ? request->json : std::get<std::string>(code);
}

/// Launches in order. A temporary lives from the first launch that names it through the last.
struct Routine {
    std::vector<Code> modules;
    std::vector<int64_t> temporaryBytes;
    std::vector<Launch> launches;
    double multiplications = 0; ///< Of its matmuls, whose time does not follow from their bytes.

    const std::string& text(int module = 0) const { return textOf(modules.at(module)); }
    bool operator==(const Routine&) const = default;
};

/// How to make realistic contents for an input.
struct Recipe {
    enum class Kind : std::uint8_t {
        Normal,
        Uniform,
        Distinct, ///< Scattered integers, of which any high - low in a row all differ.
        Zero,
    };

    Kind kind = Kind::Normal;
    /// Uniform values lie in [low, high). Integers are always uniform.
    double low = 0;
    double high = 0;

    bool operator==(const Recipe&) const = default;
};

constexpr auto enumNames(Recipe::Kind) {
    return std::array{"normal", "uniform", "distinct", "zero"};
}

struct Argument {
    enum class Use : std::uint8_t { Read, Written, Mutated };

    std::string name;
    DType dtype = DType::F32;
    int64_t bytes = 0;
    Use use = Use::Read;
    Recipe recipe;
    std::optional<std::string> data; ///< Given contents, in place of the recipe.
    bool isRead = true;     ///< If not, what one sample stored cannot touch the next, and is not undone.
    bool isScratch = false; ///< What it holds afterwards depends on the config, and is not compared.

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
/// A bounded reference runs first and changes no argument. For a written or mutated argument i it fills
/// expectedBuffer(i) with the right values and slackBuffer(i) with the error that each may have.
/// Any other reference is a candidate, whose results the others must match.
struct Workload {
    enum class Check : std::uint8_t { Bounded, Close, Bitwise };

    std::uint64_t seed = 0;
    std::vector<Argument> arguments;
    std::optional<Routine> reference;
    Check check = Check::Bounded;
    /// The device memory for the originals of mutated arguments, and for what checking those takes.
    /// What does not fit is kept in pinned host memory. Without a budget, only the device's room counts.
    std::optional<int64_t> cloneBudgetBytes;
    std::optional<int64_t> checkBudgetBytes;

    int faultFlag() const { return count(arguments); }
    int firstTemporary() const { return faultFlag() + 1; }
    int expectedBuffer(int argument) const { return firstTemporary() + 2 * argument; }
    int slackBuffer(int argument) const { return expectedBuffer(argument) + 1; }
    int firstReferenceTemporary() const { return expectedBuffer(count(arguments)); }

    bool operator==(const Workload&) const = default;
};

constexpr auto enumNames(Workload::Check) {
    return std::array{"bounded", "close", "bitwise"};
}

/// Launches of a kernel with other sizes than it is tuned on.
struct OtherSizes {
    int launches = 0;
    Workload workload;
    std::function<Routine(const Config&)> candidate;
    std::string sizes; ///< See Setup::sizes.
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

    /// The compiler's other default configs.
    std::vector<Config> peers;
    /// The compiler would time the start and its peers, and take the fastest.
    bool isStartOpen = false;
    std::string whyFixed; ///< If set, it is timed and not searched.
    int launches = 1;     ///< With these sizes.
    std::vector<OtherSizes> otherSizes;
    std::string whyZeroIndices; ///< If set, its indices are all 0, and its times may be far too low.
};

} // namespace fusebench

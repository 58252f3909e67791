// A kernel that Inductor generated: a Triton module, from its cache or from within a wrapper, or a
// C++ function. It is read as text.
#pragma once

#include "core/graph/graph.h"
#include "core/plan/config.h"

namespace fusebench {

struct KernelParameter {
    std::string name;
    bool isPointer = false;
    std::optional<DType> dtype; ///< Of what it points to.
    bool isRead = false;
    bool isWritten = false;
};

struct KernelModule {
    std::string name; ///< Empty where the module calls itself just "triton_".
    /// "cpp", "cpp_reduction", "mix_order_reduction", or the decorator's name: "pointwise", "reduction",
    /// "template", ...
    std::string kind;
    std::string source;
    std::string function; ///< From "def" on.
    /// A hash of the function and the dtypes. It survives renumbering, and changes of metadata.
    std::string identity;
    std::vector<KernelParameter> parameters; ///< Without the compile-time constants.
    std::vector<std::string> blockFields;    ///< Its compile-time constants, such as XBLOCK.
    std::string sizeHints;                   ///< As written.
    std::string reductionHint;
    std::optional<Config> fixedConfig; ///< Of a template or foreach kernel.
    bool maxAutotune = false;

    // Of Triton kernels only.
    bool descends = false; ///< It was generated with Inductor's coordinate descent on.
    std::string variant;   ///< See Kernel.
    std::string lookupKey; ///< A hash of its size hints and function, by which a running model knows it.
    /// "*bf16 i32 constexpr". A mix-order reduction adds its split, for which the wrapper sizes its
    /// workspace.
    std::string types;
};

bool isTritonModule(std::string_view text);

/// Throws InputError, with no file, if the text has no kernel.
KernelModule readTritonModule(std::string_view source);
KernelModule readCppKernel(std::string_view source);

/// The names in a piece of code, in order, without those after a dot or within a string.
std::vector<std::string_view> namesIn(std::string_view code);

/// What stands between the bracket at `open` and its partner, or all the rest if it has none.
/// Throws InputError past the limit of nesting, since callers look into each level in turn.
std::string_view bracketed(std::string_view text, size_t open);

} // namespace fusebench

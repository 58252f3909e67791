// Reads output_code.py: the kernels that it defines, and what its call() does, in order. The code
// is followed as text, with the sizes of its own benchmark section. Nothing is executed.
#pragma once

#include "core/formats/inductor/kernel_module.h"
#include "core/support/job.h"

namespace fusebench {

struct WrapperKernel {
    KernelModule module;
    std::string path; ///< Of its module in Inductor's cache.
    /// From its comment: the post-grad nodes that its first launch came from, with their ops where it has
    /// them.
    std::vector<std::pair<std::string, std::string>> fragment;
    std::string originalOps; ///< "aten.mm, aten.relu"
};

/// One allocation, under whatever names it is reused.
struct WrapperStorage {
    std::string name;
    bool isInput = false;
    bool isOutput = false;
    /// A library call's result has its sizes asserted, but never its dtype.
    std::optional<DType> dtype;
    std::optional<Sizes> sizes;
    std::optional<int64_t> elements; ///< Up to the last one that its first view reaches.
    std::optional<int> madeBy;       ///< The library call that allocated it.
    std::optional<int> result;       ///< Which of that call's results it is, if there are several.
};

struct WrapperArgument {
    std::string variable;
    std::optional<int> storage;
    std::optional<int64_t> elements; ///< The distinct ones of its view.
    std::optional<int64_t> number;
    bool isWritten = false; ///< For a library call; a kernel's parameters say it.
    std::optional<double> real;
    std::optional<int64_t> extent; ///< In elements, up to the last one that its view reaches.
    int64_t offset = 0;            ///< In elements, from the storage's start.
    int64_t poolOffsetBytes = 0;   ///< Added to that, in a pool of Inductor's memory planning.
};

struct WrapperCall {
    std::string name; ///< The kernel's, or "aten.mm".
    std::optional<int> kernel;
    std::vector<WrapperArgument> arguments; ///< A kernel's are in the order of its parameters.
    std::string handle;                     ///< Its key in the provenance, or empty.
    int line = 0;
};

struct WrapperReuse {
    std::string from;
    std::string to;
    int storage = 0;
    int nextCall = 0;
};

struct Wrapper {
    std::string aotId; ///< "0_forward", or empty.
    std::vector<std::string> inputs;
    std::vector<WrapperKernel> kernels;
    std::vector<WrapperStorage> storages;
    std::vector<WrapperCall> calls;
    std::vector<WrapperReuse> reuses;
    Bindings sizes;                   ///< The values of symbolic sizes.
    std::vector<std::string> symbols; ///< Those that call() names, such as s77 and u0.
    /// False if it branches or loops, so that `calls` lists what may run, and not what does.
    bool isStraight = true;
};

bool isWrapper(std::string_view text);

/// Equal for the copies of one wrapper in a debug folder, the cache and a trace.
std::string wrapperFingerprint(std::string_view text);
std::string wrapperAotId(std::string_view text);

/// `hints` give symbolic sizes where the file has no benchmark section, and `bound` ones override it. An
/// unknown statement is skipped with a warning. Throws InputError if call() is missing or cut off.
Wrapper readWrapper(std::string_view text, const std::string& file, const Bindings& hints, const Job& job,
                    const Bindings& bound = {});

} // namespace fusebench

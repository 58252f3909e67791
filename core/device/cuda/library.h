// NVIDIA's libraries are loaded when first needed, so the worker starts on a machine without them.
#pragma once

#include <string>

namespace fusebench {

/// That of the first NVRTC that is found. The other libraries are taken from the same.
int cudaMajorVersion();

/// Stays loaded until the process ends.
class CudaLibrary {
public:
    /// Looks in $FUSEBENCH_CUDA_LIBRARIES, in the toolkit that we were built with, in $CUDA_HOME, on the
    /// loader's path, and in
    /// /usr/local/cuda. The driver is looked for on the loader's path only. Throws WorkError.
    explicit CudaLibrary(const std::string& file, bool isDriver = false);

    /// Throws WorkError if the library is too old to have it.
    void* find(const char* symbol) const;

private:
    std::string file_;
    void* handle_ = nullptr;
};

} // namespace fusebench

#define FUSEBENCH_QUOTE(text) #text

/// Declares a member that points to a function of the member `library`. CUDA's headers rename many
/// functions by macro (cuMemAlloc is cuMemAlloc_v2), so the name is expanded before it is quoted.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FUSEBENCH_IMPORT(name)                                                                               \
    decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.find(FUSEBENCH_QUOTE(name)))

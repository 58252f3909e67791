#include "core/device/cuda/library.h"

#include "core/support/error.h"
#include "core/support/files.h"
#include "core/support/text.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <vector>

namespace fusebench {

namespace {

/// "" stands for the loader's path.
std::vector<Path> libraryFolders() {
    std::vector<Path> folders;
    const auto addToolkit = [&](const char* root) {
        for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
            if (root != nullptr && *root != '\0') {
                folders.push_back(Path(root) / folder);
            }
        }
    };
    if (const char* given = std::getenv("FUSEBENCH_CUDA_LIBRARIES"); given != nullptr && *given != '\0') {
        std::ranges::copy(split(given, ':'), std::back_inserter(folders));
    }
    addToolkit(FUSEBENCH_CUDA_ROOT);
    addToolkit(std::getenv("CUDA_HOME"));
    folders.emplace_back();
    addToolkit("/usr/local/cuda");
    return folders;
}

void* open(const Path& file) {
    return ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
}

} // namespace

int cudaMajorVersion() {
    static const int found = [] {
        for (const Path& folder : libraryFolders()) {
            for (const int major : {13, 12}) {
                if (open(folder / fmt::format("libnvrtc.so.{}", major)) != nullptr) {
                    return major;
                }
            }
        }
        return 13;
    }();
    return found;
}

CudaLibrary::CudaLibrary(const std::string& file, bool isDriver) : file_(file) {
    for (const Path& folder : isDriver ? std::vector<Path>(1) : libraryFolders()) {
        handle_ = open(folder / file);
        if (handle_ != nullptr) {
            return;
        }
    }
    throw WorkError(isDriver ? fmt::format("no NVIDIA driver is installed ({} is missing)", file)
                             : fmt::format("{} is missing; install Fusebench beside PyTorch, or set "
                                           "CUDA_HOME to a CUDA 12 or 13 toolkit",
                                           file));
}

void* CudaLibrary::find(const char* symbol) const {
    void* address = ::dlsym(handle_, symbol);
    if (address == nullptr) {
        throw WorkError(
            fmt::format("{} has no {}; CUDA 12.4 or later is needed, and 12.6 for counters", file_, symbol));
    }
    return address;
}

} // namespace fusebench

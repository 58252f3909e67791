#include "core/device/cuda/library.h"

#include "core/support/error.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <vector>

namespace fusebench {

CudaLibrary::CudaLibrary(const std::string& file, bool isDriver) : file_(file) {
    const char* home = std::getenv("CUDA_HOME");
    std::vector<std::string> paths{file};
    for (const char* root : {"/usr/local/cuda", home, FUSEBENCH_CUDA_ROOT}) {
        for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) {
            if (!isDriver && root != nullptr) {
                const bool isLastResort = std::string_view(root) == "/usr/local/cuda";
                paths.insert(isLastResort ? paths.end() : paths.begin(),
                             fmt::format("{}/{}/{}", root, folder, file));
            }
        }
    }
    for (const std::string& path : paths) {
        handle_ = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        if (handle_ != nullptr) {
            return;
        }
    }
    throw WorkError(isDriver ? fmt::format("no NVIDIA driver is installed ({} is missing)", file)
                             : fmt::format("{} is missing; set CUDA_HOME to a CUDA 13 toolkit", file));
}

void* CudaLibrary::find(const char* symbol) const {
    void* address = ::dlsym(handle_, symbol);
    if (address == nullptr) {
        throw WorkError(fmt::format("{} has no {}; CUDA 13 or later is needed", file_, symbol));
    }
    return address;
}

} // namespace fusebench

// The host as a device: kernels are shared libraries, and run on the worker's own thread.
#include "core/device/backends.h"
#include "core/support/descriptor.h"
#include "core/support/text.h"

#include <chrono>
#include <cstring>
#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

namespace fusebench {
namespace {

class CpuModule : public Module {
public:
    explicit CpuModule(const std::string& binary) : file_(::memfd_create("kernel", MFD_CLOEXEC)) {
        if (!file_.isOpen() || !writeAll(file_.get(), binary)) {
            throw DeviceError(TrialStatus::LaunchError,
                              "cannot hold a kernel in memory: " + lastSystemError());
        }
        // The loader knows a library by its path, so the descriptor stays open to keep the path unique.
        library_.reset(::dlopen(fmt::format("/proc/self/fd/{}", file_.get()).c_str(), RTLD_NOW | RTLD_LOCAL));
        if (!library_) {
            throw DeviceError(TrialStatus::LaunchError, ::dlerror());
        }
    }

    void launch(const Launch& launch, std::vector<void*> pointers) override {
        void*& entry = entries_[launch.entry];
        entry = entry != nullptr ? entry : ::dlsym(library_.get(), (launch.entry + "_entry").c_str());
        if (entry == nullptr) {
            throw DeviceError(TrialStatus::LaunchError, "the module has no kernel " + launch.entry);
        }
        reinterpret_cast<void (*)(void**)>(entry)(pointers.data());
    }

    std::optional<double> occupancy(const Launch& /*launch*/) override { return std::nullopt; }

private:
    struct Closer {
        void operator()(void* library) const { ::dlclose(library); }
    };

    Descriptor file_;
    std::unique_ptr<void, Closer> library_;
    std::map<std::string, void*> entries_;
};

class ClockTimer : public Timer {
public:
    std::string name() const override { return "clock"; }

    std::vector<double> time(int samples, const std::function<void(int)>& prepare,
                             const std::function<const std::vector<Launch>&(int)>& issue) override {
        std::vector<double> times;
        for (int sample = 0; sample < samples; ++sample) {
            prepare(sample);
            const auto start = std::chrono::steady_clock::now();
            issue(sample);
            times.push_back(static_cast<double>(
                                std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count()) /
                            1000);
        }
        return times;
    }
};

class CpuDevice : public Device {
public:
    Target target() const override { return {}; }
    Timer& timer() override { return timer_; }
    std::unique_ptr<Module> load(const std::string& binary) override {
        return std::make_unique<CpuModule>(binary);
    }

    Module& matmulLibrary() override { return *matmul_; }

    Memory allocate(int64_t bytes) override {
        constexpr int64_t alignment = 256;
        void* memory = bytes > freeBytes()
                           ? nullptr
                           : std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
        if (memory == nullptr) {
            throw DeviceError(TrialStatus::OutOfMemory,
                              fmt::format("the host has no room for {} beside the {} in use",
                                          formatBytes(bytes), formatBytes(*allocated_)));
        }
        *allocated_ += bytes;
        return {memory, [allocated = allocated_, bytes](void* block) {
                    *allocated -= bytes;
                    std::free(block);
                }};
    }

    Memory allocateOnHost(int64_t /*bytes*/) override { return nullptr; }

    /// Linux promises more than it has, and then kills a process of its choice.
    int64_t freeBytes() override {
        return ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) / 10 * 8 - *allocated_;
    }

    int64_t allocatedBytes() const override { return *allocated_; }

    void fill(void* to, unsigned char byte, int64_t bytes) override { std::memset(to, byte, bytes); }
    void copy(void* to, const void* from, int64_t bytes) override { std::memcpy(to, from, bytes); }
    void upload(void* to, std::string_view bytes) override {
        bytes.copy(static_cast<char*>(to), bytes.size());
    }
    std::string download(const void* from, int64_t bytes) override {
        return {static_cast<const char*>(from), static_cast<size_t>(bytes)};
    }
    int64_t cacheBytes() const override {
        return std::max<int64_t>(::sysconf(_SC_LEVEL2_CACHE_SIZE), 1 << 20);
    }

private:
    ClockTimer timer_;
    std::unique_ptr<Module> matmul_ = makeCpuMatmul();
    std::shared_ptr<int64_t> allocated_ = std::make_shared<int64_t>(0);
};

} // namespace

std::unique_ptr<Device> openCpu() {
    return std::make_unique<CpuDevice>();
}

} // namespace fusebench

// A CUDA GPU as a device.
#include "core/device/backends.h"
#include "core/device/cuda/cublas.h"
#include "core/device/cuda/driver.h"
#include "core/device/cuda/nvrtc_compiler.h"
#include "core/device/cuda/pc_sampler.h"
#include "core/device/cuda/range_profiler.h"
#include "core/device/cuda/timers.h"
#include "core/support/text.h"

#include <bit>
#include <fmt/core.h>
#include <list>

namespace fusebench {
namespace {

CUdeviceptr address(const void* pointer) {
    return std::bit_cast<CUdeviceptr>(pointer);
}

Target targetOf(CUdevice device) {
    return {fmt::format("sm_{}{}", deviceAttribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                        deviceAttribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))};
}

DeviceInfo describe(int ordinal, const std::string& toolchain) {
    CUdevice device = 0;
    std::array<char, 256> model{};
    CUuuid uuid{};
    size_t memory = 0;
    checkCuda(driver().cuDeviceGet(&device, ordinal), "finding a GPU");
    checkCuda(driver().cuDeviceGetName(model.data(), count(model) - 1, device), "asking about the GPU");
    checkCuda(driver().cuDeviceGetUuid(&uuid, device), "asking about the GPU");
    checkCuda(driver().cuDeviceTotalMem(&memory, device), "asking about the GPU");
    std::string id = std::string_view(model.data()).find(" MIG ") != std::string_view::npos ? "MIG" : "GPU";
    for (int i = 0; i < 16; ++i) {
        id += fmt::format("{}{:02x}", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                          static_cast<unsigned char>(uuid.bytes[i]));
    }
    return {fmt::format("cuda:{}", ordinal), id, model.data(), targetOf(device), toolchain,
            static_cast<int64_t>(memory)};
}

CUtensorMap encodeMap(const TensorMap& map, void* base) {
    static const std::map<int, CUtensorMapDataType> types{{1, CU_TENSOR_MAP_DATA_TYPE_UINT8},
                                                          {2, CU_TENSOR_MAP_DATA_TYPE_UINT16},
                                                          {4, CU_TENSOR_MAP_DATA_TYPE_UINT32},
                                                          {8, CU_TENSOR_MAP_DATA_TYPE_UINT64}};
    static const std::map<int, CUtensorMapSwizzle> swizzles{{0, CU_TENSOR_MAP_SWIZZLE_NONE},
                                                            {32, CU_TENSOR_MAP_SWIZZLE_32B},
                                                            {64, CU_TENSOR_MAP_SWIZZLE_64B},
                                                            {128, CU_TENSOR_MAP_SWIZZLE_128B}};
    const std::vector<cuuint64_t> sizes(map.sizes.begin(), map.sizes.end());
    const std::vector<cuuint32_t> tile(map.tile.begin(), map.tile.end());
    const std::vector<cuuint32_t> everyElement(sizes.size(), 1);
    std::vector<cuuint64_t> strides(map.strideBytes.begin(), map.strideBytes.end());
    strides.resize(sizes.size()); // Never null.
    CUtensorMap encoded{};
    checkCuda(driver().cuTensorMapEncodeTiled(&encoded, types.at(map.elementBytes), count(sizes), base,
                                              sizes.data(), strides.data(), tile.data(), everyElement.data(),
                                              CU_TENSOR_MAP_INTERLEAVE_NONE, swizzles.at(map.swizzleBytes),
                                              CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                              CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
              "describing a tensor");
    return encoded;
}

class GpuModule : public Module {
public:
    GpuModule(CUdevice device, const std::string& binary) : device_(device) {
        checkCuda(driver().cuModuleLoadData(&module_, binary.data()), "loading a kernel");
    }
    ~GpuModule() override {
        driver().cuStreamSynchronize(nullptr);
        driver().cuModuleUnload(module_);
    }
    GpuModule(const GpuModule&) = delete;
    GpuModule& operator=(const GpuModule&) = delete;

    void launch(const Launch& launch, std::vector<void*> pointers) override {
        std::vector<void*> parameters(pointers.size());
        std::list<CUtensorMap> maps;
        for (size_t i = 0; i < pointers.size(); ++i) {
            parameters[i] = static_cast<void*>(&pointers[i]);
            if (const auto* map = std::get_if<TensorMap>(&launch.arguments.at(i))) {
                parameters[i] = &maps.emplace_back(encodeMap(*map, pointers[i]));
            }
        }
        if (*std::max_element(launch.grid.begin(), launch.grid.end()) > std::numeric_limits<int>::max()) {
            throw DeviceError(TrialStatus::LaunchError, "the grid has too many blocks");
        }
        const auto unsignedOf = [](int64_t value) { return static_cast<unsigned>(value); };
        CUlaunchAttribute cooperative{.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}};
        const int64_t blocksAcross =
            launch.isPersistent
                ? std::min<int64_t>(launch.grid[0],
                                    deviceAttribute(device_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) / 2 *
                                        2)
                : launch.grid[0];
        const CUlaunchConfig config{unsignedOf(blocksAcross),
                                    unsignedOf(launch.grid[1]),
                                    unsignedOf(launch.grid[2]),
                                    unsignedOf(launch.threads),
                                    1,
                                    1,
                                    unsignedOf(launch.sharedBytes),
                                    nullptr,
                                    &cooperative,
                                    launch.isCooperative ? 1U : 0U};
        checkCuda(driver().cuLaunchKernelEx(&config, function(launch), parameters.data(), nullptr),
                  "launching a kernel");
    }

    std::optional<double> occupancy(const Launch& launch) override {
        int blocks = 0;
        checkCuda(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function(launch),
                                                                       launch.threads, launch.sharedBytes),
                  "finding the occupancy");
        return 1.0 * blocks * launch.threads /
               deviceAttribute(device_, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    }

private:
    CUfunction function(const Launch& launch) {
        constexpr int sharedBytesUnasked = 48 << 10;
        CUfunction& found = functions_[launch.entry];
        if (found == nullptr) {
            checkCuda(driver().cuModuleGetFunction(&found, module_, launch.entry.c_str()),
                      "finding a kernel");
            if (launch.sharedBytes > sharedBytesUnasked) {
                checkCuda(driver().cuFuncSetAttribute(found, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                      launch.sharedBytes),
                          ("asking for " + formatBytes(launch.sharedBytes) + " of shared memory").c_str());
            }
        }
        return found;
    }

    CUdevice device_;
    CUmodule module_ = nullptr;
    std::map<std::string, CUfunction> functions_;
};

class GpuDevice : public Device {
public:
    GpuDevice() {
        CUcontext context = nullptr;
        checkCuda(driver().cuInit(0), "starting CUDA");
        checkCuda(driver().cuDeviceGet(&device_, 0), "finding the GPU");
        checkCuda(driver().cuDevicePrimaryCtxRetain(&context, device_), "opening the GPU");
        checkCuda(driver().cuCtxSetCurrent(context), "opening the GPU");
        target_ = targetOf(device_);
        timer_ = makeGpuTimer();
    }

    Target target() const override { return target_; }
    Timer& timer() override { return *timer_; }
    std::unique_ptr<Module> load(const std::string& binary) override {
        return std::make_unique<GpuModule>(device_, binary);
    }

    Module& matmulLibrary() override { return *(matmul_ ? matmul_ : matmul_ = makeCublasLt(*this)); }

    /// In whole words, since an atomic on the last narrow element reaches the rest of its word.
    Memory allocate(int64_t bytes) override {
        CUdeviceptr pointer = 0;
        checkCuda(driver().cuMemAlloc(&pointer, std::max<int64_t>(ceilDivide(bytes, 4), 1) * 4),
                  ("allocating " + formatBytes(bytes)).c_str());
        *allocated_ += bytes;
        return {std::bit_cast<void*>(pointer), [allocated = allocated_, bytes](void* block) {
                    *allocated -= bytes;
                    driver().cuStreamSynchronize(nullptr);
                    driver().cuMemFree(address(block));
                }};
    }

    /// Pinning takes about a second for each few GB, so idle blocks are kept while they are large enough.
    Memory allocateOnHost(int64_t bytes) override {
        const auto isIdle = [](const auto& block) { return block.second.use_count() == 1; };
        const auto found = std::find_if(pinned_.lower_bound(bytes), pinned_.end(), isIdle);
        if (found != pinned_.end()) {
            return found->second;
        }
        synchronize();
        std::erase_if(pinned_, isIdle);
        void* block = nullptr;
        checkCuda(driver().cuMemAllocHost(&block, std::max<int64_t>(bytes, 1)),
                  ("pinning " + formatBytes(bytes) + " of host memory").c_str());
        return pinned_.emplace(bytes, Memory(block, driver().cuMemFreeHost))->second;
    }

    int64_t freeBytes() override {
        size_t free = 0;
        size_t total = 0;
        checkCuda(driver().cuMemGetInfo(&free, &total), "asking about the GPU's memory");
        return static_cast<int64_t>(free);
    }

    int64_t allocatedBytes() const override { return *allocated_; }

    void fill(void* to, unsigned char byte, int64_t bytes) override {
        checkCuda(driver().cuMemsetD8Async(address(to), byte, bytes, nullptr), "filling memory");
    }

    void copy(void* to, const void* from, int64_t bytes) override {
        checkCuda(driver().cuMemcpyAsync(address(to), address(from), bytes, nullptr), "copying memory");
    }

    void upload(void* to, std::string_view bytes) override {
        checkCuda(driver().cuMemcpyHtoD(address(to), bytes.data(), bytes.size()), "copying to the GPU");
    }

    std::string download(const void* from, int64_t bytes) override {
        synchronize();
        std::string result(bytes, '\0');
        checkCuda(driver().cuMemcpyDtoH(result.data(), address(from), bytes), "copying from the GPU");
        return result;
    }

    int64_t cacheBytes() const override {
        return deviceAttribute(device_, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    }

    Counters readCounters(const std::function<void()>& prepare,
                          const std::function<void()>& launch) override {
        return readGpuCounters(prepare, launch);
    }

    std::vector<StallSamples> sampleStalls(const std::function<void()>& loadAndLaunch) override {
        return sampleGpuStalls(loadAndLaunch);
    }

private:
    CUdevice device_ = 0;
    Target target_;
    std::unique_ptr<Timer> timer_;
    std::shared_ptr<int64_t> allocated_ = std::make_shared<int64_t>(0);
    std::multimap<int64_t, Memory> pinned_; ///< By size.
    std::unique_ptr<Module> matmul_;
};

} // namespace

std::vector<DeviceInfo> listGpus() {
    int version = 0;
    int total = 0;
    checkCuda(driver().cuInit(0), "starting CUDA");
    checkCuda(driver().cuDriverGetVersion(&version), "asking about the driver");
    if (version < 1000 * cudaMajorVersion()) {
        throw WorkError(fmt::format("the NVIDIA driver supports CUDA {}.{}, and {} needs a later one",
                                    version / 1000, version % 1000 / 10, nvrtcName()));
    }
    checkCuda(driver().cuDeviceGetCount(&total), "counting GPUs");
    std::vector<DeviceInfo> devices(total);
    for (int ordinal = 0; ordinal < total; ++ordinal) {
        devices[ordinal] = describe(
            ordinal, fmt::format("{}, driver {}.{}", nvrtcName(), version / 1000, version % 1000 / 10));
    }
    return devices;
}

std::unique_ptr<Device> openGpu(const std::string& uuid) {
    ::setenv("CUDA_VISIBLE_DEVICES", uuid.c_str(), 1);
    return std::make_unique<GpuDevice>();
}

} // namespace fusebench

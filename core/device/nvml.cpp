#include "core/device/nvml.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <chrono>
#include <dlfcn.h>
#include <fmt/core.h>
#include <set>
#include <unistd.h>

namespace fusebench {
namespace {

// Not every toolkit has nvml.h. These are the layouts of its nvmlMemory_t, nvmlUtilization_t,
// nvmlProcessInfo_t and nvmlProcessUtilizationSample_t, which are fixed for the names that are called.
struct MemoryFigures {
    unsigned long long total, free, used;
};
struct Utilization {
    unsigned gpuPercent, memoryPercent;
};
struct ProcessInfo {
    unsigned id;
    unsigned long long usedBytes;
    unsigned gpuInstance, computeInstance;
};
struct ProcessSample {
    unsigned id;
    unsigned long long timeUs;
    unsigned smPercent, memoryPercent, encoderPercent, decoderPercent;
};

constexpr int success = 0, notSupported = 3, notFound = 6;
constexpr unsigned long long powerCapReason = 0x04;

template <class... Arguments> int statusOf(const char* name, Arguments... arguments) {
    static void* const library = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
    return function != nullptr ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                               : notSupported;
}

/// Whether it succeeded.
template <class... Arguments> bool call(const char* name, Arguments... arguments) {
    return statusOf(name, arguments...) == success;
}

bool start() {
    static const bool isStarted = call("nvmlInit_v2");
    return isStarted;
}

/// Null if NVML does not know the GPU, which it then refuses in every call.
void* handleOf(const std::string& uuid) {
    static std::map<std::string, void*> handles;
    void*& device = handles[uuid];
    if (device == nullptr && !(start() && call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device))) {
        device = nullptr;
    }
    return device;
}

std::vector<ProcessInfo> processesOn(void* device) {
    std::vector<ProcessInfo> processes(256);
    auto found = static_cast<unsigned>(processes.size());
    const bool isListed = device != nullptr &&
                          call("nvmlDeviceGetComputeRunningProcesses_v3", device, &found, processes.data());
    processes.resize(isListed ? std::min<size_t>(found, processes.size()) : 0);
    return processes;
}

unsigned long long throttlingReasons(void* device) {
    unsigned long long reasons = 0;
    return device != nullptr && call("nvmlDeviceGetCurrentClocksEventReasons", device, &reasons) ? reasons
                                                                                                 : 0;
}

std::string describe(const ProcessInfo& process) {
    std::array<char, 256> path{};
    call("nvmlSystemGetProcessName", process.id, path.data(), static_cast<unsigned>(path.size() - 1));
    const std::string_view name = split(path.data(), '/').back();
    const auto bytes = static_cast<int64_t>(process.usedBytes); // -1 if it is unknown.
    return fmt::format("{} ({}{})", name.empty() ? "process" : singleLine(toValidUtf8(name)), process.id,
                       bytes >= 0 ? ", " + formatBytes(bytes) : "");
}

std::string describeThrottling(unsigned long long reasons) {
    std::vector<std::string> causes;
    for (const auto& [bits, cause] :
         {std::pair(0x04U, "its power cap"), {0x60U, "heat"}, {0x80U, "its power supply"}}) {
        causes.insert(causes.end(), (reasons & bits) != 0 ? 1 : 0, cause);
    }
    return causes.empty() && (reasons & 0x08U) != 0 ? "its hardware" : join(causes, " and ");
}

} // namespace

GpuState stateOfGpu(const std::string& uuid) {
    void* device = handleOf(uuid);
    GpuState state;
    if (MemoryFigures memory{}; device != nullptr && call("nvmlDeviceGetMemoryInfo", device, &memory)) {
        state.usedBytes = static_cast<int64_t>(memory.used);
    }
    if (Utilization use{}; device != nullptr && call("nvmlDeviceGetUtilizationRates", device, &use)) {
        state.load = use.gpuPercent / 100.0;
    }
    for (const ProcessInfo& process : processesOn(device)) {
        state.processes.push_back(describe(process));
    }
    state.throttling = describeThrottling(throttlingReasons(device));
    return state;
}

bool isGpuPresent() {
    if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
        visible != nullptr && (*visible == '\0' || *visible == '-')) {
        return false;
    }
    if (unsigned total = 0; start() && call("nvmlDeviceGetCount_v2", &total)) {
        return total > 0;
    }
    // NVML does not start if its version is not the kernel module's, as after an upgrade.
    void* driver = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    void* init = driver != nullptr ? ::dlsym(driver, "cuInit") : nullptr;
    constexpr int stubLibrary = 34, noDevice = 100;
    const int status = init != nullptr ? reinterpret_cast<int (*)(unsigned)>(init)(0) : stubLibrary;
    return status == stubLibrary ? ::access("/dev/nvidiactl", F_OK) == 0 : status != noDevice;
}

DisturbanceWatch::DisturbanceWatch(std::string uuid) : uuid_(std::move(uuid)) {
    for (const ProcessInfo& process : processesOn(handleOf(uuid_))) {
        earlierProcesses_.push_back(process.id);
    }
    wasBusy_ = !earlierProcesses_.empty() && stateOfGpu(uuid_).load > 0;
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    seenUntilUs_ = std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

int DisturbanceWatch::busyStrangers() {
    void* device = handleOf(uuid_);
    const auto processes = processesOn(device);
    for (const ProcessInfo& process : processes) {
        const bool isNew = !ownId_ && !contains(earlierProcesses_, process.id);
        ownId_ = isNew || process.id == static_cast<unsigned>(::getpid()) ? process.id : ownId_;
    }
    if (processes.size() < 2) {
        return 0;
    }
    std::vector<ProcessSample> samples(1024);
    auto found = static_cast<unsigned>(samples.size());
    const int status =
        statusOf("nvmlDeviceGetProcessUtilization", device, samples.data(), &found, seenUntilUs_);
    if (status != success) {
        // Some cards, and all MIG instances, do not tell who is busy.
        return status != notFound && wasBusy_ ? count(processes) - 1 : 0;
    }
    std::set<unsigned> busy;
    for (const ProcessSample& sample : std::span(samples).first(std::min<size_t>(found, samples.size()))) {
        seenUntilUs_ = std::max(seenUntilUs_, sample.timeUs);
        const bool isListed = std::ranges::count(processes, sample.id, &ProcessInfo::id) > 0;
        if (sample.smPercent > 0 && sample.id != ownId_ && isListed) {
            busy.insert(sample.id);
        }
    }
    return count(busy);
}

std::string DisturbanceWatch::disturbance() {
    std::vector<std::string> causes;
    if (const int strangers = busyStrangers(); strangers > 0) {
        causes.push_back("shared with " + counted(strangers, "other program"));
    }
    if (const std::string cause = describeThrottling(throttlingReasons(handleOf(uuid_)) & ~powerCapReason);
        !cause.empty()) {
        causes.push_back("throttled by " + cause);
    }
    return join(causes, " and ");
}

} // namespace fusebench

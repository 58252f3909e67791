#include "core/device/nvml.h"

#include "core/support/text.h"

#include <dlfcn.h>
#include <fmt/core.h>

namespace fusebench {
namespace {

// Not every toolkit has nvml.h. These are the layouts of its nvmlMemory_t, nvmlUtilization_t and
// nvmlProcessInfo_t, which are fixed for the names that are called.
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

/// Whether it succeeded.
template <class... Arguments> bool call(const char* name, Arguments... arguments) {
    static void* const library = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    void* function = library != nullptr ? ::dlsym(library, name) : nullptr;
    return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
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

GpuState stateOfGpu(const std::string& uuid, bool isBrief) {
    static const bool isStarted = call("nvmlInit_v2");
    static std::map<std::string, void*> handles;
    void*& device = handles[uuid];
    GpuState state;
    if (!isStarted || (device == nullptr && !call("nvmlDeviceGetHandleByUUID", uuid.c_str(), &device))) {
        return state;
    }
    if (MemoryFigures memory{}; !isBrief && call("nvmlDeviceGetMemoryInfo", device, &memory)) {
        state.usedBytes = static_cast<int64_t>(memory.used);
    }
    if (Utilization use{}; !isBrief && call("nvmlDeviceGetUtilizationRates", device, &use)) {
        state.load = use.gpuPercent / 100.0;
    }
    std::vector<ProcessInfo> processes(256);
    auto found = static_cast<unsigned>(processes.size());
    processes.resize(call("nvmlDeviceGetComputeRunningProcesses_v3", device, &found, processes.data())
                         ? std::min<size_t>(found, processes.size())
                         : 0);
    for (const ProcessInfo& process : processes) {
        state.processes.push_back(isBrief ? "" : describe(process));
    }
    if (unsigned long long reasons = 0; call("nvmlDeviceGetCurrentClocksEventReasons", device, &reasons)) {
        state.throttling = describeThrottling(reasons);
    }
    return state;
}

} // namespace fusebench

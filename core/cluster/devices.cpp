#include "core/cluster/devices.h"

#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

bool isUuid(std::string_view name) {
    return name.starts_with("GPU-") || name.starts_with("MIG-");
}

bool namesGpu(std::string_view name) {
    return name == "cuda" || isUuid(name) ||
           (name.starts_with("cuda:") && parseInteger(name.substr(5)).value_or(-1) >= 0);
}

const DeviceInfo& findDevice(const std::string& name, const ListReply& present) {
    if (name == "auto" && present.hasUnusableGpu) {
        throw InputError(
            fmt::format("there is a GPU, but it cannot be used: {}. To work on the cpu, give --device cpu",
                        present.whyNoGpu));
    }
    std::vector<const DeviceInfo*> found;
    std::vector<std::string> gpus;
    for (const DeviceInfo& device : present.devices) {
        if (name == "auto" || device.name == (name == "cuda" ? "cuda:0" : name) ||
            (isUuid(name) && device.uuid.starts_with(name))) {
            found.push_back(&device);
        }
        if (!device.target.isCpu()) {
            gpus.push_back(device.name);
        }
    }
    if (found.size() > 1 && name != "auto") {
        throw InputError(fmt::format("{} is the start of several GPUs' UUIDs", name));
    }
    if (!found.empty()) {
        return *found.front();
    }
    if (name == "cpu" || name == "auto") {
        throw InputError("the cpu device needs a C++ compiler: " + present.whyNoCpu);
    }
    checkDeviceName(name);
    throw InputError(gpus.empty()
                         ? fmt::format("there is no GPU for {}: {}", name,
                                       present.whyNoGpu.empty() ? "CUDA finds none" : present.whyNoGpu)
                         : fmt::format("there is no GPU {}; there are: {}", name, join(gpus, ", ")));
}

} // namespace

void checkDeviceName(const std::string& name) {
    if (name != "cpu" && name != "auto" && !namesGpu(name)) {
        throw InputError(
            fmt::format("'{}' is not a device; give cpu, cuda:N, a GPU's UUID or ssh://HOST/cuda:N", name));
    }
}

std::vector<DeviceInfo> findDevices(const std::vector<std::string>& names, const ListReply& present) {
    std::vector<DeviceInfo> devices;
    for (const std::string& name : names.empty() ? std::vector<std::string>{"auto"} : names) {
        const DeviceInfo& device = findDevice(name, present);
        if (std::none_of(devices.begin(), devices.end(),
                         [&](const DeviceInfo& other) { return other.uuid == device.uuid; })) {
            devices.push_back(device);
        }
    }
    return devices;
}

std::vector<DeviceInfo> findDevices(const std::vector<std::string>& names) {
    const bool withGpus =
        names.empty() || std::any_of(names.begin(), names.end(), [](const std::string& name) {
            return name == "auto" || namesGpu(name);
        });
    return findDevices(names, listDevices(withGpus));
}

} // namespace fusebench

// From the names that users give to devices.
#pragma once

#include "core/tuning/worker.h"

namespace fusebench {

/// A name is "cpu", "cuda:N", "cuda" for the first GPU, a GPU's UUID or a unique start of one, or
/// "auto" for the first GPU if there is one and the CPU otherwise. No name means "auto".
/// Throws InputError for one that is unknown or absent.
std::vector<DeviceInfo> findDevices(const std::vector<std::string>& names);

/// Throws InputError unless it has one of those forms.
void checkDeviceName(const std::string& name);

/// As the first, among the devices of a list.
std::vector<DeviceInfo> findDevices(const std::vector<std::string>& names, const ListReply& present);

} // namespace fusebench

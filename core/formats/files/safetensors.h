// The safetensors format: an 8-byte length, a JSON header, then the tensors' bytes.
#pragma once

#include "core/graph/view.h"

#include <map>
#include <string>
#include <string_view>

namespace fusebench {

using NamedTensors = std::map<std::string, HostTensor>;

/// Throws InputError naming `file`.
NamedTensors readSafetensors(std::string_view bytes, const std::string& file);

std::string writeSafetensors(const NamedTensors& tensors);

} // namespace fusebench

// What launchers and PyTorch's logging put before each line of a process with a rank.
#pragma once

#include <optional>
#include <string_view>

namespace fusebench {

/// Removes "[rank3]:" and torchrun's "[default3]:" from the start of a line, and returns the rank.
/// Where there are both, PyTorch's counts, since torchrun's is only the rank within one machine.
std::optional<int> takeRankPrefix(std::string_view& line);

} // namespace fusebench

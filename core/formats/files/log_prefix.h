// What launchers and PyTorch's logging put before each line of a process with a rank.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace fusebench {

/// Removes "[rank3]:" and torchrun's "[default3]:" from the start of a line, and returns the rank.
/// Where there are both, PyTorch's counts, since torchrun's is only the rank within one machine.
std::optional<int> takeRankPrefix(std::string_view& line);

/// Where a marker such as "[__fusion]" starts, if the line is one of that log and not, say, of a script that
/// looks for it.
size_t findLogMarker(std::string_view line, std::string_view marker);

struct LogOrigin {
    std::optional<int> rank;
    std::string compileId; ///< "0/1", without the attempt. May be empty.
};

/// From what stands before the marker.
LogOrigin originOf(std::string_view prefix);

} // namespace fusebench

// The versions and settings under which PyTorch compiled.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace fusebench {

/// From "torch" or a name such as "inductor.triton.cudagraphs" to its value, as Python prints it. It holds
/// switches, numbers and plain words, and never a path or another text of the user's.
using NamedSettings = std::map<std::string, std::string>;

/// From the header of a trace's compilation_metrics, which has every setting.
NamedSettings settingsInMetrics(std::string_view header);

/// From fx_graph_runnable.py, which has only those that were changed.
NamedSettings settingsInRunnable(std::string_view text);

} // namespace fusebench

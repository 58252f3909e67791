#include "core/formats/inductor/output_code_log.h"

#include "core/support/text.h"

namespace fusebench {

void OutputCodeLog::add(std::string_view line) {
    const size_t at = findLogMarker(line, marker);
    if (at == std::string_view::npos) {
        return;
    }
    const LogOrigin origin = originOf(line.substr(0, at));
    const std::string_view message = line.substr(std::min(at + marker.size() + 1, line.size()));
    if (trim(message) == "Output code:") {
        open_[origin.rank] = wrappers_.size();
        wrappers_.push_back({origin});
    } else if (message.starts_with("Output code written to:")) {
        open_.erase(origin.rank);
    } else if (const auto open = open_.find(origin.rank); open != open_.end()) {
        wrappers_[open->second].text.append(message).push_back('\n');
    }
}

} // namespace fusebench

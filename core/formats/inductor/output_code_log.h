// What TORCH_LOGS=output_code prints: each wrapper, line by line, among whatever else the program wrote.
#pragma once

#include "core/formats/files/log_prefix.h"

#include <map>
#include <vector>

namespace fusebench {

struct LoggedWrapper {
    LogOrigin origin;
    std::string text; ///< As in output_code.py.
};

class OutputCodeLog {
public:
    static constexpr std::string_view marker = "[__output_code]";

    /// Takes any line of the file.
    void add(std::string_view line);
    /// In the order in which they start.
    std::vector<LoggedWrapper> take() { return std::move(wrappers_); }

private:
    std::vector<LoggedWrapper> wrappers_;
    std::map<std::optional<int>, size_t> open_; ///< The one that each rank is printing.
};

} // namespace fusebench

#include "core/support/error.h"

#include <fmt/core.h>

namespace fusebench {

InputError::InputError(const std::string& message) : std::runtime_error(message) {}

InputError::InputError(const std::string& file, int line, const std::string& message)
    : std::runtime_error(line > 0 ? fmt::format("{}:{}: {}", file, line, message)
                                  : fmt::format("{}: {}", file, message)) {}

InternalError::InternalError(std::string_view message, std::source_location where)
    : std::logic_error(
          fmt::format("bug in Fusebench: {} ({}:{})", message, where.file_name(), where.line())) {}

} // namespace fusebench

#pragma once

#include <string_view>

namespace fusebench {

/// A file of resources/ that the build embeds, by its path there, such as "sql/schema_1.sql".
/// Defined in a file that resources/cmake/embed.cmake writes.
std::string_view resource(std::string_view path);

} // namespace fusebench

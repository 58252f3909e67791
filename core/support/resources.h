// The files of resources/ that the build embeds.
#pragma once

#include <map>
#include <string_view>

namespace fusebench {

/// By their paths there, such as "sql/schema_1.sql". resources/cmake/embed.cmake writes its definition.
const std::map<std::string_view, std::string_view>& resources();

inline std::string_view resource(std::string_view path) {
    return resources().at(path);
}

} // namespace fusebench

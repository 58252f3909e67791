// Users' text inside HTML and SVG, where it must stay text.
#pragma once

#include "core/support/table.h"

namespace fusebench {

/// Safe between tags and within quotes. Characters that XML forbids become spaces.
std::string escapeMarkup(std::string_view text);

/// Those of the columns that have a value, in readable units. A column of shares gets bars.
std::string writeHtmlTable(const Table& table, const std::vector<std::string>& columns, size_t mostRows);

} // namespace fusebench

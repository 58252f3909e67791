#pragma once

#include "core/support/table.h"

namespace fusebench {

/// RFC 4180, in UTF-8, with a header row. Text that a spreadsheet would run as a formula gets a
/// leading apostrophe; numbers, negative ones too, are left alone.
std::string writeCsv(const Table& table);
std::string writeCsvLine(const std::vector<Cell>& cells, char separator = ',');

} // namespace fusebench

// Tables as JSON: a list with an object for each row. An unknown cell is null.
#pragma once

#include "core/support/table.h"

namespace fusebench {

std::string writeJson(const Table& table);
/// One item of that list, for a table that is too long to hold.
std::string writeJsonRow(const std::vector<std::string>& columns, const std::vector<Cell>& cells);

/// One object, with a member for each table, each single value and each list of texts.
struct JsonDocument {
    std::vector<std::pair<std::string, Table>> tables;
    std::vector<std::pair<std::string, Cell>> values;
    std::vector<std::pair<std::string, std::vector<std::string>>> lists;
};

std::string writeJson(const JsonDocument& document);

} // namespace fusebench

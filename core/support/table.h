// Rows of typed cells, on their way to CSV, JSON, a terminal or the window.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace fusebench {

/// An unknown figure is std::monostate, never 0.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;

struct Table {
    std::vector<std::string> columns;
    std::vector<std::vector<Cell>> rows;

    /// Throws InternalError if there is no such column.
    size_t columnIndex(std::string_view name) const;
    const Cell& at(size_t row, std::string_view column) const { return rows.at(row).at(columnIndex(column)); }
    /// Just those columns, in that order.
    Table withColumns(const std::vector<std::string>& names) const;
};

/// With no rows. The names are separated by spaces.
Table tableWith(std::string_view columns);

/// Empty for an unknown cell. Reals keep the digits that identify them, and use a decimal point in every
/// locale.
std::string toString(const Cell& cell);

/// For people: the cell in the unit that its column's name gives, such as "133.1 µs" for time_us.
std::string readableText(std::string_view column, const Cell& cell);
/// For people: "spill store" for spill_store_bytes.
std::string columnTitle(std::string_view column);

} // namespace fusebench

// Rows of typed cells, on their way to CSV, JSON, a terminal or the window.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace fusebench {

/// An unknown figure is std::monostate, never 0.
using Cell = std::variant<std::monostate, std::int64_t, double, std::string>;

enum class Unit : std::uint8_t { None, Us, Bytes, Rate, Percent, Share, Ratio };

/// For a column that is not declared, as in the result of a query.
Unit unitByName(std::string_view column);

struct ColumnNote {
    Unit unit = Unit::None;
    std::string description;
};

struct Table {
    std::vector<std::string> columns;
    std::vector<std::vector<Cell>> rows;
    std::map<std::string, ColumnNote> notes; ///< Of the columns that are declared; see columns.h.

    ColumnNote noteOn(const std::string& column) const;

    /// Throws InternalError if there is no such column.
    size_t columnIndex(std::string_view name) const;
    const Cell& at(size_t row, std::string_view column) const { return rows.at(row).at(columnIndex(column)); }
    /// Just those columns, in that order.
    Table withColumns(const std::vector<std::string>& names) const;
};

/// The columns of all, with no rows.
Table sideBySide(const std::vector<Table>& headings);

/// With no rows. The names are separated by spaces.
Table tableWith(std::string_view columns);

/// Empty for an unknown cell. Reals keep the digits that identify them, and use a decimal point in every
/// locale.
std::string toString(const Cell& cell);

/// For people, such as "133.1 µs".
std::string readableText(Unit unit, const Cell& cell);

/// For people: "spill store" for spill_store_bytes.
std::string columnTitle(std::string_view column);

} // namespace fusebench

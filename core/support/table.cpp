#include "core/support/table.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>
#include <fmt/core.h>

namespace fusebench {

size_t Table::columnIndex(std::string_view name) const {
    const auto found = std::find(columns.begin(), columns.end(), name);
    if (found == columns.end()) {
        throw InternalError(fmt::format("no column {}", name));
    }
    return found - columns.begin();
}

Table Table::withColumns(const std::vector<std::string>& names) const {
    Table narrow{names, std::vector<std::vector<Cell>>(rows.size())};
    for (const std::string& name : names) {
        const size_t column = columnIndex(name);
        for (size_t row = 0; row < rows.size(); ++row) {
            narrow.rows[row].push_back(rows[row][column]);
        }
    }
    return narrow;
}

Table tableWith(std::string_view columns) {
    const auto names = split(columns, ' ');
    return {{names.begin(), names.end()}, {}};
}

std::string toString(const Cell& cell) {
    if (const auto* integer = std::get_if<std::int64_t>(&cell)) {
        return std::to_string(*integer);
    }
    if (const auto* real = std::get_if<double>(&cell)) {
        return fmt::format("{}", *real);
    }
    const auto* text = std::get_if<std::string>(&cell);
    return text != nullptr ? *text : "";
}

std::string readableText(std::string_view column, const Cell& cell) {
    const auto* integer = std::get_if<std::int64_t>(&cell);
    const auto* real = std::get_if<double>(&cell);
    if (integer != nullptr && column.find("bytes") != std::string_view::npos && *integer >= 0) {
        return formatBytes(*integer);
    }
    if (real == nullptr) {
        return toString(cell);
    }
    if (column.ends_with("_gb_s")) {
        return formatRate(*real);
    }
    if (column.ends_with("ratio")) {
        return fmt::format("{:.3f}", *real);
    }
    if (column == "share") {
        return *real > 0 && *real < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * *real);
    }
    if (column == "occupancy" || column == "load" || column == "of_copy_rate") {
        return fmt::format("{:.0f}%", 100 * *real);
    }
    return column.ends_with("_us") || column.find("_us_") != std::string_view::npos
               ? formatTime(*real)
               : fmt::format("{:.3g}", *real);
}

std::string columnTitle(std::string_view column) {
    for (const std::string_view suffix : {"_us", "_bytes", "_name", "_gb_s"}) {
        column.remove_suffix(column.ends_with(suffix) ? suffix.size() : 0);
    }
    return column == "num_regs" ? "registers"
                                : replaceAll(replaceAll(std::string(column), "_us_", "_time_"), "_", " ");
}

} // namespace fusebench

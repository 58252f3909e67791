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
    Table narrow{names, std::vector<std::vector<Cell>>(rows.size()), notes};
    for (const std::string& name : names) {
        const size_t column = columnIndex(name);
        for (size_t row = 0; row < rows.size(); ++row) {
            narrow.rows[row].push_back(rows[row][column]);
        }
    }
    return narrow;
}

Table sideBySide(const std::vector<Table>& headings) {
    Table all;
    for (const Table& each : headings) {
        all.columns.insert(all.columns.end(), each.columns.begin(), each.columns.end());
        all.notes.insert(each.notes.begin(), each.notes.end());
    }
    return all;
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

Unit unitByName(std::string_view column) {
    if (column.find("bytes") != std::string_view::npos) {
        return Unit::Bytes;
    }
    if (column.ends_with("_us") || column.find("_us_") != std::string_view::npos) {
        return Unit::Us;
    }
    for (const auto& [suffix, unit] : {std::pair("_gb_s", Unit::Rate),
                                       {"ratio", Unit::Ratio},
                                       {"share", Unit::Share},
                                       {"occupancy", Unit::Percent},
                                       {"load", Unit::Percent},
                                       {"of_copy_rate", Unit::Percent}}) {
        if (column.ends_with(suffix)) {
            return unit;
        }
    }
    return Unit::None;
}

ColumnNote Table::noteOn(const std::string& column) const {
    return notes.contains(column) ? notes.at(column) : ColumnNote{unitByName(column)};
}

std::string readableText(Unit unit, const Cell& cell) {
    if (const auto* integer = std::get_if<std::int64_t>(&cell);
        integer != nullptr && unit == Unit::Bytes && *integer >= 0) {
        return formatBytes(*integer);
    }
    const auto* real = std::get_if<double>(&cell);
    if (real == nullptr) {
        return toString(cell);
    }
    switch (unit) {
    case Unit::Us:
        return formatTime(*real);
    case Unit::Rate:
        return formatRate(*real);
    case Unit::Percent:
        return fmt::format("{:.0f}%", 100 * *real);
    case Unit::Share:
        return *real > 0 && *real < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * *real);
    case Unit::Ratio:
        return fmt::format("{:.3f}", *real);
    default:
        return fmt::format("{:.3g}", *real);
    }
}

std::string columnTitle(std::string_view column) {
    for (const std::string_view suffix : {"_us", "_bytes", "_name", "_gb_s"}) {
        column.remove_suffix(column.ends_with(suffix) ? suffix.size() : 0);
    }
    if (column == "num_regs" || column == "tflop_s") {
        return column == "num_regs" ? "registers" : "TFLOP/s";
    }
    return replaceAll(replaceAll(std::string(column), "_us_", "_time_"), "_", " ");
}

} // namespace fusebench

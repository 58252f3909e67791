#include "core/formats/output/markup.h"

#include "core/support/cells.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {

std::string escapeMarkup(std::string_view text) {
    std::string escaped;
    for (const char each : toValidUtf8(text)) {
        if (std::string_view("<>&\"'").find(each) != std::string_view::npos) {
            escaped += fmt::format("&#{};", static_cast<int>(each));
        } else {
            escaped += static_cast<unsigned char>(each) < ' ' && each != '\n' ? ' ' : each;
        }
    }
    return escaped;
}

std::string writeHtmlTable(const Table& table, const std::vector<std::string>& columns, size_t mostRows) {
    std::string html = "<div class=\"scroll\"><table><tr>";
    std::vector<std::pair<size_t, const char*>> shown;
    for (const std::string& name : columns) {
        const size_t column = table.columnIndex(name);
        const auto known =
            std::ranges::find_if(table.rows, [&](const Row& row) { return row[column] != Cell(); });
        if (known != table.rows.end()) {
            shown.emplace_back(
                column, std::holds_alternative<std::string>((*known)[column]) ? "" : " class=\"number\"");
            html += fmt::format("<th{}>{}</th>", shown.back().second, escapeMarkup(columnTitle(name)));
        }
    }
    for (const Row& cells : std::span(table.rows).first(std::min(mostRows, table.rows.size()))) {
        html += "</tr>\n<tr>";
        for (const auto& [column, style] : shown) {
            const auto share =
                table.columns[column] == "share" ? valueIn<double>(cells[column]) : std::nullopt;
            html += fmt::format(
                "<td{}{}>{}</td>", style,
                share ? fmt::format(" style=\"--share:{:.1f}%\"", 100 * *share) : "",
                escapeMarkup(readableText(table.noteOn(table.columns[column]).unit, cells[column])));
        }
    }
    html += "</tr></table></div>\n";
    return html +
           (table.rows.size() > mostRows
                ? fmt::format("<p class=\"note\">The first {} of {} rows.</p>\n", mostRows, table.rows.size())
                : "");
}

} // namespace fusebench

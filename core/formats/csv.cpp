#include "core/formats/csv.h"

#include "core/support/text.h"

namespace fusebench {
namespace {

std::string field(const Cell& cell) {
    std::string text = toString(cell);
    if (!std::holds_alternative<std::string>(cell)) {
        return text;
    }
    const size_t firstMark = text.find_first_of("=+-@\t\r");
    if (firstMark != std::string::npos && firstMark == text.find_first_not_of(' ')) {
        text.insert(0, "'");
    }
    if (text.find_first_of(",;\"\r\n\t") != std::string::npos) {
        return '"' + replaceAll(text, "\"", "\"\"") + '"';
    }
    return text;
}

template <class Row> void appendRow(std::string& csv, const Row& row) {
    for (size_t i = 0; i < row.size(); ++i) {
        csv += (i > 0 ? "," : "") + field(row[i]);
    }
    csv += "\r\n";
}

} // namespace

std::string writeCsv(const Table& table) {
    std::string csv;
    appendRow(csv, table.columns);
    for (const auto& row : table.rows) {
        appendRow(csv, row);
    }
    return csv;
}

} // namespace fusebench

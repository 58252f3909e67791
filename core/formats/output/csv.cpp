#include "core/formats/output/csv.h"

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
        text.insert(0, 1, '\'');
    }
    if (text.find_first_of(",;\"\r\n\t") != std::string::npos) {
        return '"' + replaceAll(text, "\"", "\"\"") + '"';
    }
    return text;
}

} // namespace

std::string writeCsvLine(const std::vector<Cell>& cells, char separator) {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
        line.append(i > 0 ? 1 : 0, separator).append(field(cells[i]));
    }
    return line + "\r\n";
}

std::string writeCsv(const Table& table) {
    std::string csv = writeCsvLine({table.columns.begin(), table.columns.end()});
    for (const auto& row : table.rows) {
        csv += writeCsvLine(row);
    }
    return csv;
}

} // namespace fusebench

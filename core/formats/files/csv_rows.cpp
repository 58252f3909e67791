#include "core/formats/files/csv_rows.h"

#include "core/support/text.h"

#include <algorithm>

namespace fusebench {

std::optional<CsvRow> CsvRows::next() {
    while (position_ < text_.size()) {
        CsvRow row = readRow();
        if (std::ranges::any_of(row.cells, [](const std::string& cell) { return !trim(cell).empty(); })) {
            return row;
        }
    }
    return std::nullopt;
}

CsvRow CsvRows::readRow() {
    CsvRow row{.cells = {""}, .line = line_};
    bool quoted = false;
    while (position_ < text_.size()) {
        const char character = text_[position_++];
        std::string& cell = row.cells.back();
        line_ += character == '\n' ? 1 : 0;
        if (quoted && character == '"' && text_.substr(position_).starts_with('"')) {
            cell += text_[position_++];
        } else if (quoted && character == '"') {
            quoted = false;
        } else if (!quoted && character == '"' && trim(cell).empty()) {
            cell.clear();
            quoted = true;
        } else if (!quoted && character == separator_) {
            row.cells.emplace_back();
        } else if (!quoted && character == '\n') {
            return row;
        } else {
            cell += character;
        }
    }
    using enum CsvRow::Ending;
    row.ending = quoted ? OpenQuote : text_.ends_with('"') ? ClosedQuote : BareCell;
    return row;
}

} // namespace fusebench

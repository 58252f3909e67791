// Reads the rows of RFC 4180 text, with any separator.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

struct CsvRow {
    /// What ended the row. Anything but a line end means that the text ended.
    enum class Ending : std::uint8_t { LineEnd, ClosedQuote, OpenQuote, BareCell };

    std::vector<std::string> cells;
    int line = 0; ///< Where it starts. A quoted cell may span lines.
    Ending ending = Ending::LineEnd;
};

class CsvRows {
public:
    /// The text has "\n" line ends, as decodeText gives, and must outlive the reader.
    CsvRows(std::string_view text, char separator) : text_(text), separator_(separator) {}

    /// The next row that is not blank. Rows of empty cells are blank too.
    std::optional<CsvRow> next();

private:
    CsvRow readRow();

    std::string_view text_;
    char separator_;
    size_t position_ = 0;
    int line_ = 1;
};

} // namespace fusebench

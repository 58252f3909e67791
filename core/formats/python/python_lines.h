// Splits Python source into logical lines. Nothing is executed, and the text need not be valid
// Python as a whole: PyTorch's dumps often are not.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

struct LogicalLine {
    int number = 0;    ///< Of its first physical line, from 1.
    size_t offset = 0; ///< Of its first character in the text.
    int indent = 0;
    /// The parts between semicolons, with continuation lines joined. Empty for a comment line.
    std::vector<std::string> statements;
    std::string comment; ///< Without the "#".
};

class PythonLines {
public:
    /// Reads `text` from the byte `start`, which begins a line. `file` names it in errors.
    PythonLines(std::string_view text, size_t start, std::string file);

    /// The next line that is not blank. Throws InputError if a bracket or string never closes.
    std::optional<LogicalLine> next();

private:
    void copyString(std::string& statement);

    std::string_view text_;
    size_t at_;
    std::string file_;
    int line_;
};

/// Where the first line starts whose text, after any indentation, begins with `prefix`.
std::optional<size_t> findLineStartingWith(std::string_view text, std::string_view prefix);

/// Splits at each `separator` that is outside brackets and strings. "=" does not match within "==" or "<=".
std::vector<std::string_view> splitOutsideBrackets(std::string_view code, char separator);

} // namespace fusebench

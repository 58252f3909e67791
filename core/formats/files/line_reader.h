// Text files too large to hold in memory, read as people save them.
#pragma once

#include "core/formats/files/input_file.h"

namespace fusebench {

/// Gives a file's lines as valid UTF-8, without their ends. It handles Latin-1, CRLF, a lone CR and colour
/// codes. It does not refuse control characters, since one stray byte should not cost a whole log.
class LineReader {
public:
    /// Nothing of the file may have been read yet, apart from its head.
    explicit LineReader(InputFile& file) : file_(file) {}

    /// Nothing at the end. The line is valid until the next call. A very long one comes in pieces.
    std::optional<std::string_view> next();
    /// Of the line last given, from 1.
    std::int64_t lineNumber() const { return lineNumber_; }
    /// False if the line last given had no line end, as when a log is cut off.
    bool lastLineWasComplete() const { return complete_; }

private:
    void fill();
    std::string_view cleaned(std::string_view line);

    InputFile& file_;
    std::string buffer_;
    size_t begin_ = 0; ///< buffer_ holds unread text from here to end_.
    size_t end_ = 0;
    bool ended_ = false;
    std::string cleaned_;
    std::int64_t lineNumber_ = 0;
    bool complete_ = true;
};

/// All the lines, with "\n" for their ends. Nothing for binary data.
std::optional<std::string> decodeText(std::string_view bytes);

} // namespace fusebench

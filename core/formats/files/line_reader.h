// Text files too large to hold in memory, read as people save them.
#pragma once

#include "core/formats/files/input_file.h"

namespace fusebench {

/// Gives a file's lines as valid UTF-8, without their ends. Like decodeText it handles byte-order
/// marks, UTF-16, Latin-1, CRLF, a lone CR and colour codes. Unlike it, it does not refuse control
/// characters, since one stray byte should not cost a whole log.
class LineReader {
public:
    /// Nothing of the file may have been read yet, apart from its head.
    explicit LineReader(InputFile& file);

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
    bool isUtf16_ = false;
    bool bigEndian_ = false;
    std::string undecoded_; ///< The part of a UTF-16 character that the last read cut off.
    std::string buffer_;
    size_t begin_ = 0; ///< buffer_ holds unread text from here to end_.
    size_t end_ = 0;
    bool ended_ = false;
    std::string cleaned_;
    std::int64_t lineNumber_ = 0;
    bool complete_ = true;
};

/// The file's head as text, for telling what kind of file it is. Empty if it is binary.
std::string decodedHead(InputFile& file);

} // namespace fusebench

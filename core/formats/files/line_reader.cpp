#include "core/formats/files/line_reader.h"

#include "core/formats/files/limits.h"
#include "core/support/text.h"

#include <algorithm>
#include <cstring>

namespace fusebench {
namespace {

constexpr size_t chunkBytes = size_t{256} * 1024;

/// The first byte from `at` on that is a control character or not ASCII, else the text's end.
size_t skipPrintable(std::string_view text, size_t at) {
    constexpr std::uint64_t everyByte = 0x0101010101010101;
    for (std::uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
        std::memcpy(&word, &text[at], sizeof word);
        if (((word | (word - everyByte * ' ')) & everyByte * 0x80) != 0) {
            break;
        }
    }
    while (at < text.size() && static_cast<signed char>(text[at]) >= ' ') {
        ++at;
    }
    return at;
}

} // namespace

std::optional<std::string_view> LineReader::next() {
    size_t length = 0;
    size_t ending = 0;
    bool plain = true;
    for (;;) {
        const std::string_view unread = std::string_view(buffer_).substr(begin_, end_ - begin_);
        length = skipPrintable(unread, length);
        if (length >= limits::longestLineBytes) {
            break;
        }
        // What a CR means depends on the byte after it.
        if (length == unread.size() || (unread.substr(length) == "\r" && !ended_)) {
            if (ended_) {
                break;
            }
            fill();
        } else if (unread[length] == '\n' || unread[length] == '\r') {
            ending = unread.substr(length).starts_with("\r\n") ? 2 : 1;
            break;
        } else {
            plain = plain && unread[length] == '\t';
            ++length;
        }
    }
    if (length + ending == 0) {
        return std::nullopt;
    }
    const std::string_view line = std::string_view(buffer_).substr(begin_, length);
    begin_ += length + ending;
    complete_ = ending > 0;
    ++lineNumber_;
    return plain ? line : cleaned(line);
}

void LineReader::fill() {
    if (begin_ > 0) {
        std::memmove(buffer_.data(), &buffer_[begin_], end_ - begin_);
        end_ -= begin_;
        begin_ = 0;
    }
    const size_t wanted = std::min(chunkBytes, file_.head().size() * 4 + 4);
    buffer_.resize(std::max(buffer_.size(), end_ + wanted));
    const size_t length = file_.read(&buffer_[end_], wanted);
    ended_ = length == 0;
    end_ += length;
}

std::string_view LineReader::cleaned(std::string_view line) {
    cleaned_.clear();
    // Logs that were joined end to end have a byte-order mark in the middle.
    line.remove_prefix(line.starts_with(InputFile::byteOrderMark) ? InputFile::byteOrderMark.size() : 0);
    for (size_t code = line.find("\x1b["); code != std::string_view::npos; code = line.find("\x1b[")) {
        cleaned_ += line.substr(0, code);
        line.remove_prefix(std::min(line.find_first_not_of("0123456789;", code + 2), line.size() - 1) + 1);
    }
    cleaned_ += line;
    if (std::any_of(cleaned_.begin(), cleaned_.end(),
                    [](char c) { return static_cast<signed char>(c) < 0; })) {
        cleaned_ = toValidUtf8(cleaned_);
    }
    return cleaned_;
}

std::optional<std::string> decodeText(std::string_view bytes) {
    InputFile file("", std::string(bytes));
    LineReader lines(file);
    std::string text;
    text.reserve(bytes.size());
    while (const auto line = lines.next()) {
        text += *line;
        text.append(lines.lastLineWasComplete() ? 1 : 0, '\n');
    }
    const bool isBinary = std::ranges::any_of(text, [](unsigned char each) { return each < '\a'; });
    return isBinary ? std::nullopt : std::optional(std::move(text));
}

} // namespace fusebench

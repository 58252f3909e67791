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

bool isUtf16(std::string_view head) {
    return head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
}

} // namespace

LineReader::LineReader(InputFile& file) : file_(file) {
    const std::string_view head = file_.head();
    std::string mark(isUtf16(head) ? 2 : (head.starts_with("\xef\xbb\xbf") ? 3 : 0), '\0');
    file_.read(mark.data(), mark.size());
    isUtf16_ = isUtf16(head);
    bigEndian_ = head.starts_with('\xfe');
}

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
    // Two bytes of UTF-16 become at most three of UTF-8.
    buffer_.resize(std::max(buffer_.size(), end_ + wanted * 2 + 8));
    const size_t length = file_.read(&buffer_[end_], wanted);
    ended_ = length == 0;
    if (!isUtf16_) {
        end_ += length;
        return;
    }
    undecoded_.append(buffer_, end_, length);
    size_t whole = undecoded_.size() / 2 * 2;
    const bool awaitsSurrogate = whole > 0 && (undecoded_[whole - (bigEndian_ ? 2 : 1)] & 0xfc) == 0xd8;
    if (awaitsSurrogate && !ended_) {
        whole -= 2;
    }
    const std::string text = fromUtf16(std::string_view(undecoded_).substr(0, whole), bigEndian_);
    undecoded_.erase(0, whole);
    end_ += text.copy(&buffer_[end_], text.size());
}

std::string_view LineReader::cleaned(std::string_view line) {
    cleaned_.clear();
    // Logs that were joined end to end have a byte-order mark in the middle.
    line.remove_prefix(line.starts_with("\xef\xbb\xbf") ? 3 : 0);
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

std::string decodedHead(InputFile& file) {
    InputFile head(file.path(), std::string(file.head()));
    LineReader lines(head);
    std::string text;
    while (const auto line = lines.next()) {
        if (std::any_of(line->begin(), line->end(),
                        [](char c) { return static_cast<unsigned char>(c) < '\a'; })) {
            return {};
        }
        text += *line;
        text += lines.lastLineWasComplete() ? "\n" : "";
    }
    return text;
}

} // namespace fusebench

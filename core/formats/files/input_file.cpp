#include "core/formats/files/input_file.h"

#include "core/formats/files/limits.h"

#include <algorithm>
#include <array>
#include <iconv.h>
#include <memory>
#include <utility>

namespace fusebench {

namespace {

/// Gives UTF-8. `start` has been read from `source` already.
InputFile::Source fromUtf16(std::string start, InputFile::Source source) {
    const std::shared_ptr<void> converter(::iconv_open("UTF-8", "UTF-16"), ::iconv_close);
    return [converter, source = std::move(source), raw = std::move(start),
            text = std::string()](char* target, size_t capacity) mutable {
        for (size_t length = 1; text.empty() && length > 0;) {
            length = source(target, capacity);
            raw.append(target, length);
            text.resize(2 * raw.size());
            char* from = raw.data();
            char* to = text.data();
            size_t left = raw.size();
            size_t room = text.size();
            // Half a surrogate pair is dropped.
            while (::iconv(converter.get(), &from, &left, &to, &room) == SIZE_MAX && errno == EILSEQ) {
                from += 2;
                left -= 2;
            }
            raw.erase(0, raw.size() - left);
            text.resize(text.size() - room);
        }
        const size_t given = text.copy(target, capacity);
        text.erase(0, given);
        return given;
    };
}

} // namespace

InputFile::InputFile(std::string path, std::optional<std::int64_t> size, Source source)
    : path_(std::move(path)), size_(size), source_(std::move(source)) {}

InputFile::InputFile(std::string path, std::string bytes) : path_(std::move(path)), size_(std::ssize(bytes)) {
    source_ = [all = std::move(bytes), at = size_t{0}](char* target, size_t capacity) mutable {
        const size_t length = all.copy(target, capacity, at);
        at += length;
        return length;
    };
}

void InputFile::fillHead() {
    // Not zeroed and not on the heap, since most files are far smaller than this.
    std::array<char, headBytes> bytes; // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (head_.size() < headBytes && !hasEnded_) {
        const size_t length = source_(bytes.data(), headBytes - head_.size());
        head_.append(bytes.data(), length);
        hasEnded_ = length == 0;
    }
}

std::string_view InputFile::head() {
    if (std::exchange(hasHead_, true)) {
        return head_;
    }
    fillHead();
    if (head_.starts_with("\xff\xfe") || head_.starts_with("\xfe\xff")) {
        const Source nothing = [](char*, size_t) { return size_t{0}; };
        source_ = fromUtf16(std::exchange(head_, {}), std::exchange(hasEnded_, false) ? nothing : source_);
    } else if (head_.starts_with(byteOrderMark)) {
        head_.erase(0, byteOrderMark.size());
    }
    fillHead();
    return head_;
}

size_t InputFile::read(char* target, size_t capacity) {
    const std::string_view start = head();
    size_t length = 0;
    if (bytesRead_ < std::ssize(start)) {
        length = start.copy(target, capacity, static_cast<size_t>(bytesRead_));
    } else if (!hasEnded_) {
        length = source_(target, capacity);
    }
    bytesRead_ += static_cast<std::int64_t>(length);
    return length;
}

std::string InputFile::readAll() {
    // An archive's word on a size is not trusted with more memory than this.
    constexpr std::int64_t mostReserved = std::int64_t{256} << 20;
    const std::int64_t expected = std::max<std::int64_t>(size_.value_or(std::ssize(head())), 0) - bytesRead_;
    limits::wholeFile.check(expected, path_);
    std::string bytes(static_cast<size_t>(std::clamp<std::int64_t>(expected, 0, mostReserved)) + 1, '\0');
    size_t filled = 0;
    while (const size_t length = read(&bytes[filled], bytes.size() - filled)) {
        filled += length;
        limits::wholeFile.check(static_cast<std::int64_t>(filled), path_);
        if (filled == bytes.size()) {
            bytes.resize(std::min<size_t>(filled * 2, limits::wholeFile.most + 1));
        }
    }
    bytes.resize(filled);
    return bytes;
}

} // namespace fusebench

#include "core/formats/files/input_file.h"

#include "core/formats/files/limits.h"

#include <algorithm>
#include <array>

namespace fusebench {

InputFile::InputFile(std::string path, std::optional<std::int64_t> size, Source source)
    : path_(std::move(path)), size_(size), source_(std::move(source)) {}

InputFile::InputFile(std::string path, std::string bytes) : path_(std::move(path)), size_(std::ssize(bytes)) {
    source_ = [all = std::move(bytes), at = size_t{0}](char* target, size_t capacity) mutable {
        const size_t length = all.copy(target, capacity, at);
        at += length;
        return length;
    };
}

std::string_view InputFile::head() {
    if (!hasHead_) {
        hasHead_ = true;
        // Not zeroed and not on the heap, since most files are far smaller than this.
        std::array<char, headBytes> bytes; // NOLINT(cppcoreguidelines-pro-type-member-init)
        while (head_.size() < headBytes) {
            const size_t length = source_(bytes.data(), headBytes - head_.size());
            if (length == 0) {
                break;
            }
            head_.append(bytes.data(), length);
        }
    }
    return head_;
}

size_t InputFile::read(char* target, size_t capacity) {
    const std::string_view start = head();
    size_t length = 0;
    if (bytesRead_ < std::ssize(start)) {
        length = start.copy(target, capacity, static_cast<size_t>(bytesRead_));
    } else if (start.size() == headBytes) {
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

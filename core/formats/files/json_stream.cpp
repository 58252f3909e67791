#include "core/formats/files/json_stream.h"

#include "core/formats/files/limits.h"
#include "core/support/json.h"
#include "core/support/text.h"

#include <algorithm>
#include <limits>

namespace fusebench {
namespace {

constexpr size_t chunkBytes = size_t{1} << 20;

// The scanners return the position after what they scanned, or one of these.
constexpr size_t incomplete = std::string_view::npos;
constexpr size_t damaged = incomplete - 1;

bool isSpace(char character) {
    return character == ' ' || character == '\n' || character == '\r' || character == '\t';
}

size_t spaceEnd(std::string_view text, size_t at) {
    while (at < text.size() && isSpace(text[at])) {
        ++at;
    }
    return at;
}

size_t stringEnd(std::string_view text, size_t at) {
    for (++at; at < text.size(); ++at) {
        if (text[at] == '"') {
            return at + 1;
        }
        if (text[at] == '\n') { // A bare quote must not make one string of the rest of the file.
            return damaged;
        }
        if (text[at] == '\\') {
            ++at;
        }
    }
    return incomplete;
}

size_t containerEnd(std::string_view text, size_t at) {
    size_t depth = 0;
    while (at < text.size()) {
        const char character = text[at];
        if (character == '"') {
            at = stringEnd(text, at);
            if (at == damaged) {
                return damaged;
            }
            continue;
        }
        ++at;
        if (character == '{' || character == '[') {
            ++depth;
        } else if ((character == '}' || character == ']') && --depth == 0) {
            return at;
        }
    }
    return incomplete;
}

size_t valueEnd(std::string_view text, size_t start) {
    if (start >= text.size()) {
        return incomplete;
    }
    if (text[start] == '"') {
        return stringEnd(text, start);
    }
    if (text[start] == '{' || text[start] == '[') {
        return containerEnd(text, start);
    }
    for (size_t at = start; at < text.size(); ++at) {
        if (text[at] == ',' || text[at] == '}' || text[at] == ']' || isSpace(text[at])) {
            return at == start ? damaged : at;
        }
    }
    return incomplete;
}

size_t objectEnd(std::string_view text, std::vector<JsonMember>& members) {
    members.clear();
    if (!text.starts_with('{')) {
        return damaged;
    }
    for (size_t at = spaceEnd(text, 1); at < text.size();) {
        if (text[at] != '"') {
            return text[at] == '}' ? at + 1 : damaged;
        }
        const size_t keyEnd = stringEnd(text, at);
        if (keyEnd >= damaged) {
            return keyEnd;
        }
        const size_t colon = spaceEnd(text, keyEnd);
        if (colon >= text.size() || text[colon] != ':') {
            return colon >= text.size() ? incomplete : damaged;
        }
        const size_t start = spaceEnd(text, colon + 1);
        const size_t end = valueEnd(text, start);
        if (end >= damaged) {
            return end;
        }
        members.push_back({text.substr(at + 1, keyEnd - at - 2), text.substr(start, end - start)});
        at = spaceEnd(text, end);
        if (at < text.size() && text[at] == ',') {
            at = spaceEnd(text, at + 1);
        }
    }
    return incomplete;
}

} // namespace

JsonStream::JsonStream(Read read) : read_(std::move(read)) {
    constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
    if (refill() && rest().starts_with(byteOrderMark)) {
        position_ = byteOrderMark.size();
    }
}

bool JsonStream::refill() {
    const size_t kept = rest().size();
    if (std::ssize(rest()) > limits::jsonValue.most) {
        isPastLimit_ = true;
        return false;
    }
    linesDropped_ += std::count(buffer_.data(), buffer_.data() + position_, '\n');
    buffer_.erase(0, position_);
    position_ = 0;
    // A value is scanned again after each refill. Doubling keeps that linear, however short the reads.
    buffer_.resize(kept + std::max(kept, chunkBytes));
    size_t filled = kept;
    while (read_ && filled < buffer_.size()) {
        const size_t got = read_(buffer_.data() + filled, buffer_.size() - filled);
        filled += got;
        if (got == 0) {
            read_ = nullptr;
        }
    }
    buffer_.resize(filled);
    bytesRead_ += static_cast<std::int64_t>(filled - kept);
    return filled > kept;
}

bool JsonStream::skipSpace() {
    position_ = spaceEnd(buffer_, position_);
    while (position_ == buffer_.size() && refill()) {
        position_ = spaceEnd(buffer_, position_);
    }
    return position_ < buffer_.size();
}

bool JsonStream::accept(char character) {
    const bool found = skipSpace() && buffer_[position_] == character;
    position_ += found ? 1 : 0;
    return found;
}

std::optional<std::string_view> JsonStream::value() {
    size_t end = skipSpace() ? valueEnd(rest(), 0) : damaged;
    while (end == incomplete && refill()) {
        end = valueEnd(rest(), 0);
    }
    if (end >= damaged) {
        return std::nullopt;
    }
    const std::string_view text = rest().substr(0, end);
    position_ += end;
    return text;
}

bool JsonStream::object(std::vector<JsonMember>& members) {
    size_t end = skipSpace() ? objectEnd(rest(), members) : damaged;
    while (end == incomplete && refill()) {
        end = objectEnd(rest(), members);
    }
    position_ += end < damaged ? end : 0;
    return end < damaged;
}

std::optional<std::string_view> JsonStream::takeUntil(std::initializer_list<std::string_view> marks) {
    do {
        const std::string_view text = rest();
        size_t first = std::string_view::npos;
        for (const std::string_view mark : marks) {
            first = std::min(first, text.find(mark));
        }
        if (first != std::string_view::npos) {
            position_ += first;
            return text.substr(0, first);
        }
    } while (refill());
    return std::nullopt;
}

std::optional<std::string_view> JsonStream::takeUntilObjectWith(std::string_view firstKey) {
    for (size_t from = 0;;) {
        const std::string_view text = rest();
        const size_t key = text.find(firstKey, from);
        if (key == std::string_view::npos) {
            if (!refill()) {
                return std::nullopt;
            }
            continue;
        }
        const size_t brace = key == 0 ? 0 : text.find_last_not_of(" \t\r\n", key - 1);
        if (brace > 0 && brace != std::string_view::npos && text[brace] == '{') {
            position_ += brace;
            return text.substr(0, brace);
        }
        from = key + 1;
    }
}

int JsonStream::line() const {
    const std::int64_t lines = linesDropped_ + std::count(buffer_.data(), buffer_.data() + position_, '\n');
    return static_cast<int>(std::min<std::int64_t>(lines + 1, std::numeric_limits<int>::max()));
}

bool jsonMembers(std::string_view object, std::vector<JsonMember>& members) {
    const bool whole = objectEnd(object, members) < damaged;
    if (!whole) {
        members.clear();
    }
    return whole;
}

std::vector<std::string_view> jsonItems(std::string_view array) {
    std::vector<std::string_view> items;
    if (!array.starts_with('[')) {
        return items;
    }
    for (size_t at = spaceEnd(array, 1); at < array.size() && array[at] != ']';) {
        const size_t end = valueEnd(array, at);
        if (end >= damaged) {
            return {};
        }
        items.push_back(array.substr(at, end - at));
        at = spaceEnd(array, end);
        if (at < array.size() && array[at] == ',') {
            at = spaceEnd(array, at + 1);
        }
    }
    return items;
}

std::string jsonText(std::string_view value) {
    if (value.size() < 2 || value.front() != '"') {
        return toValidUtf8(value);
    }
    if (value.find('\\') != std::string_view::npos) {
        if (const Json parsed = Json::parse(value, nullptr, false); parsed.is_string()) {
            return parsed.get<std::string>();
        }
    }
    return toValidUtf8(value.substr(1, value.size() - 2));
}

} // namespace fusebench

// A profile, one JSON value at a time, with ways to go on after damage. RapidJSON parses each value.
#pragma once

#include "core/formats/files/input_file.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace fusebench::kineto {

/// The texts within one value, each by its nearest key. Numbers stay as written, since a double cannot hold
/// nanoseconds since 1970.
struct Fields {
    struct Field {
        std::string_view key;
        std::string_view text;
        int depth = 0; ///< 1 for a member of the value itself.
        int item = 0;  ///< Counts the objects before it.
        int list = 0;  ///< Counts the lists before it.
        bool isString = false;
    };

    /// Null if there is none.
    const Field* find(std::string_view key, int depth) const {
        const auto found = std::ranges::find_if(
            all, [&](const Field& each) { return each.depth == depth && each.key == key; });
        return found != all.end() ? &*found : nullptr;
    }

    std::vector<Field> all;
};

/// What it returns lasts until its next call.
class Stream {
public:
    explicit Stream(InputFile& file);
    ~Stream();
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    /// Moves past the next character after white space, if it is this one.
    bool accept(char character);
    /// Null if the next value is cut off or damaged.
    const Fields* value();
    /// The same for a text that was mended.
    const Fields* parse(const std::string& text);

    /// The text up to the first of these marks. Nothing if none follows.
    std::optional<std::string_view> takeUntil(std::initializer_list<std::string_view> marks);
    /// The text up to the next event. Nothing if none follows.
    std::optional<std::string_view> takeUntilEvent();

    /// Whether a value was taken for damaged because it is longer than limits::jsonValue.
    bool isPastLimit() const { return isPastLimit_; }
    int line() const;

private:
    class Parser;

    std::string_view rest() const { return std::string_view(buffer_).substr(position_); }
    bool refill();
    std::string_view take(size_t length) {
        return std::string_view(buffer_).substr(std::exchange(position_, position_ + length), length);
    }

    InputFile& file_;
    std::unique_ptr<Parser> parser_;
    std::string buffer_;
    size_t position_ = 0;
    std::int64_t linesDropped_ = 0;
    bool isPastLimit_ = false;
};

} // namespace fusebench::kineto

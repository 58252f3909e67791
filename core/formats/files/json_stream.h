// JSON that is too large to hold, read one value at a time. Values stay text until they are wanted,
// so whatever a reader skips costs only a scan for its end, and is not validated.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

struct JsonMember {
    std::string_view key;   ///< Without its quotes.
    std::string_view value; ///< As written.
};

/// The views that it returns last until its next call.
class JsonStream {
public:
    /// Fills a buffer with up to so many bytes and returns how many, 0 at the end.
    using Read = std::function<size_t(char*, size_t)>;

    /// Skips a byte-order mark.
    explicit JsonStream(Read read);

    /// Moves past the next character after white space, if it is this one.
    bool accept(char character);
    /// The next value as written. Nothing if it is cut or damaged.
    std::optional<std::string_view> value();
    /// The members of the next value. False if it is cut, damaged or no object.
    bool object(std::vector<JsonMember>& members);
    /// After damage: the text up to the first of these marks. Nothing if none follows.
    std::optional<std::string_view> takeUntil(std::initializer_list<std::string_view> marks);
    /// After damage: the text up to the next object that begins with this key, in its quotes. Nothing if none
    /// follows.
    std::optional<std::string_view> takeUntilObjectWith(std::string_view firstKey);

    std::int64_t bytesRead() const { return bytesRead_; }
    /// Whether a value was taken for damaged because it is longer than limits::jsonValue.
    bool isPastLimit() const { return isPastLimit_; }
    /// The line of what comes next, from 1.
    int line() const;

private:
    std::string_view rest() const { return std::string_view(buffer_).substr(position_); }
    bool refill();
    bool skipSpace();

    Read read_;
    std::string buffer_;
    size_t position_ = 0;
    std::int64_t bytesRead_ = 0;
    std::int64_t linesDropped_ = 0;
    bool isPastLimit_ = false;
};

/// The members of a whole object. False, with no members, for any other text.
bool jsonMembers(std::string_view object, std::vector<JsonMember>& members);
/// The items of a whole array, as written. Empty for any other text.
std::vector<std::string_view> jsonItems(std::string_view array);
/// A string's content as valid UTF-8. Any other value, and a string with bad escapes, stays as written.
std::string jsonText(std::string_view value);

} // namespace fusebench

#include "core/formats/profile/kineto_stream.h"

#include "core/formats/files/limits.h"

#include <cstring>
#include <memory_resource>
#include <rapidjson/reader.h>

namespace fusebench::kineto {

// NOLINTBEGIN(readability-identifier-naming, bugprone-derived-method-shadowing-base-method): RapidJSON's
// names.
class Stream::Parser : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Parser> {
public:
    /// `text` ends with a null. `length` is how far it got.
    const Fields* parse(const char* text, size_t& length) {
        constexpr unsigned flags = rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNumbersAsStringsFlag |
                                   rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
        fields_.all.clear();
        texts_.release();
        next_ = {};
        rapidjson::StringStream stream(text);
        const rapidjson::ParseResult result = reader_.Parse<flags>(stream, *this);
        length = std::max(stream.Tell(), result.Offset());
        return result.IsError() ? nullptr : &fields_;
    }

    bool Key(const char* text, size_t size, bool /*copy*/) {
        next_.key = kept(text, size);
        return true;
    }
    bool String(const char* text, size_t size, bool /*copy*/) { return add(kept(text, size), true); }
    bool RawNumber(const char* text, size_t size, bool /*copy*/) { return add(kept(text, size), false); }
    bool StartArray() { return ++next_.list > 0 && deepen(); }
    bool EndArray(size_t /*items*/) { return next_.depth-- > 0; }
    bool StartObject() { return ++next_.item > 0 && deepen(); }
    bool EndObject(size_t members) { return EndArray(members); }

private:
    bool deepen() { return ++next_.depth <= limits::jsonNesting.most; }
    std::string_view kept(const char* text, size_t size) {
        return {static_cast<char*>(std::memcpy(texts_.allocate(size, 1), text, size)), size};
    }
    bool add(std::string_view text, bool isString) {
        fields_.all.push_back({next_.key, text, next_.depth, next_.item, next_.list, isString});
        return true;
    }

    rapidjson::Reader reader_;
    Fields fields_;
    Fields::Field next_;
    std::array<char, 1 << 16> room_{}; ///< So that an event allocates nothing.
    std::pmr::monotonic_buffer_resource texts_{room_.data(), room_.size()};
};
// NOLINTEND(readability-identifier-naming, bugprone-derived-method-shadowing-base-method)

Stream::Stream(InputFile& file) : file_(file), parser_(std::make_unique<Parser>()) {}

Stream::~Stream() = default;

bool Stream::refill() {
    const size_t kept = rest().size();
    if (std::ssize(rest()) > limits::jsonValue.most) {
        isPastLimit_ = true;
        return false;
    }
    linesDropped_ = line() - 1;
    buffer_.erase(0, std::exchange(position_, 0));
    // A value is parsed again after each refill. Doubling keeps that linear, however short the reads.
    buffer_.resize(kept + std::max(kept, size_t{1} << 20));
    size_t filled = kept;
    for (size_t got = 1; got > 0 && filled < buffer_.size(); filled += got) {
        got = file_.read(&buffer_[filled], buffer_.size() - filled);
    }
    buffer_.resize(filled);
    return filled > kept;
}

bool Stream::accept(char character) {
    do {
        position_ += std::strspn(&buffer_[position_], " \t\r\n");
    } while (rest().empty() && refill());
    return rest().starts_with(character) && ++position_ > 0;
}

const Fields* Stream::value() {
    constexpr size_t longestToken = 16; // An error is reported where its token begins.
    for (size_t length = 0;;) {
        const Fields* fields = parser_->parse(&buffer_[position_], length);
        if (length + longestToken < rest().size() || !refill()) {
            position_ += fields != nullptr ? length : 0;
            return fields;
        }
    }
}

const Fields* Stream::parse(const std::string& text) {
    size_t length = 0;
    return parser_->parse(text.c_str(), length);
}

std::optional<std::string_view> Stream::takeUntil(std::initializer_list<std::string_view> marks) {
    do {
        size_t first = std::string_view::npos;
        for (const std::string_view mark : marks) {
            first = std::min(first, rest().find(mark));
        }
        if (first != std::string_view::npos) {
            return take(first);
        }
    } while (refill());
    return std::nullopt;
}

std::optional<std::string_view> Stream::takeUntilEvent() {
    do {
        const std::string_view text = rest();
        for (size_t key = text.find("\"ph\"", 1); key != std::string_view::npos;
             key = text.find("\"ph\"", key + 1)) {
            const size_t brace = text.find_last_not_of(" \t\r\n", key - 1);
            if (brace != std::string_view::npos && brace > text.find('{') && text[brace] == '{') {
                return take(brace);
            }
        }
    } while (refill());
    return std::nullopt;
}

int Stream::line() const {
    const std::int64_t lines = linesDropped_ + std::count(buffer_.data(), buffer_.data() + position_, '\n');
    return static_cast<int>(std::min<std::int64_t>(lines + 1, std::numeric_limits<int>::max()));
}

} // namespace fusebench::kineto

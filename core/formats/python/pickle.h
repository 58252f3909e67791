// Python's pickles, protocols 2 to 5, read as plain data. Nothing is imported or executed: whatever
// would need that, such as an instance of a class, becomes an opaque value.
#pragma once

#include "core/support/job.h"

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

/// Owns the values, which refer to each other by number. So shared and cyclic objects are stored once,
/// and nothing recurses, however deep the nesting. Its memory is proportional to the file's size.
class Pickle {
public:
    enum class Kind : std::uint8_t {
        None,
        Boolean,
        Integer,
        Real,
        Text,
        Bytes,
        List,
        Tuple,
        Set,
        Dict,
        Opaque
    };

    /// A handle that lasts as long as its Pickle. Asking for what a value is not gives nothing, or None,
    /// so that lookups can be chained.
    class Value {
    public:
        Kind kind() const;
        /// Also of a boolean. An integer beyond 64 bits is opaque.
        std::optional<std::int64_t> integer() const;
        std::optional<double> real() const;
        /// Of a text or of bytes, and not validated. Empty for anything else.
        std::string_view text() const;
        /// The number of a list's, tuple's or set's items.
        size_t size() const;
        Value item(size_t index) const;
        /// Of a dict. A lookup goes through all of them.
        size_t keyCount() const;
        /// A dict's value for a text key.
        Value operator[](std::string_view key) const;

        /// Whether both are the same object, as Python's `is`.
        bool operator==(const Value&) const = default;

    private:
        friend class Pickle;
        Value(const Pickle& pickle, std::uint32_t id) : pickle_(&pickle), id_(id) {}

        const Pickle* pickle_;
        std::uint32_t id_;
    };

    /// The bytes must outlive it. Throws InputError naming `file` if they are cut or damaged, and Stopped.
    Pickle(std::string_view bytes, const std::string& file, const Job& job);
    Pickle(const Pickle&) = delete;
    Pickle& operator=(const Pickle&) = delete;

    Value root() const { return {*this, root_}; }

private:
    class Machine;

    struct Node {
        Kind kind = Kind::None;
        std::uint32_t length = 0;  ///< Of a text.
        std::uint64_t payload = 0; ///< A number's bits, a text's offset, or a container's place in items_.
    };

    std::string_view bytes_;
    std::deque<Node> nodes_{Node{}};               ///< The first is None.
    std::deque<std::vector<std::uint32_t>> items_; ///< A dict's keys and values alternate.
    std::uint32_t root_ = 0;
};

} // namespace fusebench

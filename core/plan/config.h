// What can be tuned about a kernel, and one choice of it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

/// Values for a space's fields, in the space's order.
class Config {
public:
    using Entry = std::pair<std::string, std::int64_t>;

    Config() = default;
    Config(std::initializer_list<Entry> entries) : entries_(entries) {}

    /// Reads what toString() wrote. Throws InputError otherwise.
    static Config parse(std::string_view text);
    /// "XBLOCK=1024 num_warps=4". It is the config's key in the database.
    std::string toString() const;

    std::optional<std::int64_t> find(std::string_view field) const;
    /// For fields that are known to be present.
    std::int64_t operator[](std::string_view field) const;
    /// A copy with one field changed or appended.
    Config with(std::string_view field, std::int64_t value) const;
    const std::vector<Entry>& entries() const { return entries_; }

    auto operator<=>(const Config&) const = default;

private:
    std::vector<Entry> entries_;
};

struct Field {
    enum class Scale : std::uint8_t {
        PowerOfTwo,  ///< Neighbours are double and half, like block sizes and warps.
        Stepped,     ///< Neighbours are one stride more and less, like stage counts.
        Categorical, ///< Every other value is a neighbour.
    };

    std::string name;
    Scale scale = Scale::PowerOfTwo;
    std::int64_t minimum = 1;
    std::int64_t maximum = 1;
    int reach = 1;           ///< Neighbours lie within this many steps.
    std::int64_t stride = 1; ///< From one value to the next, unless they are powers of two.
};

struct Space {
    std::vector<Field> fields; ///< In the order in which a descent visits them.
    /// Rules out combinations of values. It sees only configs whose fields are within their bounds.
    std::function<bool(const Config&)> rule;

    bool allows(const Config& config) const;
    /// `start` with a user's values for some fields. Throws InputError, with the cause, unless that is
    /// allowed.
    Config edited(const Config& start, const Config& wish) const;
};

} // namespace fusebench

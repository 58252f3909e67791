// A Python expression as plain data: an FX node's argument, or a symbolic size.
#pragma once

#include "core/graph/scalar.h"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

struct Term {
    enum class Kind : std::uint8_t {
        None,
        Bool, ///< `integer` is 0 or 1.
        Integer,
        Real,
        String,    ///< `text`
        Name,      ///< `text`, maybe dotted: "torch.float32", "s77".
        Node,      ///< The result of the graph's node number `integer`, named `text`.
        List,      ///< `items`. Tuples are lists too.
        Call,      ///< `text`(`items`). Keyword arguments are Keyword items.
        Keyword,   ///< `text` = `items[0]`
        Operator,  ///< `text` applied to one or two `items`.
        Subscript, ///< `items[0]`[`items[1]`]
        Attribute, ///< `items[0]`.`text`, where `items[0]` is more than a name.
    };

    Kind kind = Kind::None;
    std::int64_t integer = 0;
    double real = 0;
    std::string text;
    std::vector<Term> items;

    static Term ofInteger(std::int64_t value) { return {.kind = Kind::Integer, .integer = value}; }
    static Term ofScalar(Scalar value);
    static Term of(Kind kind, std::string text, std::vector<Term> items = {});

    bool is(Kind other) const { return kind == other; }
    /// The value of a Bool, Integer or Real.
    std::optional<Scalar> number() const;
    /// As Python would print it.
    std::string toString() const;
    /// Visits this term and all those inside it.
    void visit(const std::function<void(const Term&)>& visitor) const;
};

constexpr auto enumNames(Term::Kind) {
    return std::array{"none", "bool", "integer", "real",     "string",    "name",     "node",
                      "list", "call", "keyword", "operator", "subscript", "attribute"};
}

/// Finds an argument among positional ones followed by Keyword terms. A position of -1 means
/// keyword only. Returns null if it is absent or None.
const Term* findArgument(const std::vector<Term>& arguments, int position, std::string_view keyword);

} // namespace fusebench

// Rows of a Table from ordinary values. An empty text or optional becomes an unknown cell.
#pragma once

#include "core/support/containers.h"
#include "core/support/enum_names.h"
#include "core/support/table.h"

#include <functional>
#include <optional>

namespace fusebench {

using Row = std::vector<Cell>;
using RowSink = std::function<void(const Row&)>;

template <class Value> Cell cell(const Value& value) {
    if constexpr (std::is_same_v<Value, Cell>) {
        return value;
    } else if constexpr (NamedEnum<Value>) {
        return cell(nameOf(value));
    } else if constexpr (requires { value.toString(); }) {
        return cell(value.toString());
    } else if constexpr (std::is_same_v<Value, std::string>) {
        return value.empty() ? Cell() : Cell(value);
    } else if constexpr (std::is_integral_v<Value>) {
        return static_cast<std::int64_t>(value);
    } else if constexpr (std::is_floating_point_v<Value>) {
        return value;
    } else {
        return value ? cell(*value) : Cell();
    }
}

template <class... Values> Row row(const Values&... values) {
    return {cell(values)...};
}

inline Row operator+(Row a, const Row& b) {
    append(a, b);
    return a;
}

/// Nothing if the cell is unknown, or of another type.
template <class Value> std::optional<Value> valueIn(const Cell& source) {
    const auto* value = std::get_if<Value>(&source);
    return value != nullptr ? std::optional(*value) : std::nullopt;
}

/// Nothing for a text, or an unknown cell.
inline std::optional<double> numberIn(const Cell& source) {
    const auto integer = valueIn<std::int64_t>(source);
    return integer ? std::optional(static_cast<double>(*integer)) : valueIn<double>(source);
}

} // namespace fusebench

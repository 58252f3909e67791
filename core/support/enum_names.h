// Names for enumerations, as they appear in the database, in CSV and on the command line.
#pragma once

#include "core/support/error.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

namespace fusebench {

/// An enumeration has names when `enumNames(value)` gives them, in the order of its members.
template <class Enum>
concept NamedEnum = requires(Enum value) { enumNames(value); };

template <NamedEnum Enum> std::string nameOf(Enum value) {
    return enumNames(value).at(static_cast<size_t>(value));
}

template <NamedEnum Enum> std::optional<Enum> findByName(std::string_view name) {
    const auto names = enumNames(Enum{});
    const auto found = std::find(names.begin(), names.end(), name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

template <NamedEnum Enum> Enum fromName(std::string_view name) {
    if (const auto value = findByName<Enum>(name)) {
        return *value;
    }
    std::string known;
    for (const char* each : enumNames(Enum{})) {
        known += (known.empty() ? "" : ", ") + std::string(each);
    }
    throw InputError("'" + std::string(name) + "' is not one of: " + known);
}

} // namespace fusebench

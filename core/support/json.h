// nlohmann-json, taught our enumerations, std::optional and std::variant. It is heavy: include it from .cpp
// files and from other *_json.h headers only.
#pragma once

#include "core/support/enum_names.h"

#include <cmath>
#include <concepts>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <variant>

namespace fusebench {

using Json = nlohmann::json;

/// On one line. Bytes that are not UTF-8, as a file's name may have, are replaced.
inline std::string dumpJson(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace fusebench

template <fusebench::NamedEnum Enum> struct nlohmann::adl_serializer<Enum> {
    static void to_json(json& target, Enum value) { target = fusebench::nameOf(value); }
    static void from_json(const json& source, Enum& value) {
        value = fusebench::fromName<Enum>(source.get_ref<const std::string&>());
    }
};

/// By itself it would cast any real to an integer, which is undefined for one that does not fit.
template <std::integral Integer> struct nlohmann::adl_serializer<Integer> {
    template <class AnyJson> static void to_json(AnyJson& target, Integer value) {
        nlohmann::to_json(target, value);
    }
    template <class AnyJson> static void from_json(const AnyJson& source, Integer& value) {
        using Range = std::numeric_limits<Integer>;
        const auto* real = source.template get_ptr<const double*>();
        if (real != nullptr &&
            !(*real >= static_cast<double>(Range::min()) && *real < std::ldexp(1.0, Range::digits))) {
            throw fusebench::InputError("a number overflows its integer");
        }
        nlohmann::from_json(source, value);
    }
};

template <class Value> struct nlohmann::adl_serializer<std::optional<Value>> {
    static void to_json(json& target, const std::optional<Value>& value) {
        target = value ? json(*value) : json();
    }
    static void from_json(const json& source, std::optional<Value>& value) {
        value = source.is_null() ? std::nullopt : std::optional(source.get<Value>());
    }
};

/// As the position of the alternative, and its value.
template <class... Kinds> struct nlohmann::adl_serializer<std::variant<Kinds...>> {
    static void to_json(json& target, const std::variant<Kinds...>& value) {
        std::visit([&](const auto& body) { target = json::array({value.index(), body}); }, value);
    }
    static void from_json(const json& source, std::variant<Kinds...>& value) {
        size_t kind = 0;
        const auto read = [&]<class Kind> {
            const bool isIt = source.at(0) == kind++;
            return isIt && (value = source.at(1).get<Kind>(), true);
        };
        if (!(read.template operator()<Kinds>() || ...)) {
            throw fusebench::InputError("a value is of an unknown kind");
        }
    }
};

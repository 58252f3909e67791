#include "core/plan/config.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>
#include <fmt/core.h>

namespace fusebench {

Config Config::parse(std::string_view text) {
    Config config;
    for (const std::string_view word : split(text, ' ')) {
        if (word.empty()) {
            continue;
        }
        const auto sides = split(word, '=');
        const auto value = sides.size() == 2 ? parseInteger(sides[1]) : std::nullopt;
        if (!value) {
            throw InputError(fmt::format("'{}' is not FIELD=NUMBER", word));
        }
        config = config.with(sides[0], *value);
    }
    return config;
}

std::string Config::toString() const {
    std::string text;
    for (const auto& [field, value] : entries_) {
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", field, value);
    }
    return text;
}

std::optional<std::int64_t> Config::find(std::string_view field) const {
    for (const auto& [name, value] : entries_) {
        if (name == field) {
            return value;
        }
    }
    return std::nullopt;
}

std::int64_t Config::operator[](std::string_view field) const {
    if (const auto value = find(field)) {
        return *value;
    }
    throw InternalError(fmt::format("the config has no {}", field));
}

Config Config::with(std::string_view field, std::int64_t value) const {
    Config changed = *this;
    for (Entry& entry : changed.entries_) {
        if (entry.first == field) {
            entry.second = value;
            return changed;
        }
    }
    changed.entries_.emplace_back(field, value);
    return changed;
}

Config Space::edited(const Config& start, const Config& wish) const {
    Config config = start;
    for (const auto& [name, value] : wish.entries()) {
        const auto field = std::ranges::find(fields, name, &Field::name);
        if (start.find(name) == value) {
            continue;
        }
        if (field == fields.end()) {
            std::vector<std::string> names;
            std::ranges::transform(fields, std::back_inserter(names), &Field::name);
            throw InputError(fmt::format("{} cannot be set for this kernel, which has {} to tune", name,
                                         names.empty() ? "nothing" : join(names, ", ")));
        }
        const bool isPower = field->scale == Field::Scale::PowerOfTwo;
        if (value < field->minimum || value > field->maximum || (isPower && (value & (value - 1)) != 0)) {
            throw InputError(fmt::format("{} is {} from {} to {}, not {}", name,
                                         isPower ? "a power of two" : "a number", field->minimum,
                                         field->maximum, value));
        }
        if ((value - field->minimum) % field->stride != 0) {
            throw InputError(fmt::format("{} goes from {} in steps of {}, so it cannot be {}", name,
                                         field->minimum, field->stride, value));
        }
        config = config.with(name, value);
    }
    if (config != start && rule && !rule(config)) {
        throw InputError("these values do not go together for this kernel: " + config.toString());
    }
    return config;
}

bool Space::allows(const Config& config) const {
    const bool withinBounds = std::all_of(fields.begin(), fields.end(), [&](const Field& field) {
        const auto value = config.find(field.name);
        return value && *value >= field.minimum && *value <= field.maximum &&
               (*value - field.minimum) % field.stride == 0;
    });
    return withinBounds && (!rule || rule(config));
}

} // namespace fusebench

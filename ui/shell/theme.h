#pragma once

#include "core/support/enum_names.h"

#include <array>
#include <cstdint>

namespace fusebench {

enum class Theme : std::uint8_t { System, Light, Dark };

constexpr auto enumNames(Theme) {
    return std::array{"system", "light", "dark"};
}

void applyTheme(Theme theme);
/// For a projector. It must come before the window is made.
void enlargeType();

} // namespace fusebench

// The window's few colours. They are Okabe and Ito's, which colour-blind readers can tell apart,
// and each is backed by a shape wherever it is used.
#pragma once

#include <QColor>

namespace fusebench::colours {

constexpr QColor kernel(0, 114, 178);  ///< Generated kernels, and their times.
constexpr QColor library(230, 159, 0); ///< Library calls.
constexpr QColor good(0, 158, 115);    ///< Accepted, or best.
constexpr QColor bad(213, 94, 0);      ///< Refused, failed or spilled.
constexpr QColor selected(204, 121, 167);

/// `share` of the way from `background` to `colour`.
inline QColor tint(const QColor& background, const QColor& colour, float share) {
    const auto mix = [&](float from, float to) { return from + (to - from) * share; };
    return QColor::fromRgbF(mix(background.redF(), colour.redF()), mix(background.greenF(), colour.greenF()),
                            mix(background.blueF(), colour.blueF()));
}

} // namespace fusebench::colours

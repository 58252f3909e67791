// The window's few colours. They are Okabe and Ito's, which colour-blind readers can tell apart,
// and each is backed by a shape wherever it is used.
#pragma once

#include <QColor>
#include <QPalette>
#include <array>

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

/// For what is only to be told from its neighbours.
inline QColor category(int number) {
    constexpr std::array all{kernel,
                             good,
                             QColor(86, 180, 233),
                             bad,
                             QColor(120, 94, 240),
                             QColor(221, 204, 60),
                             QColor(136, 34, 85)};
    return all.at(number % all.size());
}

/// From 0 to 1, pale yellow to dark red. Its lightness falls throughout, so hue is not needed to read it.
inline QColor heat(double share) {
    const auto part = static_cast<float>(std::clamp(share, 0.0, 1.0) * 2);
    return part < 1 ? tint({255, 244, 190}, {240, 140, 40}, part)
                    : tint({240, 140, 40}, {140, 20, 20}, part - 1);
}

/// Between the palette's paper and its ink.
inline QColor ink(const QPalette& palette, float share) {
    return tint(palette.color(QPalette::Base), palette.color(QPalette::Text), share);
}

/// Light enough to be read on a dark palette.
inline QColor legible(const QPalette& palette, const QColor& colour) {
    return palette.color(QPalette::Base).lightnessF() < 0.5F ? tint(colour, Qt::white, 0.3F) : colour;
}

inline QColor textOn(const QColor& background) {
    return qGray(background.rgb()) > 140 ? Qt::black : Qt::white;
}

} // namespace fusebench::colours

// Users' text on its way into Qt, where it must stay text.
#pragma once

#include <QString>
#include <string_view>

namespace fusebench {

inline QString toQt(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// A tool tip would take tags for markup.
inline QString asTip(const QString& text) {
    constexpr int longest = 1500;
    return text.isEmpty() ? text
                          : "<qt>" + (text.size() > longest ? text.left(longest) + "…" : text)
                                         .toHtmlEscaped()
                                         .replace('\n', "<br>");
}

/// A lone ampersand would become a shortcut.
inline QString asMenuText(QString text) {
    return text.replace('&', "&&");
}

} // namespace fusebench

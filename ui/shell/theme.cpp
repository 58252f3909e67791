#include "ui/shell/theme.h"

#include "ui/widgets/colours.h"

#include <QApplication>
#include <QToolTip>

namespace fusebench {
namespace {

QPalette paletteOf(const QColor& window, const QColor& paper, const QColor& text) {
    QPalette palette(window);
    palette.setColor(QPalette::Button, colours::tint(window, paper.lightness() < 128 ? text : paper, 0.08F));
    palette.setColor(QPalette::Base, paper);
    palette.setColor(QPalette::ToolTipBase, paper);
    palette.setColor(QPalette::AlternateBase, colours::tint(paper, text, 0.04F));
    palette.setColor(QPalette::PlaceholderText, colours::tint(paper, text, 0.55F));
    for (const auto role :
         {QPalette::Text, QPalette::WindowText, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, colours::tint(window, text, 0.4F));
    }
    palette.setColor(QPalette::Disabled, QPalette::Light, window);
    palette.setColor(QPalette::Highlight, colours::kernel);
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link,
                     colours::legible(palette, colours::kernel).lighter(paper.lightness() < 128 ? 115 : 100));
    return palette;
}

} // namespace

void applyTheme(Theme theme) {
    static const QPalette system = QApplication::palette();
    QApplication::setPalette(theme == Theme::System
                                 ? system
                                 : (theme == Theme::Light
                                        ? paletteOf({240, 240, 240}, Qt::white, {20, 20, 20})
                                        : paletteOf({48, 50, 54}, {28, 30, 33}, {228, 228, 228})));
    QToolTip::setPalette(QApplication::palette());
}

void enlargeType() {
    QFont font = QApplication::font();
    font.setPointSizeF(font.pointSizeF() * 1.22);
    QApplication::setFont(font);
}

} // namespace fusebench

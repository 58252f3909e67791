#include "ui/widgets/code_view.h"

#include "ui/widgets/colours.h"

#include <QFontDatabase>
#include <QRegularExpression>
#include <QTextBlock>

namespace fusebench {
namespace {

/// Its groups are comments, accesses to memory, keywords and numbers.
const QRegularExpression& syntaxOf(KernelCode::Language language) {
    const auto make = [](const QString& comment, const QString& memory, const QString& keywords) {
        return QRegularExpression(
            QString(R"((%1)|\b(%2)|(%3)|\b(0[xf][0-9a-fA-F]+|\d+\.?\d*(?:e[-+]?\d+)?f?)\b)")
                .arg(comment, memory, keywords));
    };
    static const QRegularExpression triton =
        make("#.*", R"(tl\.(?:load|store|atomic_\w+))",
             R"(@[\w.]+|\b(?:def|for|in|if|else|elif|while|return|None|True|False|tl\.\w+)\b)");
    static const QRegularExpression cpp = make(
        "//.*", R"((?:load|store|atomic)\w*)",
        R"(#\s*\w+|\b(?:__\w+|auto|bool|const|constexpr|double|else|extern|float|for|if|int|long|return|static|struct|template|unsigned|using|void|while)\b)");
    static const QRegularExpression ptx =
        make("//.*", R"((?:ld|st|atom|red|cp)\.[\w.:]+)", R"((?<=^|\s)\.?[a-z][\w.:]*(?=\s|;))");
    return language == KernelCode::Language::Triton ? triton
                                                    : (language == KernelCode::Language::Ptx ? ptx : cpp);
}

} // namespace

QFont fixedFont() {
    QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    font.setStyleHint(QFont::Monospace);
    font.setPointSizeF(QFont().pointSizeF() * 0.95);
    return font;
}

CodeView::CodeView(const QString& name) {
    setObjectName(name);
    setReadOnly(true);
    setLineWrapMode(NoWrap);
    setFont(fixedFont());
    setMinimumWidth(60);
    setTabStopDistance(4 * fontMetrics().horizontalAdvance(' '));
    connect(this, &QPlainTextEdit::updateRequest, this, &CodeView::highlightVisible);
}

void CodeView::setCode(const QString& code, KernelCode::Language language, const QString& whenEmpty) {
    language_ = language;
    setPlaceholderText(whenEmpty);
    if (code != toPlainText()) {
        ++generation_;
        setPlainText(code);
    }
}

void CodeView::highlightVisible() {
    const std::array inks{colours::ink(palette(), 0.55F), colours::legible(palette(), colours::bad),
                          colours::legible(palette(), colours::kernel),
                          colours::legible(palette(), colours::good.darker(120))};
    QTextBlock block = firstVisibleBlock();
    for (int lines = height() / fontMetrics().height() + 2; block.isValid() && lines > 0;
         block = block.next(), --lines) {
        if (block.userState() == generation_) {
            continue;
        }
        block.setUserState(generation_);
        QList<QTextLayout::FormatRange> ranges;
        for (const QRegularExpressionMatch& match :
             syntaxOf(language_).globalMatch(block.text().left(1000))) {
            QTextCharFormat format;
            format.setForeground(inks.at(match.lastCapturedIndex() - 1));
            ranges.push_back(
                {static_cast<int>(match.capturedStart()), static_cast<int>(match.capturedLength()), format});
        }
        block.layout()->setFormats(ranges);
    }
}

void CodeView::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        ++generation_;
        highlightVisible();
    }
}

} // namespace fusebench

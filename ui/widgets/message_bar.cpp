#include "ui/widgets/message_bar.h"

#include "ui/widgets/colours.h"

#include <QGuiApplication>
#include <QHBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace fusebench {

MessageBar::MessageBar(QWidget* parent) : QFrame(parent), label_(new QLabel) {
    label_->setObjectName("message");
    label_->setTextFormat(Qt::PlainText);
    label_->setWordWrap(true);
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label_->setMinimumWidth(100);
    auto* close = new QToolButton;
    close->setText(tr("Close"));
    connect(close, &QToolButton::clicked, this, &MessageBar::dismiss);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(8, 4, 4, 4);
    layout->addWidget(label_, 1);
    layout->addWidget(close);
    setAutoFillBackground(true);
    hide();
}

void MessageBar::add(const QString& text, bool isError) {
    if (isError || !showsError_) {
        shown_ = (isError ? tr("Error: ") : tr("Warning: ")) + text;
        showsError_ = isError;
    }
    label_->setText(++count_ > 1 ? tr("%1 (and %2 more in the log)").arg(shown_, QString::number(count_ - 1))
                                 : shown_);
    QPalette tinted = QGuiApplication::palette();
    tinted.setColor(QPalette::Window, colours::tint(tinted.color(QPalette::Base),
                                                    showsError_ ? colours::bad : colours::library, 0.2F));
    setPalette(tinted);
    show();
}

void MessageBar::dismiss() {
    count_ = 0;
    showsError_ = false;
    hide();
}

} // namespace fusebench

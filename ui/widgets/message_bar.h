// Warnings and errors, shown within the window and not in dialogs.
#pragma once

#include <QFrame>

class QLabel;

namespace fusebench {

class MessageBar : public QFrame {
public:
    explicit MessageBar(QWidget* parent = nullptr);

    /// An error stays in view over later warnings until the bar is closed.
    void add(const QString& text, bool isError);
    void dismiss();

private:
    QLabel* label_;
    QString shown_;
    bool showsError_ = false;
    int count_ = 0;
};

} // namespace fusebench

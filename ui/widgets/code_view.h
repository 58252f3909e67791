// Read-only code with highlighting. Only the lines in view are highlighted, so a long listing opens at once.
#pragma once

#include "core/workbench/kernel_code.h"

#include <QPlainTextEdit>

namespace fusebench {

class CodeView : public QPlainTextEdit {
public:
    explicit CodeView(const QString& name);

    /// `whenEmpty` says what would give the code.
    void setCode(const QString& code, KernelCode::Language language, const QString& whenEmpty);

protected:
    void changeEvent(QEvent* event) override;

private:
    void highlightVisible();

    KernelCode::Language language_ = KernelCode::Language::Triton;
    int generation_ = 0; ///< A line's user state, once it is highlighted.
};

QFont fixedFont();

} // namespace fusebench

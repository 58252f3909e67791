// Beside a listing: each line's share of a kernel's stall samples.
#pragma once

#include "core/plan/counters.h"

#include <QPlainTextEdit>

namespace fusebench {

class StallGutter : public QWidget {
public:
    explicit StallGutter(QPlainTextEdit& listing);

    /// The largest share comes first, and its line is scrolled into view. With none, the gutter hides.
    void setStalls(const std::vector<StalledLine>& stalls);

protected:
    void paintEvent(QPaintEvent* event) override;
    bool event(QEvent* event) override;

private:
    /// Those that are in view, each with its row of the gutter.
    std::vector<std::pair<const StalledLine*, QRect>> visibleStalls() const;

    QPlainTextEdit& listing_;
    std::vector<StalledLine> stalls_;
};

} // namespace fusebench

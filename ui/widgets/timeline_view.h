// A step's lanes, with its memory below on the same axis. The wheel zooms; with Shift, the arrows or the
// right button, it pans; a drag chooses a range; F shows all of it.
#pragma once

#include "core/layout/lanes.h"

#include <QWidget>
#include <memory>

namespace fusebench {

class TimelineView : public QWidget {
    Q_OBJECT

public:
    /// The short form has only the phases, the outermost modules, the kernels and the idle time.
    TimelineView(const QString& name, bool isShort);

    /// Keeps the view if the step is as long as before.
    void setLanes(std::shared_ptr<const Lanes> lanes);
    /// For each item, whether it is outlined.
    void setHighlight(std::vector<bool> items);
    void showRange(double from, double to);
    void zoom(double factor, int x);
    /// Of the lanes' first bar with that label. Null if there is none in view.
    QRect rectOf(const std::string& label) const;

    QSize sizeHint() const override;
    QSize minimumSizeHint() const override { return {100, sizeHint().height()}; }

Q_SIGNALS:
    void picked(const fusebench::Bar& bar);
    /// Both are 0 when the range is given up.
    void rangeChosen(double from, double to);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    int rowHeight() const { return fontMetrics().height() + (isShort_ ? 3 : 8); }
    int gutter() const { return fontMetrics().horizontalAdvance("Stream 100") + 6; }
    int topOf(size_t lane) const { return static_cast<int>(lane + 1) * rowHeight(); }
    QRect memoryArea() const;
    /// Of the axis, in a pixel.
    double grain() const { return (to_ - from_) / std::max(width() - gutter(), 1); }
    double xOf(double position) const { return gutter() + (position - from_) / grain(); }
    double positionAt(double x) const { return from_ + (x - gutter()) * grain(); }
    const Bar* barUnder(const QPoint& point) const;
    QString tipAt(const QPoint& point) const;
    void pan(double pixels) { showRange(from_ + pixels * grain(), to_ + pixels * grain()); }

    QColor colourOfBar(BarKind kind) const;
    void paintAxis(QPainter& painter) const;
    void paintLane(QPainter& painter, size_t lane) const;
    void paintMemory(QPainter& painter) const;
    void paintLegend(QPainter& painter) const;

    bool isShort_;
    std::shared_ptr<const Lanes> lanes_ = std::make_shared<Lanes>();
    std::vector<const Lane*> shown_;
    std::vector<std::pair<QColor, QString>> legend_;
    std::int64_t peakBytes_ = 0;
    std::vector<bool> highlight_;
    double from_ = 0;
    double to_ = 1;
    QPoint pressedAt_;
    std::optional<std::pair<double, double>> range_;
};

} // namespace fusebench

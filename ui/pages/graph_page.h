// The graph with its fused groups. Drag or scroll to pan; Ctrl with the wheel, or + and -, to zoom;
// F to fit everything.
#pragma once

#include "ui/state/workspace.h"
#include "ui/widgets/graph_painter.h"

#include <QWidget>

namespace fusebench {

class GraphPage : public QWidget {
public:
    explicit GraphPage(Workspace& workspace);

    /// Where a part of the drawing is in the widget.
    QRect onScreen(const Rect& rect) const { return view().mapRect(toQt(rect)).toRect(); }

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QTransform view() const;
    QRectF canvas() const;
    double scaleThatFits() const;
    void showStart();
    void reveal();
    void zoom(double factor, const QPointF& fixed);
    void moveTo(const QPointF& centre);

    Workspace& workspace_;
    std::optional<GraphPainter> painter_;
    QPointF centre_; ///< The point of the drawing that is in the middle of the canvas.
    double scale_ = 1;
    bool untouched_ = true; ///< Until the user moves the view, it follows the widget's size.
    QPointF lastMouse_;
    double dragged_ = 0;
};

} // namespace fusebench

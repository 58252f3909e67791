// A drawn plan to move about in, with a legend and a minimap. Drag or scroll to pan; Ctrl with the wheel, or
// + and -, to zoom; F to fit everything, and Z the selection.
#pragma once

#include "ui/state/workspace.h"
#include "ui/widgets/graph_painter.h"

#include <QWidget>

namespace fusebench {

/// What a focus lights up: its calls, and its node or all those of its source line or buffer.
Highlight highlightOf(const Document& document, const Focus& focus);
Scene sceneOf(const std::shared_ptr<const Document>& document, std::shared_ptr<const PlanDrawing> drawing);

class GraphView : public QWidget {
    Q_OBJECT

public:
    GraphView(const QString& name, Workspace& workspace, bool hasMinimap);

    /// It shows all of the drawing if that can be read, and otherwise its first layers, or its top.
    void setScene(Scene scene);
    void setColours(CallColours colours);
    void setHighlight(Highlight highlight);
    const GraphPainter& painter() const { return painter_; }

    /// Of the highlight, or of a layer, in the drawing. Null if it is not drawn.
    QRectF highlightBounds() const;
    QRectF boundsOfLayer(int layer) const;
    /// Pans, unless the top of that part is in view.
    void reveal(const QRectF& part);
    void zoomTo(const QRectF& part);
    void fit();
    void zoom(double factor, const QPointF& fixed);
    double scale() const { return scale_; }
    /// Where a part of the drawing is in the widget.
    QRect onScreen(const QRectF& part) const { return view().mapRect(part).toRect(); }
    /// Puts that point of the drawing there.
    void pin(const QPointF& point, const QPointF& onScreen, double scale);

    /// The whole drawing, as PNG, SVG, PDF or DOT, by a job.
    void save(const Path& file);
    void askToSave();

Q_SIGNALS:
    /// With Ctrl held, `adds` is set.
    void picked(const fusebench::Focus& focus, bool adds);
    void layerToggled(int layer);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QTransform view() const;
    QRect legend() const;
    QRect minimap() const;
    QRectF canvas() const;
    QRectF whole() const;
    QTransform toMinimap() const;
    double scaleThatFits(const QRectF& part) const;
    void showStart();
    void moveTo(const QPointF& centre);
    void paintMinimap(QPainter& painter);

    Workspace& workspace_;
    bool hasMinimap_;
    GraphPainter painter_;
    QPixmap overview_; ///< Null when it is to be painted again.
    QPointF centre_;   ///< The point of the drawing that is in the middle of the canvas.
    double scale_ = 1;
    bool untouched_ = true; ///< Until the user moves the view, it follows the widget's size.
    bool dragsMinimap_ = false;
    bool openedOnClick_ = false; ///< So that a double click does not fold the layer again.
    QPointF lastMouse_;
    double dragged_ = 0;
};

} // namespace fusebench

#include "ui/pages/graph_page.h"

#include <QKeyEvent>
#include <cmath>

namespace fusebench {
namespace {

constexpr double margin = 16;

} // namespace

GraphPage::GraphPage(Workspace& workspace) : workspace_(workspace) {
    setObjectName("graph");
    setFocusPolicy(Qt::StrongFocus);
    connect(&workspace, &Workspace::documentChanged, this, [this] {
        painter_.emplace(*workspace_.document());
        showStart();
    });
    connect(&workspace.selection(), &Selection::changed, this, &GraphPage::reveal);
}

QRectF GraphPage::canvas() const {
    return QRectF(rect()).adjusted(margin, margin, -margin, -margin - fontMetrics().height() - 10);
}

QTransform GraphPage::view() const {
    return QTransform()
        .translate(canvas().center().x(), canvas().center().y())
        .scale(scale_, scale_)
        .translate(-centre_.x(), -centre_.y());
}

double GraphPage::scaleThatFits() const {
    const PlanDrawing& drawing = workspace_.document()->drawing;
    return std::clamp(
        std::min(canvas().width() / (drawing.width + 1), canvas().height() / (drawing.height + 1)), 1e-4,
        1.25);
}

/// All of the graph if it can be read that way, and otherwise its top.
void GraphPage::showStart() {
    constexpr double readable = 0.8;
    const PlanDrawing& drawing = workspace_.document()->drawing;
    const bool fits = scaleThatFits() >= readable * 0.8;
    scale_ = fits ? scaleThatFits() : readable;
    const double halfHeight = canvas().height() / scale_ / 2;
    double left = drawing.width;
    double right = 0;
    for (const auto& vertex : drawing.vertices) {
        if (fits || vertex.rect.y < 2 * halfHeight) {
            left = std::min(left, vertex.rect.x);
            right = std::max(right, vertex.rect.x + vertex.rect.width);
        }
    }
    moveTo({(left + right) / 2, std::min(halfHeight, drawing.height / 2)});
    untouched_ = true;
}

void GraphPage::moveTo(const QPointF& centre) {
    const PlanDrawing& drawing = workspace_.document()->drawing;
    centre_ = {std::clamp(centre.x(), 0.0, drawing.width), std::clamp(centre.y(), 0.0, drawing.height)};
    untouched_ = false;
    update();
}

void GraphPage::reveal() {
    update();
    const Focus& focus = workspace_.selection().focus();
    if (!painter_ || focus == Focus()) {
        return;
    }
    const Document& document = *workspace_.document();
    QRectF target;
    for (const auto& vertex : document.drawing.vertices) {
        if (vertex.step == focus.step &&
            (focus.node.empty() || document.graph.nodes[vertex.node].name == focus.node)) {
            target |= toQt(vertex.rect);
        }
    }
    if (!target.isNull() && !canvas().intersects(view().mapRect(target))) {
        moveTo(
            {target.center().x(),
             std::min(target.center().y(), target.top() + canvas().height() / scale_ / 2 - 4 * lineHeight)});
    }
}

void GraphPage::zoom(double factor, const QPointF& fixed) {
    const QPointF before = view().inverted().map(fixed);
    scale_ = std::clamp(scale_ * factor, std::min(scaleThatFits(), 0.25), 4.0);
    moveTo(centre_ + before - view().inverted().map(fixed));
}

void GraphPage::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    if (!painter_) {
        painter.drawText(
            rect(), Qt::AlignCenter,
            tr("Press Capture, or run your model with TORCH_COMPILE_DEBUG=1.\nThen open, or drop here, its "
               "torch_compile_debug folder or one fx_graph_readable.py."));
        return;
    }
    painter.save();
    painter.setTransform(view());
    painter_->paint(painter, view().inverted().mapRect(QRectF(rect())), palette(),
                    workspace_.selection().focus());
    painter.restore();
    GraphPainter::paintLegend(painter, rect(), palette());
}

void GraphPage::resizeEvent(QResizeEvent* /*event*/) {
    if (painter_ && untouched_) {
        showStart();
    }
}

void GraphPage::mousePressEvent(QMouseEvent* event) {
    lastMouse_ = event->position();
    dragged_ = 0;
}

void GraphPage::mouseMoveEvent(QMouseEvent* event) {
    const QPointF step = event->position() - std::exchange(lastMouse_, event->position());
    dragged_ += step.manhattanLength();
    if (painter_) {
        moveTo(centre_ - step / scale_);
    }
}

void GraphPage::mouseReleaseEvent(QMouseEvent* event) {
    if (!painter_ || dragged_ > 4) {
        return;
    }
    const Document& document = *workspace_.document();
    const QPointF point = view().inverted().map(event->position());
    Focus focus;
    for (const auto& box : document.drawing.boxes) {
        focus.step = toQt(box.rect).contains(point) ? box.step : focus.step;
    }
    for (const auto& vertex : document.drawing.vertices) {
        if (toQt(vertex.rect).contains(point)) {
            focus = {vertex.step, document.graph.nodes[vertex.node].name};
        }
    }
    workspace_.selection().select(focus);
}

void GraphPage::wheelEvent(QWheelEvent* event) {
    if (painter_ && event->modifiers().testFlag(Qt::ControlModifier)) {
        zoom(std::pow(1.0015, event->angleDelta().y()), event->position());
    } else if (painter_) {
        moveTo(centre_ -
               QPointF(event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta()) / scale_);
    }
}

void GraphPage::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const std::map<int, QPointF> arrows{{Qt::Key_Left, {-80, 0}},
                                        {Qt::Key_Right, {80, 0}},
                                        {Qt::Key_Up, {0, -80}},
                                        {Qt::Key_Down, {0, 80}},
                                        {Qt::Key_PageUp, {0, -canvas().height()}},
                                        {Qt::Key_PageDown, {0, canvas().height()}}};
    if (painter_ && arrows.contains(key)) {
        moveTo(centre_ + arrows.at(key) / scale_);
    } else if (painter_ && (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus)) {
        zoom(key == Qt::Key_Minus ? 0.8 : 1.25, canvas().center());
    } else if (painter_ && key == Qt::Key_F) {
        scale_ = scaleThatFits();
        moveTo({workspace_.document()->drawing.width / 2, workspace_.document()->drawing.height / 2});
    } else {
        QWidget::keyPressEvent(event);
    }
}

} // namespace fusebench

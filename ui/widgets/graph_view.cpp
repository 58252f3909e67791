#include "ui/widgets/graph_view.h"

#include "core/formats/output/pictures.h"
#include "core/workbench/exporting.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/graph_hits.h"
#include "ui/widgets/parts.h"
#include "ui/widgets/picture_files.h"

#include <QKeyEvent>
#include <QToolTip>
#include <cmath>

namespace fusebench {
namespace {

constexpr int margin = 12;
constexpr int minimapWidth = 64;

} // namespace

Highlight highlightOf(const Document& document, const Focus& focus) {
    Highlight highlight;
    for (const auto& call : {focus.call, focus.otherCall}) {
        if (call) {
            highlight.calls.insert(*call);
        }
    }
    const auto& nodes = document.graph.nodes;
    const auto node = document.graph.find(
        focus.buffer && focus.node.empty() ? document.plan().buffers[*focus.buffer].name : focus.node);
    for (NodeId id = 0; node && id < count(nodes); ++id) {
        const auto& line = nodes[*node].source;
        if (id == node || (focus.isLine && line && nodes[id].source && nodes[id].source->line == line->line &&
                           nodes[id].source->file == line->file)) {
            highlight.nodes.insert(id);
        }
    }
    return highlight;
}

Scene sceneOf(const std::shared_ptr<const Document>& document, std::shared_ptr<const PlanDrawing> drawing) {
    return {{document, &document->graph}, {document, &document->drawnPlan()}, std::move(drawing)};
}

GraphView::GraphView(const QString& name, Workspace& workspace, bool hasMinimap)
    : workspace_(workspace), hasMinimap_(hasMinimap) {
    setObjectName(name);
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMinimumSize(160, 120);
    painter_.scene = {std::make_shared<Graph>(), std::make_shared<Plan>(), std::make_shared<PlanDrawing>()};
}

void GraphView::setScene(Scene scene) {
    painter_.scene = std::move(scene);
    overview_ = {};
    showStart();
}

void GraphView::setColours(CallColours colours) {
    painter_.colours = std::move(colours);
    overview_ = {};
    update();
}

void GraphView::setHighlight(Highlight highlight) {
    painter_.highlight = std::move(highlight);
    overview_ = {};
    update();
}

QRect GraphView::legend() const {
    return {0, height() - fontMetrics().height() - 10, width(), fontMetrics().height() + 10};
}

QRect GraphView::minimap() const {
    return hasMinimap_ ? QRect(width() - minimapWidth, 0, minimapWidth, legend().top()) : QRect();
}

QRectF GraphView::canvas() const {
    return QRectF(0, 0, width() - minimap().width(), legend().top())
        .adjusted(margin, margin, -margin, -margin);
}

QRectF GraphView::whole() const {
    return {0, 0, painter_.scene.drawing->width + 1, painter_.scene.drawing->height + 1};
}

QTransform GraphView::view() const {
    return QTransform()
        .translate(canvas().center().x(), canvas().center().y())
        .scale(scale_, scale_)
        .translate(-centre_.x(), -centre_.y());
}

/// A tall drawing is widened, or it would be a line.
QTransform GraphView::toMinimap() const {
    const double across = (minimapWidth - 8) / whole().width();
    return QTransform().translate(4, 4).scale(across,
                                              std::min(across, (minimap().height() - 8) / whole().height()));
}

double GraphView::scaleThatFits(const QRectF& part) const {
    return std::clamp(std::min(canvas().width() / part.width(), canvas().height() / part.height()), 1e-5,
                      1.25);
}

void GraphView::showStart() {
    const double readable = 0.085 * font().pointSizeF();
    const bool fits = scaleThatFits(whole()) >= readable * 0.8;
    scale_ = fits ? scaleThatFits(whole())
                  : std::clamp(canvas().width() / whole().width(), readable * 0.8, readable);
    const double halfHeight = canvas().height() / scale_ / 2;
    const PlanDrawing& drawing = *painter_.scene.drawing;
    std::vector<double> across;
    for (const auto& vertex : drawing.vertices) {
        if (vertex.rect.y < 2 * halfHeight) {
            across.push_back(toQt(vertex.rect).center().x());
        }
    }
    std::ranges::sort(across);
    QPointF start(across.empty() ? whole().center().x() : across[across.size() / 2], halfHeight);
    if (!drawing.folds.empty()) {
        const QRectF first =
            toQt(std::ranges::min(drawing.folds, {}, [](const auto& each) { return each.rect.y; }).rect);
        start = {first.center().x(), first.top() < halfHeight ? halfHeight : first.top() + 0.6 * halfHeight};
    }
    moveTo({whole().width() * scale_ <= canvas().width() + 1 ? whole().center().x() : start.x(),
            fits ? whole().center().y()
                 : std::min(start.y(), std::max(whole().height() - halfHeight, whole().center().y()))});
    untouched_ = true;
}

void GraphView::moveTo(const QPointF& centre) {
    centre_ = {std::clamp(centre.x(), 0.0, whole().width()), std::clamp(centre.y(), 0.0, whole().height())};
    untouched_ = false;
    update();
}

void GraphView::pin(const QPointF& point, const QPointF& onScreen, double scale) {
    scale_ = scale;
    moveTo(centre_ + point - view().inverted().map(onScreen));
}

QRectF GraphView::highlightBounds() const {
    const Highlight& highlight = painter_.highlight;
    const PlanDrawing& drawing = *painter_.scene.drawing;
    QRectF ofCalls;
    QRectF ofNodes;
    for (const auto& vertex : drawing.vertices) {
        const bool isInCall = vertex.call && highlight.calls.contains(*vertex.call);
        ofCalls |= isInCall ? toQt(vertex.rect) : QRectF();
        ofNodes |= highlight.nodes.contains(vertex.node) && (isInCall || highlight.calls.empty())
                       ? toQt(vertex.rect)
                       : QRectF();
    }
    for (const auto& box : drawing.boxes) {
        ofCalls |= highlight.calls.contains(box.call) ? toQt(box.rect) : QRectF();
    }
    return ofNodes.isNull() ? ofCalls : ofNodes;
}

QRectF GraphView::boundsOfLayer(int layer) const {
    QRectF bounds;
    const auto add = [&](const auto& item) { bounds |= item.layer == layer ? toQt(item.rect) : QRectF(); };
    std::ranges::for_each(painter_.scene.drawing->vertices, add);
    std::ranges::for_each(painter_.scene.drawing->boxes, add);
    std::ranges::for_each(painter_.scene.drawing->folds, add);
    return bounds;
}

void GraphView::reveal(const QRectF& part) {
    const QRectF shown = view().mapRect(part);
    if (!part.isNull() &&
        !canvas().adjusted(-margin, -margin, margin, 0).contains(QPointF(shown.center().x(), shown.top()))) {
        moveTo({whole().width() * scale_ <= canvas().width() + 1 ? centre_.x() : part.center().x(),
                std::min(part.center().y(), part.top() + canvas().height() / scale_ / 2 - 2 * lineHeight)});
    }
}

void GraphView::zoomTo(const QRectF& part) {
    if (!part.isNull()) {
        scale_ = scaleThatFits(part);
        moveTo(part.center());
    }
}

void GraphView::fit() {
    zoomTo(whole());
}

void GraphView::zoom(double factor, const QPointF& fixed) {
    pin(view().inverted().map(fixed), fixed,
        std::clamp(scale_ * factor, std::min(scaleThatFits(whole()), 0.25), 4.0));
}

void GraphView::paintMinimap(QPainter& painter) {
    if (overview_.isNull()) {
        overview_ = QPixmap(minimap().size() * devicePixelRatioF());
        overview_.setDevicePixelRatio(devicePixelRatioF());
        overview_.fill(colours::ink(palette(), 0.04F));
        QPainter small(&overview_);
        small.setTransform(toMinimap());
        painter_.paintOverview(small, whole());
    }
    painter.drawPixmap(minimap().topLeft(), overview_);
    const QRectF shown =
        toMinimap().mapRect(view().inverted().mapRect(canvas()) & whole()).translated(minimap().topLeft());
    painter.setPen(palette().color(QPalette::Text));
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(shown.adjusted(-2, -2, 2, 2));
}

void GraphView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    painter_.palette = palette();
    painter.save();
    painter.setTransform(view());
    painter_.paint(painter, view().inverted().mapRect(QRectF(rect())));
    painter.restore();
    if (hasMinimap_) {
        paintMinimap(painter);
    }
    painter_.paintLegend(painter, legend());
}

bool GraphView::event(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) {
        overview_ = {};
    } else if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        QToolTip::showText(
            help->globalPos(),
            canvas().contains(help->pos())
                ? asTip(hitAt(painter_.scene, view().inverted().map(QPointF(help->pos())), 3 / scale_).tip)
                : QString(),
            this);
        return true;
    }
    return QWidget::event(event);
}

void GraphView::resizeEvent(QResizeEvent* /*event*/) {
    overview_ = {};
    if (untouched_) {
        showStart();
    }
}

void GraphView::mousePressEvent(QMouseEvent* event) {
    lastMouse_ = event->position();
    dragged_ = 0;
    dragsMinimap_ = minimap().contains(event->pos());
    if (dragsMinimap_) {
        mouseMoveEvent(event);
    }
}

void GraphView::mouseMoveEvent(QMouseEvent* event) {
    const QPointF call = event->position() - std::exchange(lastMouse_, event->position());
    dragged_ += call.manhattanLength();
    moveTo(dragsMinimap_ ? toMinimap().inverted().map(event->position() - minimap().topLeft())
                         : centre_ - call / scale_);
}

void GraphView::mouseReleaseEvent(QMouseEvent* event) {
    if (!dragsMinimap_ && dragged_ <= 4 && event->button() == Qt::LeftButton &&
        !legend().contains(event->pos())) {
        const Hit hit = hitAt(painter_.scene, view().inverted().map(event->position()), 3 / scale_);
        hit.isFold ? Q_EMIT layerToggled(hit.layer.value())
                   : Q_EMIT picked(hit.focus, event->modifiers().testFlag(Qt::ControlModifier));
        openedOnClick_ = hit.isFold;
    }
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event) {
    dragged_ = 100; // Its release is no click.
    if (const Hit hit = hitAt(painter_.scene, view().inverted().map(event->position()), 0);
        hit.layer && !openedOnClick_ && !dragsMinimap_) {
        Q_EMIT layerToggled(*hit.layer);
    }
}

void GraphView::wheelEvent(QWheelEvent* event) {
    if (event->modifiers().testFlag(Qt::ControlModifier)) {
        zoom(std::pow(1.0015, event->angleDelta().y()), event->position());
    } else {
        moveTo(centre_ -
               QPointF(event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta()) / scale_);
    }
}

void GraphView::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const std::map<int, QPointF> arrows{{Qt::Key_Left, {-80, 0}},
                                        {Qt::Key_Right, {80, 0}},
                                        {Qt::Key_Up, {0, -80}},
                                        {Qt::Key_Down, {0, 80}},
                                        {Qt::Key_PageUp, {0, -canvas().height()}},
                                        {Qt::Key_PageDown, {0, canvas().height()}}};
    if (arrows.contains(key)) {
        moveTo(centre_ + arrows.at(key) / scale_);
    } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        zoom(key == Qt::Key_Minus ? 0.8 : 1.25, canvas().center());
    } else if (key == Qt::Key_F || key == Qt::Key_Z) {
        zoomTo(key == Qt::Key_F ? whole() : highlightBounds());
    } else {
        QWidget::keyPressEvent(event);
    }
}

void GraphView::save(const Path& file) {
    painter_.palette = palette();
    workspace_.jobs().start(
        "save " + toQt(file.string()),
        [&workspace = workspace_, source = painter_, file, font = font(), all = whole(),
         legendHeight = legend().height(), title = workspace_.document()->report.graph.title(),
         database = workspace_.database()](const Job& /*job*/) -> Jobs::Finish {
            checkOutput(file, database);
            const QSize size(std::max(qRound(all.width()) + 2 * margin, 800),
                             qRound(all.height()) + 2 * margin + legendHeight);
            if (file.extension() == ".dot" || file.extension() == ".gv") {
                writeFile(file, writeDot(*source.scene.drawing, *source.scene.graph, title));
            } else {
                savePicture(file, size, [&](QPaintDevice& device) {
                    QPainter painter(&device);
                    painter.fillRect(QRect({}, size), source.palette.base());
                    painter.setFont(font);
                    source.paintLegend(painter,
                                       {0, size.height() - legendHeight, size.width(), legendHeight});
                    painter.translate((size.width() - all.width()) / 2, margin);
                    source.paint(painter, all.adjusted(-margin, -margin, margin, margin));
                });
            }
            return
                [&workspace, file] { Q_EMIT workspace.finished(tr("Saved %1.").arg(toQt(file.string()))); };
        });
}

void GraphView::askToSave() {
    askForPaths(
        this, Asking::NewFile, tr("Save the graph"),
        [this](const std::vector<Path>& files) { save(files[0]); }, "graph",
        pictureFilters() << tr("Graphviz (*.dot)"));
}

} // namespace fusebench

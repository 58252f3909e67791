// QCustomPlot's header needs Qt's keywords, which the rest of the window does without.
#undef QT_NO_KEYWORDS

#include "ui/widgets/plot.h"

#include "ui/state/workspace.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/parts.h"
#include "ui/widgets/picture_files.h"

#include <QMenu>
#include <QToolTip>

#include <qcustomplot.h>

namespace fusebench {
namespace {

using Style = Series::Style;
using Scale = Axis::Scale;

class WholeNumberTicker : public QCPAxisTicker {
protected:
    double getTickStep(const QCPRange& range) override {
        return std::max(1.0, std::ceil(QCPAxisTicker::getTickStep(range)));
    }
};

class Backdrop : public QCPLayerable {
public:
    Backdrop(QCustomPlot* plot, const PlotData& data) : QCPLayerable(plot, "main"), data_(data) {}

protected:
    QRect clipRect() const override { return parentPlot()->axisRect()->rect(); }
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override { painter->setAntialiasing(false); }
    void draw(QCPPainter* painter) override {
        const QCPRange x = parentPlot()->xAxis->range();
        const QCPRange y = parentPlot()->yAxis->range();
        if (data_.series.empty()) {
            painter->setFont(parentPlot()->font());
            painter->setPen(colours::ink(parentPlot()->palette(), 0.65F));
            painter->drawText(clipRect(), Qt::AlignCenter | Qt::TextWordWrap, data_.whenEmpty);
        } else if (data_.backdrop) {
            data_.backdrop(*painter, {x.lower, y.lower, x.size(), y.size()}, clipRect());
        }
    }

private:
    const PlotData& data_;
};

bool isLogarithmic(const Axis& axis) {
    return axis.scale == Scale::Log || axis.scale == Scale::PowerOfTwo;
}

void applyAxis(QCPAxis& shown, const Axis& axis, bool isEmpty) {
    QSharedPointer<QCPAxisTicker> ticker(axis.scale == Scale::Count ? new WholeNumberTicker
                                                                    : new QCPAxisTicker);
    if (isLogarithmic(axis)) {
        const auto powers = QSharedPointer<QCPAxisTickerLog>::create();
        powers->setLogBase(axis.scale == Scale::Log ? 10 : 2);
        powers->setTickCount(8);
        ticker = powers;
    } else if (!axis.names.isEmpty()) {
        const auto named = QSharedPointer<QCPAxisTickerText>::create();
        for (int i = 0; i < axis.names.size(); ++i) {
            named->addTick(i, axis.names[i]);
        }
        ticker = named;
    }
    shown.setTicker(ticker);
    shown.setScaleType(isLogarithmic(axis) ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    shown.setLabel(axis.label);
    shown.setVisible(!isEmpty);
    shown.grid()->setVisible(!isEmpty);
}

QCPRange rangeOf(const Axis& axis, const std::vector<Series>& all, double Series::Sample::* coordinate) {
    std::optional<QCPRange> found;
    for (const Series& series : all) {
        for (const auto& sample : series.samples) {
            if (const double value = sample.*coordinate;
                std::isfinite(value) && (value > 0 || !isLogarithmic(axis))) {
                const auto [low, high] = coordinate == &Series::Sample::y && !isLogarithmic(axis)
                                             ? sample.interval.value_or(std::pair(value, value))
                                             : std::pair(value, value);
                found = found.value_or(QCPRange(low, high)).expanded({low, high});
            }
        }
    }
    const QCPRange range = axis.names.isEmpty() ? found.value_or(QCPRange(1, 1))
                                                : QCPRange(0, static_cast<double>(axis.names.size() - 1));
    if (isLogarithmic(axis)) {
        return {range.lower / 1.5, range.upper * 1.5};
    }
    const double margin =
        axis.scale == Scale::Count
            ? std::max(0.5, range.size() * 0.015)
            : std::max({range.size() * 0.08,
                        std::abs(range.upper) * (axis.scale == Scale::FromZero ? 0.08 : 0.01),
                        range.upper == 0 ? 1.0 : 0.0});
    return {axis.scale == Scale::FromZero ? 0 : range.lower - margin, range.upper + margin};
}

} // namespace

Plot::Plot(const QString& name, Workspace& workspace) : workspace_(workspace), plot_(new QCustomPlot(this)) {
    setObjectName(name);
    setMinimumSize(120, 110);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSizeConstraint(QLayout::SetNoConstraint);
    layout->addWidget(plot_);
    new Backdrop(plot_, data_); // The plot owns it.
    plot_->setLocale(QLocale::c());
    plot_->axisRect()->setMinimumMargins({8, 4, 12, 4});
    plot_->setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);

    // The legend has a row of its own, so that it never covers data.
    auto* row = new QCPLayoutGrid;
    plot_->plotLayout()->insertRow(0);
    plot_->plotLayout()->addElement(0, 0, row);
    plot_->plotLayout()->setRowStretchFactor(0, 0.001);
    plot_->plotLayout()->setRowSpacing(0);
    row->addElement(0, 0, plot_->legend);
    row->addElement(0, 1, new QCPLayoutElement(plot_));
    row->setColumnStretchFactor(0, 0.001);
    plot_->legend->setMargins({8, 3, 0, 2});
    plot_->legend->setColumnSpacing(10);
    plot_->legend->setRowSpacing(0);
    plot_->legend->setIconSize(16, 12);
    plot_->legend->setIconTextPadding(4);
    plot_->legend->setBorderPen(Qt::NoPen);
    plot_->legend->setBrush(Qt::NoBrush);
    plot_->legend->setVisible(true);
    applyPalette();

    connect(plot_, &QCustomPlot::mouseDoubleClick, this, &Plot::resetView);
    connect(plot_, &QCustomPlot::mouseWheel, this, [this] { isZoomed_ = true; });
    connect(plot_, &QCustomPlot::mousePress, this, [this](QMouseEvent* event) { pressed_ = event->pos(); });
    connect(plot_, &QCustomPlot::mouseMove, this, [this](QMouseEvent* event) {
        QToolTip::showText(event->globalPosition().toPoint(),
                           asTip(sampleAt(event->pos()).value_or(Series::Sample()).tip), plot_);
    });
    connect(plot_, &QCustomPlot::mouseRelease, this, [this](QMouseEvent* event) {
        const bool wasDragged = (event->pos() - pressed_).manhattanLength() > 4;
        isZoomed_ = isZoomed_ || wasDragged;
        if (const auto sample = sampleAt(event->pos());
            !wasDragged && event->button() == Qt::LeftButton && sample && sample->id) {
            // Later, since the answer may replace the plottables that QCustomPlot is still working on.
            QMetaObject::invokeMethod(
                this, [this, id = *sample->id, x = sample->x] { Q_EMIT picked(id, x); },
                Qt::QueuedConnection);
        }
    });
}

void Plot::applyPalette() {
    const QColor text = palette().color(QPalette::Text);
    plot_->setBackground(palette().color(QPalette::Base));
    plot_->legend->setTextColor(text);
    plot_->legend->setFont(font());
    for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) {
        axis->setBasePen(colours::ink(palette(), 0.6F));
        axis->setTickPen(colours::ink(palette(), 0.6F));
        axis->setSubTicks(false);
        axis->setLabelColor(text);
        axis->setLabelFont(font());
        axis->setLabelPadding(2);
        axis->setPadding(3);
        axis->setTickLabelColor(text);
        axis->setTickLabelFont(font());
        axis->setNumberFormat("g");
        axis->setNumberPrecision(7);
        axis->grid()->setPen(colours::ink(palette(), 0.1F));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
}

void Plot::setData(PlotData shown) {
    isZoomed_ = isZoomed_ && shown.subject == data_.subject;
    data_ = std::move(shown);
    std::erase_if(data_.series, [](const Series& series) { return series.samples.empty(); });
    plot_->clearPlottables();
    applyAxis(*plot_->xAxis, data_.x, data_.series.empty());
    applyAxis(*plot_->yAxis, data_.y, data_.series.empty());
    const bool movesUp = data_.y.scale != Scale::FromZero && data_.y.scale != Scale::Count;
    plot_->axisRect()->setRangeZoom(movesUp ? Qt::Horizontal | Qt::Vertical : Qt::Horizontal);
    plot_->axisRect()->setRangeDrag(plot_->axisRect()->rangeZoom());
    std::ranges::for_each(data_.series, [this](const Series& series) { addSeries(series); });
    wrapLegend();
    isZoomed_ ? plot_->replot(QCustomPlot::rpQueuedReplot) : resetView();
}

void Plot::wrapLegend() {
    int widest = 0;
    int total = 0;
    for (const Series& series : data_.series) {
        const int own = series.name.isEmpty() ? 0 : fontMetrics().horizontalAdvance(series.name) + 32;
        widest = std::max(widest, own);
        total += own;
    }
    plot_->legend->setWrap(total <= width() - 10 ? 0 : std::max((width() - 10) / std::max(widest, 1), 1));
    plot_->legend->setFillOrder(QCPLegend::foColumnsFirst, true);
}

void Plot::addSeries(const Series& series) {
    QVector<double> xs;
    QVector<double> ys;
    QVector<double> below;
    QVector<double> above;
    for (const auto& sample :
         series.style == Style::Swatch ? std::vector<Series::Sample>() : series.samples) {
        xs.push_back(sample.x);
        ys.push_back(sample.y);
        below.push_back(sample.interval ? sample.y - sample.interval->first : qQNaN());
        above.push_back(sample.interval ? sample.interval->second - sample.y : qQNaN());
    }
    const QColor colour = colours::legible(palette(), series.colour);
    QColor fill = colour;
    fill.setAlphaF(series.style == Style::Area ? 0.25F : 0.75F);
    plot_->setAutoAddPlottableToLegend(!series.name.isEmpty());
    QCPAbstractPlottable* added = nullptr;
    if (series.style == Style::Bars || series.style == Style::Swatch) {
        auto* bars = new QCPBars(plot_->xAxis, plot_->yAxis);
        bars->setData(xs, ys, true);
        bars->setWidth(0.36);
        bars->setBrush(fill);
        added = bars;
    } else if (series.style == Style::Steps || series.style == Style::Area) {
        QCPGraph* graph = plot_->addGraph();
        graph->setData(xs, ys, true);
        graph->setLineStyle(QCPGraph::lsStepLeft);
        graph->setBrush(series.style == Style::Area ? QBrush(fill) : QBrush());
        added = graph;
    } else {
        auto* curve = new QCPCurve(plot_->xAxis, plot_->yAxis);
        curve->setData(xs, ys);
        constexpr std::array shapes{QCPScatterStyle::ssDisc, QCPScatterStyle::ssPlus,
                                    QCPScatterStyle::ssTriangle, QCPScatterStyle::ssCross,
                                    QCPScatterStyle::ssCircle};
        if (const auto mark = static_cast<size_t>(series.style); mark < shapes.size()) {
            curve->setLineStyle(QCPCurve::lsNone);
            curve->setScatterStyle(QCPScatterStyle(shapes.at(mark), std::array{6, 4, 9, 8, 12}.at(mark)));
            curve->setAntialiasedScatters(series.style != Style::Specks);
        }
        added = curve;
    }
    added->setName(series.name);
    // Thin lines are drawn many times faster.
    added->setPen(QPen(
        colour, series.style == Style::Specks || series.style == Style::Area || xs.size() > 300 ? 1 : 1.6,
        series.style == Style::Dashes ? Qt::DashLine : Qt::SolidLine));
    if (std::ranges::any_of(below, [](double each) { return !std::isnan(each); })) {
        plot_->setAutoAddPlottableToLegend(false);
        auto* bars = new QCPErrorBars(plot_->xAxis, plot_->yAxis);
        bars->setDataPlottable(added);
        bars->setData(below, above);
        bars->setPen(colour);
        bars->setSymbolGap(0);
        bars->setWhiskerWidth(6);
    }
}

void Plot::resetView() {
    isZoomed_ = false;
    plot_->xAxis->setRange(rangeOf(data_.x, data_.series, &Series::Sample::x));
    plot_->yAxis->setRange(rangeOf(data_.y, data_.series, &Series::Sample::y));
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

QPoint Plot::onScreen(const QPointF& point) const {
    return QPointF(plot_->xAxis->coordToPixel(point.x()), plot_->yAxis->coordToPixel(point.y())).toPoint();
}

std::optional<Series::Sample> Plot::sampleAt(const QPoint& position) const {
    const Series::Sample* nearest = nullptr;
    int distance = 14;
    for (const Series& series : data_.series) {
        for (const auto& sample : series.samples) {
            const QPoint away = std::isfinite(sample.y) && !sample.tip.isEmpty()
                                    ? onScreen({sample.x, sample.y}) - position
                                    : QPoint(distance, 0);
            if (const int own = series.style == Style::Area || series.style == Style::Bars
                                    ? std::abs(away.x())
                                    : away.manhattanLength();
                own < distance) {
                nearest = &sample;
                distance = own;
            }
        }
    }
    if (!plot_->axisRect()->rect().contains(position) || (nearest == nullptr && !data_.behind)) {
        return std::nullopt;
    }
    return nearest != nullptr ? *nearest
                              : data_.behind({plot_->xAxis->pixelToCoord(position.x()),
                                              plot_->yAxis->pixelToCoord(position.y())});
}

void Plot::save(const Path& file) {
    const QSize wanted = size().expandedTo({720, 400});
    savePicture(file, wanted, [&](QPaintDevice& device) {
        QCPPainter painter(&device);
        painter.setMode(QCPPainter::pmVectorized);
        painter.setMode(QCPPainter::pmNonCosmetic);
        plot_->toPainter(&painter, wanted.width(), wanted.height());
    });
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void Plot::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) {
        applyPalette();
        setData(PlotData(data_));
    }
}

void Plot::resizeEvent(QResizeEvent* /*event*/) {
    wrapLegend();
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

void Plot::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(tr("&Reset the zoom"), this, &Plot::resetView);
    menu->addAction(tr("&Copy the picture"), this,
                    [this] { QGuiApplication::clipboard()->setPixmap(plot_->toPixmap(0, 0, 2)); });
    menu->addAction(tr("&Save as…"), this, [this] {
        askForPaths(
            this, Asking::NewFile, tr("Save the plot"),
            [this](const std::vector<Path>& files) {
                try {
                    save(files[0]);
                    Q_EMIT workspace_.finished(tr("Saved %1.").arg(toQt(files[0].string())));
                } catch (const std::runtime_error& error) {
                    Q_EMIT workspace_.jobs().failed(error.what());
                }
            },
            objectName(), pictureFilters());
    });
    menu->popup(event->globalPos());
}

} // namespace fusebench

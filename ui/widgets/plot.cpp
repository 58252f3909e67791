// QCustomPlot's header needs Qt's keywords, which the rest of the window does without.
#undef QT_NO_KEYWORDS

#include "ui/widgets/plot.h"

#include "ui/widgets/colours.h"

#include <QToolTip>
#include <QVBoxLayout>

#include <qcustomplot.h>

namespace fusebench {
namespace {

class WholeNumberTicker : public QCPAxisTicker {
protected:
    double getTickStep(const QCPRange& range) override {
        return std::max(1.0, std::ceil(QCPAxisTicker::getTickStep(range)));
    }
    int getSubTickCount(double /*step*/) override { return 0; }
};

} // namespace

Plot::Plot(const QString& name, QWidget* parent)
    : QWidget(parent), plot_(new QCustomPlot(this)), note_(new QCPItemText(plot_)) {
    setObjectName(name);
    setMinimumHeight(150);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(plot_);

    const QColor ink = palette().color(QPalette::Text);
    const QColor paper = palette().color(QPalette::Base);
    plot_->setBackground(paper);
    for (QCPAxis* axis : {plot_->xAxis, plot_->yAxis}) {
        axis->setBasePen(colours::tint(paper, ink, 0.6F));
        axis->setTickPen(colours::tint(paper, ink, 0.6F));
        axis->setSubTicks(false);
        axis->setLabelColor(ink);
        axis->setTickLabelColor(ink);
        axis->grid()->setPen(colours::tint(paper, ink, 0.1F));
        axis->grid()->setZeroLinePen(Qt::NoPen);
    }
    plot_->xAxis->setTicker(QSharedPointer<WholeNumberTicker>::create());
    plot_->axisRect()->setMinimumMargins({70, 4, 16, 0});
    plot_->axisRect()->setRangeZoom(Qt::Horizontal);
    plot_->axisRect()->setRangeDrag(Qt::Horizontal);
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
    row->setMargins({62, 2, 0, 0});
    plot_->legend->setFillOrder(QCPLegend::foColumnsFirst);
    plot_->legend->setColumnSpacing(14);
    plot_->legend->setIconSize(16, 12);
    plot_->legend->setBorderPen(Qt::NoPen);
    plot_->legend->setBrush(Qt::NoBrush);
    plot_->legend->setTextColor(ink);
    plot_->legend->setVisible(true);

    note_->position->setType(QCPItemPosition::ptAxisRectRatio);
    note_->position->setCoords(0.5, 0.5);
    note_->setColor(colours::tint(paper, ink, 0.6F));

    connect(plot_, &QCustomPlot::mouseDoubleClick, this, &Plot::resetView);
    connect(plot_, &QCustomPlot::mouseMove, this, [this](QMouseEvent* event) {
        const auto* sample = sampleAt(event->pos());
        QToolTip::showText(event->globalPosition().toPoint(),
                           sample != nullptr ? "<qt>" + sample->tip.toHtmlEscaped().replace('\n', "<br>")
                                             : QString(),
                           plot_);
    });
    connect(plot_, &QCustomPlot::mousePress, this, [this](QMouseEvent* event) {
        if (const auto* sample = sampleAt(event->pos())) {
            Q_EMIT picked(static_cast<int>(sample->x));
        }
    });
}

void Plot::setData(PlotData shown) {
    data_ = std::move(shown);
    std::erase_if(data_.series, [](const Series& series) { return series.samples.empty(); });
    plot_->clearPlottables();
    for (const Series& series : data_.series) {
        addSeries(series);
    }
    note_->setText(data_.series.empty() ? data_.whenEmpty : QString());
    plot_->xAxis->setLabel(data_.xLabel);
    plot_->yAxis->setLabel(data_.yLabel);
    plot_->xAxis->setTicks(!data_.series.empty());
    plot_->yAxis->setTicks(!data_.series.empty());
    resetView();
}

void Plot::addSeries(const Series& series) {
    using Style = Series::Style;
    QVector<double> xs;
    QVector<double> ys;
    QVector<double> below;
    QVector<double> above;
    for (const auto& sample : series.samples) {
        xs.push_back(sample.x);
        ys.push_back(sample.y);
        if (sample.interval) {
            below.push_back(sample.y - sample.interval->first);
            above.push_back(sample.interval->second - sample.y);
        }
    }
    QColor fill = series.colour;
    fill.setAlphaF(series.style == Style::Bars ? 0.7F : 0.2F);
    if (series.style == Style::Bars) {
        auto* bars = new QCPBars(plot_->xAxis, plot_->yAxis);
        bars->setName(series.name);
        bars->setData(xs, ys, true);
        bars->setWidth(0.5);
        bars->setPen(series.colour);
        bars->setBrush(fill);
        return;
    }
    QCPGraph* graph = plot_->addGraph();
    graph->setName(series.name);
    graph->setPen(QPen(series.colour, 1.5));
    if (series.style == Style::Area) {
        // The first and the last sample are as wide as the others.
        xs.push_front(xs.front() - 0.5);
        ys.push_front(ys.front());
        xs.push_back(xs.back() + 0.5);
        ys.push_back(ys.back());
        graph->setBrush(fill);
    }
    graph->setData(xs, ys, true);
    graph->setLineStyle(series.style == Style::Area
                            ? QCPGraph::lsStepCenter
                            : (series.style == Style::Steps ? QCPGraph::lsStepLeft : QCPGraph::lsNone));
    if (graph->lineStyle() == QCPGraph::lsNone) {
        const auto shape =
            series.style == Style::Dots
                ? QCPScatterStyle::ssDisc
                : (series.style == Style::Ring ? QCPScatterStyle::ssCircle : QCPScatterStyle::ssCross);
        graph->setScatterStyle(QCPScatterStyle(shape, series.style == Style::Ring ? 12 : 7));
    }
    if (below.size() == xs.size()) {
        auto* bars = new QCPErrorBars(plot_->xAxis, plot_->yAxis);
        bars->removeFromLegend();
        bars->setDataPlottable(graph);
        bars->setData(below, above);
        bars->setPen(series.colour);
        bars->setSymbolGap(0);
    }
}

void Plot::resetView() {
    std::optional<QCPRange> xs;
    std::optional<QCPRange> ys;
    for (const Series& series : data_.series) {
        for (const auto& sample : series.samples) {
            xs = xs.value_or(QCPRange(sample.x, sample.x)).expanded({sample.x, sample.x});
            ys = ys.value_or(QCPRange(sample.y, sample.y)).expanded({sample.y, sample.y});
        }
    }
    const QCPRange x =
        data_.xRange ? QCPRange(data_.xRange->first, data_.xRange->second) : xs.value_or(QCPRange());
    const QCPRange y = ys.value_or(QCPRange());
    const double margin =
        std::max({y.size() * 0.15, y.upper * (data_.fromZero ? 0.1 : 0.02), y.upper == 0 ? 1.0 : 0.0});
    plot_->xAxis->setRange(x.lower - 0.5, x.upper + 0.5);
    plot_->yAxis->setRange(data_.fromZero ? 0 : std::max(y.lower - margin, 0.0), y.upper + margin);
    plot_->replot(QCustomPlot::rpQueuedReplot);
}

const Series::Sample* Plot::sampleAt(const QPoint& position) const {
    const double x = std::round(plot_->xAxis->pixelToCoord(position.x()));
    for (const Series& series : data_.series) {
        const auto found = std::lower_bound(series.samples.begin(), series.samples.end(), x,
                                            [](const auto& sample, double at) { return sample.x < at; });
        if (found != series.samples.end() && found->x == x && !found->tip.isEmpty() &&
            plot_->axisRect()->rect().contains(position)) {
            return &*found;
        }
    }
    return nullptr;
}

} // namespace fusebench

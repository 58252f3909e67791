// A plot of plain data. It is the only code that sees QCustomPlot, whose header is slow to parse.
#pragma once

#include "core/support/files.h"

#include <QColor>
#include <QWidget>
#include <optional>

class QCustomPlot;

namespace fusebench {

class Workspace;

struct Series {
    /// A swatch is only in the legend, for what the backdrop paints; its samples bound the view.
    enum class Style : std::uint8_t {
        Dots,
        Specks,
        Triangles,
        Crosses,
        Ring,
        Line,
        Dashes,
        Steps,
        Area,
        Bars,
        Swatch
    };

    struct Sample {
        double x = 0;
        double y = 0;
        QString tip;
        std::optional<qint64> id; ///< What a click on it picks.
        std::optional<std::pair<double, double>> interval;
    };

    QString name; ///< With none, it is not in the legend.
    Style style = Style::Dots;
    QColor colour;
    std::vector<Sample> samples; ///< Steps, areas and bars need ascending x.
};

struct Axis {
    enum class Scale : std::uint8_t { Linear, FromZero, Count, Log, PowerOfTwo };

    QString label;
    Scale scale = Scale::Linear;
    QStringList names; ///< For a count: in place of 0, 1, 2.
};

struct PlotData {
    Axis x;
    Axis y;
    std::vector<Series> series;
    QString whenEmpty; ///< Shown if there is no sample.
    QString subject;   ///< While it stays the same, so does the user's zoom.
    /// Paints behind the series, given the part of the plane that is shown, and where.
    std::function<void(QPainter&, const QRectF& shown, const QRect& area)> backdrop;
    /// What the backdrop has at a point, where no sample is near.
    std::function<std::optional<Series::Sample>(const QPointF&)> behind;
};

/// The wheel zooms, dragging pans and a double click resets. Its menu saves it.
class Plot : public QWidget {
    Q_OBJECT

public:
    Plot(const QString& name, Workspace& workspace);

    void setData(PlotData shown);
    const PlotData& plotData() const { return data_; }
    QPoint onScreen(const QPointF& point) const;
    /// Throws as savePicture() does.
    void save(const Path& file);

Q_SIGNALS:
    void picked(qint64 id, double x);

protected:
    void changeEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void applyPalette();
    void addSeries(const Series& series);
    void wrapLegend();
    void resetView();
    std::optional<Series::Sample> sampleAt(const QPoint& position) const;

    Workspace& workspace_;
    QCustomPlot* plot_;
    PlotData data_;
    bool isZoomed_ = false;
    QPoint pressed_;
};

} // namespace fusebench

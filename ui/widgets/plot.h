// A plot of plain data. It is the only code that sees QCustomPlot, whose header is slow to parse.
#pragma once

#include <QColor>
#include <QWidget>

class QCustomPlot;
class QCPItemText;

namespace fusebench {

struct Series {
    enum class Style : std::uint8_t { Dots, Crosses, Ring, Steps, Area, Bars };

    struct Sample {
        double x = 0;
        double y = 0;
        std::optional<std::pair<double, double>> interval;
        QString tip;
    };

    QString name;
    Style style = Style::Dots;
    QColor colour;
    std::vector<Sample> samples; ///< In ascending x.
};

struct PlotData {
    QString xLabel;
    QString yLabel;
    std::vector<Series> series;
    QString whenEmpty; ///< Shown if there is no sample.
    bool fromZero = true;
    std::optional<std::pair<double, double>> xRange; ///< So that plots above each other line up.
};

/// x counts things, such as trials or steps. The wheel zooms, dragging pans and a double click resets.
class Plot : public QWidget {
    Q_OBJECT

public:
    explicit Plot(const QString& name, QWidget* parent = nullptr);

    void setData(PlotData shown);
    const PlotData& plotData() const { return data_; }

Q_SIGNALS:
    void picked(int x);

private:
    void addSeries(const Series& series);
    void resetView();
    const Series::Sample* sampleAt(const QPoint& position) const;

    QCustomPlot* plot_;
    QCPItemText* note_;
    PlotData data_;
};

} // namespace fusebench

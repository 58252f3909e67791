#include "ui/pages/sheet_plot.h"

#include "core/support/numbers.h"
#include "core/support/text.h"
#include "ui/state/strings.h"
#include "ui/widgets/colours.h"

#include <cmath>
#include <set>

namespace fusebench {
namespace {

constexpr size_t mostPoints = 1500;
constexpr int mostNamesShown = 8;

struct Spot {
    double x;
    double y;
    std::uint32_t row;
};

std::vector<Spot> thinned(const std::vector<Spot>& points, bool isLogarithmic) {
    const auto scaled = [&](double value) { return isLogarithmic && value > 0 ? std::log(value) : value; };
    const auto [left, right] =
        std::ranges::minmax(points, {}, [&](const Spot& each) { return scaled(each.x); });
    const auto [low, high] =
        std::ranges::minmax(points, {}, [&](const Spot& each) { return scaled(each.y); });
    const auto cellOf = [&](double value, double from, double to, int cells) {
        return to == from
                   ? 0
                   : static_cast<int>((scaled(value) - scaled(from)) / (scaled(to) - scaled(from)) * cells);
    };
    std::set<std::pair<int, int>> taken;
    return filtered(points, [&](const Spot& each) {
        return taken.emplace(cellOf(each.x, left.x, right.x, 110), cellOf(each.y, low.y, high.y, 40)).second;
    });
}

constexpr double mebibyte = 1 << 20;

/// Large counts of bytes would have ticks such as 5e+08.
double unitOf(const Sheet& sheet, const std::string& name) {
    const auto column = sheet.findColumn(name);
    return column && sheet.heading().noteOn(name).unit == Unit::Bytes && sheet.largest(*column) > 4 * mebibyte
               ? mebibyte
               : 1;
}

Axis axisOf(const Sheet& sheet, const std::string& column, bool isLogarithmic) {
    return {toQt(column) + (unitOf(sheet, column) > 1 ? ", MiB" : ""),
            isLogarithmic ? Axis::Scale::Log : Axis::Scale::Linear};
}

QString tipOf(const Sheet& sheet, const Row& cells, std::vector<size_t> columns) {
    for (const char* name : {"name", "config", "kernel_name"}) {
        if (const auto column = sheet.findColumn(name); column && !contains(columns, *column)) {
            columns.insert(columns.begin(), *column);
        }
    }
    QStringList lines;
    for (const size_t column : columns) {
        lines.push_back(
            toQt(sheet.columns()[column] + ": " +
                 readableText(sheet.heading().noteOn(sheet.columns()[column]).unit, cells[column])));
    }
    return lines.join('\n');
}

} // namespace

SheetPlot plotColumns(const TableModel::View& view, const std::string& across, const std::string& up,
                      bool isLogarithmic, const Job& job) {
    const Sheet& sheet = *view.sheet;
    const auto x = sheet.findColumn(across);
    const auto y = sheet.findColumn(up);
    SheetPlot result{{axisOf(sheet, across, isLogarithmic),
                      axisOf(sheet, up, isLogarithmic),
                      {},
                      QObject::tr("Choose two columns that have values."),
                      toQt(across + " " + up) + (isLogarithmic ? " log" : "")}};
    if (!x || !y) {
        return result;
    }
    std::vector<bool> isShown(sheet.size());
    std::ranges::for_each(*view.rows, [&](std::uint32_t row) { isShown[row] = true; });
    std::map<std::string, int> categories;
    std::vector<Spot> points;
    const bool isNumeric = sheet.largest(*x).has_value();
    const auto fits = [&](std::optional<double> value) {
        return value && std::isfinite(*value) && (!isLogarithmic || *value > 0);
    };
    sheet.scan(
        [&](size_t row, const Row& cells) {
            if (isShown[row] && fits(numberIn(cells[*y])) &&
                (isNumeric ? fits(numberIn(cells[*x])) : cells[*x] != Cell())) {
                points.push_back(
                    {isNumeric ? numberIn(cells[*x]).value()
                               : categories.emplace(toString(cells[*x]), count(categories)).first->second,
                     numberIn(cells[*y]).value(), static_cast<std::uint32_t>(row)});
            }
        },
        job);
    if (!isNumeric) {
        result.plot.x.scale = Axis::Scale::Count;
        result.plot.x.names.resize(count(categories) <= mostNamesShown ? count(categories) : 0);
        for (const auto& [name, position] :
             result.plot.x.names.isEmpty() ? decltype(categories)() : categories) {
            result.plot.x.names[position] = toQt(shortened(singleLine(name), 100 / categories.size()));
        }
    }
    const size_t total = points.size();
    points = total > mostPoints ? thinned(points, isLogarithmic) : std::move(points);
    result.note =
        (points.size() < total ? QObject::tr("%1 points stand for %2. ").arg(points.size()).arg(total)
                               : QString()) +
        (total < view.rows->size()
             ? QObject::tr("%1 cannot be plotted.")
                   .arg(toQt(counted(count(*view.rows) - static_cast<int64_t>(total), "row")))
             : QString());
    Series& series = result.plot.series.emplace_back(
        Series{QObject::tr("A row"), points.size() > 500 ? Series::Style::Specks : Series::Style::Dots,
               colours::kernel});
    for (const Spot& point : points) {
        series.samples.push_back({point.x / unitOf(sheet, across), point.y / unitOf(sheet, up),
                                  tipOf(sheet, sheet.row(point.row), {*x, *y}), point.row});
    }
    return result;
}

} // namespace fusebench

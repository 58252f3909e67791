#include "ui/pages/trial_plots.h"

#include "core/support/containers.h"
#include "core/support/text.h"
#include "ui/state/strings.h"
#include "ui/widgets/colours.h"

#include <QDateTime>
#include <cmath>
#include <set>

namespace fusebench {
namespace {

using Style = Series::Style;
using Scale = Axis::Scale;

QString tr(const char* text) {
    return QObject::tr(text);
}

bool hasFailed(const Trial& trial) {
    return !trial.timing && trial.status != TrialStatus::SameBinary;
}

Series::Sample sampleOf(const Trial& trial, double x, double y) {
    const Resources& resources = trial.resources;
    return {x, y,
            toQt(trial.config.toString() + "\n" +
                 (trial.timing ? formatTime(trial.timing->medianUs)
                               : nameOf(trial.status) + ": " + trial.message) +
                 (resources.registers
                      ? "\n" + counted(*resources.registers, "register") + ", " +
                            formatBytes(resources.spillStoreBytes.value_or(0)) + " of spill stores"
                      : "")),
            trial.id};
}

/// Rings around the winner and the selected trial, wherever the plot has them.
PlotData withRings(PlotData plot, const Search& search) {
    const auto winner = std::ranges::find_if(
        search.trials, [&](const Trial& trial) { return trial.config == search.winner; });
    std::array rings{Series{tr("Chosen"), Style::Ring, colours::good},
                     Series{{}, Style::Ring, colours::selected}};
    for (const Series& series : plot.series) {
        for (const auto& sample : series.samples) {
            if (sample.id == search.selected || (winner != search.trials.end() && sample.id == winner->id)) {
                rings.at(sample.id == search.selected ? 1 : 0).samples = {{sample.x, sample.y}};
            }
        }
    }
    plot.series.insert(plot.series.end(), rings.begin(), rings.end());
    plot.subject = search.subject + plot.x.label + plot.y.label;
    return plot;
}

/// One very slow trial would flatten the rest.
Axis timeAxis(const Search& search) {
    double fastest = INFINITY;
    double slowest = 0;
    for (const Trial& trial : search.trials) {
        fastest = std::min(fastest, trial.timing ? trial.timing->medianUs : fastest);
        slowest = std::max(slowest, trial.timing ? trial.timing->medianUs : slowest);
    }
    return {tr("Time, µs"), slowest > 6 * fastest ? Scale::PowerOfTwo : Scale::Linear};
}

Axis fieldAxis(const Search& search, const std::string& field) {
    const bool doubles = std::ranges::all_of(search.trials, [&](const Trial& trial) {
        const int64_t value = trial.config.find(field).value_or(0);
        return value > 0 && (value & (value - 1)) == 0;
    });
    return {toQt(field), doubles ? Scale::PowerOfTwo : Scale::Count};
}

double secondsOf(const Trial& trial) {
    const auto part = [&](size_t at, size_t size) {
        return static_cast<int>(
            parseInteger(
                std::string_view(trial.measuredAt).substr(std::min(at, trial.measuredAt.size()), size))
                .value_or(0));
    };
    return static_cast<double>(QDate(part(0, 4), part(5, 2), part(8, 2)).toJulianDay() -
                               QDate(2020, 1, 1).toJulianDay()) *
               86400 +
           QTime(part(11, 2), part(14, 2), part(17, 2), part(20, 3)).msecsSinceStartOfDay() / 1000.0;
}

} // namespace

PlotData timePlot(const Search& search) {
    Series times{tr("Median, 95% interval"), Style::Dots, colours::kernel};
    Series best{tr("Best so far"), Style::Steps, colours::good};
    Series failed{tr("Failed"), Style::Crosses, colours::bad};
    double slowest = 0;
    for (double x = 1; const Trial& trial : search.trials) {
        if (const auto& timing = trial.timing) {
            times.samples.push_back(sampleOf(trial, x, timing->medianUs));
            times.samples.back().interval = {timing->lowUs, timing->highUs};
            best.samples.push_back({x, best.samples.empty()
                                           ? timing->medianUs
                                           : std::min(timing->medianUs, best.samples.back().y)});
            slowest = std::max(slowest, timing->medianUs);
        } else if (hasFailed(trial)) {
            failed.samples.push_back(sampleOf(trial, x, 0));
        }
        ++x;
    }
    std::ranges::for_each(failed.samples, [&](auto& sample) { sample.y = slowest * 1.05; });
    return withRings({{tr("Trial"), Scale::Count},
                      timeAxis(search),
                      {best, times, failed},
                      tr("No trials yet. Press Tune.")},
                     search);
}

std::vector<std::string> fieldsOf(const Search& search) {
    std::vector<std::string> fields;
    std::map<std::string, std::set<int64_t>> values;
    for (const Trial& trial : search.trials) {
        for (const auto& [field, value] : trial.config.entries()) {
            addOnce(fields, field);
            values[field].insert(value);
        }
    }
    std::ranges::stable_sort(fields, std::greater(),
                             [&](const std::string& field) { return values[field].size(); });
    return fields;
}

PlotData pathPlot(const Search& search, const std::string& across, const std::string& up) {
    Series tried{tr("Tried"), Style::Dots, colours::kernel};
    Series failed{tr("Failed"), Style::Crosses, colours::bad};
    Series path{tr("Descent"), Style::Line, colours::good};
    Series start{tr("Start"), Style::Triangles, colours::library};
    double fastest = INFINITY;
    const bool hasOneField = across == up; // Then the other axis is its time.
    for (const Trial& trial : search.trials) {
        const auto x = trial.config.find(across);
        const auto y = trial.config.find(up);
        if (!x || !y || (hasOneField && !trial.timing)) {
            continue;
        }
        const Series::Sample sample =
            sampleOf(trial, static_cast<double>(*x),
                     hasOneField ? trial.timing.value().medianUs : static_cast<double>(*y));
        (hasFailed(trial) ? failed : (start.samples.empty() ? start : tried)).samples.push_back(sample);
        if (trial.timing && trial.timing->medianUs < 0.999 * fastest) {
            fastest = trial.timing->medianUs;
            path.samples.push_back({sample.x, sample.y});
        }
    }
    return withRings({fieldAxis(search, across),
                      hasOneField ? timeAxis(search) : fieldAxis(search, up),
                      {path, tried, start, failed},
                      tr("The descent's path over two fields.")},
                     search);
}

PlotData registerPlot(const Search& search) {
    Series clean{tr("No spills"), Style::Dots, colours::kernel};
    Series spilling{tr("Spills"), Style::Triangles, colours::bad};
    for (const Trial& trial : search.trials) {
        if (trial.timing && trial.resources.registers) {
            (trial.resources.spillStoreBytes > 0 ? spilling : clean)
                .samples.push_back(
                    sampleOf(trial, static_cast<double>(*trial.resources.registers), trial.timing->medianUs));
        }
    }
    return withRings({{tr("Registers per thread"), Scale::Count},
                      timeAxis(search),
                      {clean, spilling},
                      tr("Registers and spills are known for trials on a GPU.")},
                     search);
}

PlotData lanePlot(const PlanReport& report, int kernel) {
    constexpr double longestPause = 60;
    constexpr size_t mostShown = 3000;
    std::vector<std::tuple<double, int, const Measured<Trial>*>> events;
    for (int i = 0; i < count(report.kernels); ++i) {
        for (const auto& trial : report.kernels[i].trials) {
            events.emplace_back(secondsOf(trial.result), i, &trial);
        }
    }
    std::ranges::sort(events, std::greater());
    const auto pause = std::ranges::adjacent_find(
        events, [](const auto& a, const auto& b) { return std::get<0>(a) - std::get<0>(b) > longestPause; });
    events.resize(
        std::min<size_t>(pause == events.end() ? events.size() : pause - events.begin() + 1, mostShown));
    Series own{tr("This kernel"), Style::Dots, colours::kernel};
    Series others{tr("Other kernels"), Style::Specks, colours::library};
    Series failed{tr("Failed"), Style::Crosses, colours::bad};
    QStringList lanes;
    for (const auto& [seconds, of, trial] : events) {
        lanes.push_back(toQt(trial->result.device + "\n" + trial->setup.deviceModel));
    }
    QStringList names = lanes;
    names.removeDuplicates();
    names.sort();
    for (int i = 0; const auto& [seconds, of, trial] : events) {
        auto sample = sampleOf(trial->result, seconds - std::get<0>(events.back()),
                               static_cast<double>(names.indexOf(lanes[i++])));
        sample.tip.prepend(toQt(report.plan.kernels[of].name) + "\n");
        (hasFailed(trial->result) ? failed : (of == kernel ? own : others)).samples.push_back(sample);
    }
    return {{tr("Seconds from the first trial"), Scale::FromZero},
            {{}, Scale::Count, names},
            {others, own, failed},
            tr("Each device gets a lane once it has trials. The toolbar chooses them.")};
}

} // namespace fusebench

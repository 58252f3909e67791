#include "ui/pages/memory_plots.h"

#include "core/plan/memory.h"
#include "core/support/cells.h"
#include "core/support/text.h"
#include "ui/state/strings.h"
#include "ui/widgets/colours.h"

#include <QPainter>
#include <cmath>
#include <fmt/core.h>
#include <numeric>

namespace fusebench {
namespace {

using Style = Series::Style;
using Scale = Axis::Scale;

constexpr std::array roleColours{colours::library, colours::kernel, colours::good};

QString tr(const char* text) {
    return QObject::tr(text);
}

struct ByteUnit {
    explicit ByteUnit(int64_t highest)
        : power(std::clamp(static_cast<int>(std::log2(static_cast<double>(highest) / 2 + 1) / 10), 0, 3)) {}

    double of(int64_t bytes) const { return std::ldexp(static_cast<double>(bytes), -10 * power); }
    Axis axis(const char* title) const {
        return {tr(title) + ", " + std::array{"bytes", "KiB", "MiB", "GiB"}.at(power), Scale::FromZero};
    }

    int power;
};

/// Paints by columns of pixels, so that its cost follows the widget and not the plan.
struct Stack {
    std::shared_ptr<const Document> document;
    std::vector<std::optional<int64_t>> live;
    std::vector<BufferId> order; ///< From the bottom: those that live longest, so that little moves.
    ByteUnit unit;
    std::optional<BufferId> selected;
    QColor paper;

    template <class Visit> void forEachLive(int call, const Visit& visit) const {
        const auto& buffers = document->plan().buffers;
        int64_t below = 0;
        for (size_t i = 0; live[call] && i < order.size(); ++i) {
            if (const Buffer& buffer = buffers[order[i]];
                buffer.firstCall <= call && call <= buffer.lastCall) {
                visit(order[i], i, below, below + buffer.bytes.value_or(0));
                below += buffer.bytes.value_or(0);
            }
        }
    }

    void paint(QPainter& painter, const QRectF& shown, const QRect& area) const {
        const auto xOf = [&](double call) {
            return qRound(area.left() + (call - shown.left()) / shown.width() * area.width());
        };
        const double pixelsPerByte = unit.of(1) / shown.height() * area.height();
        const auto yOf = [&](int64_t bytes) {
            return area.bottom() + 1 -
                   static_cast<int>(std::lround(static_cast<double>(bytes) * pixelsPerByte));
        };
        std::array<QColor, 4 * roleColours.size()> shades;
        for (size_t i = 0; i < shades.size(); ++i) {
            shades.at(i) =
                colours::tint(paper, roleColours.at(i / 4), 0.5F + 0.17F * static_cast<float>(i % 4));
        }
        const int last = std::min(count(live) - 1, qRound(std::min(shown.right(), 1e9)));
        for (int call = std::max(0, qRound(std::max(shown.left(), -1.0))), end = 0; call <= last;
             call = end) {
            int highest = call;
            for (end = call + 1; end <= last && xOf(end - 0.5) - xOf(call - 0.5) < 2; ++end) {
                highest = live[end] > live[highest] ? end : highest;
            }
            const int left = std::max(xOf(call - 0.5), area.left());
            const int width = std::min(xOf(end - 0.5), area.right() + 1) - left;
            int painted = yOf(0);
            forEachLive(highest, [&](BufferId id, size_t position, int64_t /*low*/, int64_t high) {
                const int top = yOf(high);
                if (top < painted - (id == selected || high == live[highest] ? 0 : 2)) {
                    const auto role = static_cast<size_t>(document->plan().buffers[id].role);
                    painter.fillRect(left, top, width, painted - top,
                                     id == selected ? colours::selected : shades.at(4 * role + position % 4));
                    painted = top;
                }
            });
        }
    }

    std::optional<Series::Sample> at(const QPointF& point) const {
        const int call = qRound(std::clamp(point.x(), -1.0, 1e9));
        if (call < 0 || call >= count(live)) {
            return std::nullopt;
        }
        const Plan& plan = document->plan();
        Series::Sample sample{static_cast<double>(call), 0,
                              toQt(fmt::format("Call {}, {}: {} live", call, plan.calls[call].name,
                                               live[call] ? formatBytes(*live[call]) : "an unknown amount")),
                              -1};
        forEachLive(call, [&](BufferId id, size_t /*position*/, int64_t low, int64_t high) {
            if (unit.of(low) <= point.y() && point.y() < unit.of(high)) {
                const Buffer& buffer = plan.buffers[id];
                sample.id = id;
                sample.tip += toQt(fmt::format("\n{}: {}, from call {} to {}", buffer.name,
                                               formatBytes(high - low), buffer.firstCall, buffer.lastCall));
            }
        });
        return sample;
    }
};

Series peakLine(const QString& name, std::optional<int64_t> bytes, const ByteUnit& unit, double right) {
    return bytes ? Series{name, Style::Dashes, colours::bad, {{0, unit.of(*bytes)}, {right, unit.of(*bytes)}}}
                 : Series();
}

Series peakLine(const Plan& plan, const ByteUnit& unit, double right) {
    return peakLine(tr("This graph's computed peak"), peakBytes(plan), unit, right);
}

} // namespace

const Table* importedTable(const PlanReport& report, const std::string& name) {
    const auto found =
        std::find_if(report.imported->rbegin(), report.imported->rend(), [&](const ImportedTable& each) {
            return each.name == name && !each.table.rows.empty();
        });
    return found == report.imported->rend() ? nullptr : &found->table;
}

PlotData stackPlot(const std::shared_ptr<const Document>& document, std::optional<int> call,
                   std::optional<BufferId> buffer, const QColor& paper) {
    const Plan& plan = document->plan();
    auto live = liveBytes(plan);
    const auto peak = static_cast<int>(std::ranges::max_element(live) - live.begin());
    const int64_t highest = live.at(peak).value_or(0);
    const auto stack =
        std::make_shared<Stack>(Stack{document, std::move(live), std::vector<BufferId>(plan.buffers.size()),
                                      ByteUnit(highest), buffer, paper});
    std::iota(stack->order.begin(), stack->order.end(), 0);
    std::ranges::stable_sort(stack->order, {}, [&](BufferId id) {
        return std::tuple(plan.buffers[id].role != Buffer::Role::Input, -plan.buffers[id].lastCall,
                          plan.buffers[id].firstCall);
    });
    PlotData plot{{tr("Call"), Scale::Count},
                  stack->unit.axis("Live, computed"),
                  {},
                  {},
                  QString::number(document->report.record.id),
                  [stack](QPainter& painter, const QRectF& shown, const QRect& area) {
                      stack->paint(painter, shown, area);
                  },
                  [stack](const QPointF& point) { return stack->at(point); }};
    for (size_t role = 0; const char* name : {"Inputs", "Intermediates", "Outputs"}) {
        plot.series.push_back({tr(name),
                               Style::Swatch,
                               roleColours.at(role++),
                               {{0, 0}, {count(plan.calls) - 1.0, stack->unit.of(highest)}}});
    }
    const auto top = [&](int at) {
        return Series::Sample{static_cast<double>(at), stack->unit.of(stack->live[at].value_or(0))};
    };
    if (stack->live[peak]) {
        plot.series.push_back({peakBytes(plan) ? tr("Peak") : tr("Highest known"),
                               Style::Triangles,
                               colours::bad,
                               {top(peak)}});
    }
    if (call) {
        plot.series.push_back({{},
                               Style::Line,
                               colours::selected,
                               {{top(*call).x, 0}, {top(*call).x, stack->unit.of(highest)}}});
    }
    return plot;
}

PlotData snapshotPlot(const PlanReport& report, std::optional<int64_t> stepPeakBytes) {
    constexpr size_t mostSamples = 600;
    const Table* table = importedTable(report, "snapshot_timeline");
    if (table == nullptr) {
        return {};
    }
    const size_t device = table->columnIndex("device");
    const size_t allocated = table->columnIndex("allocated_bytes");
    const Row& highest = *std::ranges::max_element(
        table->rows, {}, [&](const Row& cells) { return valueIn<int64_t>(cells[allocated]); });
    const ByteUnit unit(valueIn<int64_t>(highest[allocated]).value_or(0));
    Series curve{tr("Snapshot, imported"), Style::Area, colours::kernel};
    // Of events that share a pixel, the highest is kept.
    const size_t stride = table->rows.size() / mostSamples + 1;
    size_t event = 0;
    for (const Row& cells : table->rows) {
        if (cells[device] == highest[device]) {
            const int64_t bytes = valueIn<int64_t>(cells[allocated]).value_or(0);
            if (event % stride == 0 || unit.of(bytes) > curve.samples.back().y) {
                (event % stride == 0 ? curve.samples.emplace_back() : curve.samples.back()) = {
                    static_cast<double>(event), unit.of(bytes), toQt(formatBytes(bytes) + " allocated")};
            }
            ++event;
        }
    }
    return {{tr("Allocation or free"), Scale::Count},
            unit.axis("Allocated"),
            {curve,
             peakLine(tr("The step's computed peak"), stepPeakBytes, unit, static_cast<double>(event - 1))}};
}

PlotData tuningPeakPlot(const PlanReport& report) {
    const ByteUnit unit(peakBytes(report.plan).value_or(1 << 30));
    Series steady{tr("Steady: a kernel's arguments"), Style::Bars, colours::kernel};
    Series tuning{tr("While it was tuned, measured"), Style::Bars, colours::library};
    for (int kernel = 0; kernel < count(report.kernels); ++kernel) {
        const Trial* best = report.kernels[kernel].bestTrial();
        for (const bool isSteady : {true, false}) {
            if (const auto bytes =
                    best == nullptr ? std::nullopt : (isSteady ? best->peakBytes : best->tuningPeakBytes)) {
                (isSteady ? steady : tuning)
                    .samples.push_back(
                        {kernel + (isSteady ? -0.18 : 0.18), unit.of(*bytes),
                         toQt(fmt::format("{}\n{} {}{}", report.plan.kernels[kernel].name,
                                          formatBytes(*bytes), isSteady ? "steady" : "while tuning",
                                          best->hostBytes > 0
                                              ? ", and " + formatBytes(best->hostBytes.value()) +
                                                    " on the host"
                                              : "")),
                         kernel});
            }
        }
    }
    return {{tr("Kernel"), Scale::Count},
            unit.axis("Peak"),
            {steady, tuning,
             steady.samples.empty() ? Series() : peakLine(report.plan, unit, count(report.kernels) - 1.0)},
            tr("Tune to see what tuning takes, beside what each kernel needs.")};
}

} // namespace fusebench

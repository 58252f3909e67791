// Each timed call's rate of arithmetic against its intensity. Both roofs are measured; no data sheet is used.
#include "core/analysis/costs.h"
#include "core/plan/operations.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/plot.h"

#include <cmath>
#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

using Style = Series::Style;

class RooflinePane : public Page {
public:
    explicit RooflinePane(Workspace& owner) : Page(owner, "roofline", tr("a roofline")) {
        setContent(makeColumn({{plot_, 1}, {note_, 0}}), {});
        connect(plot_, &Plot::picked, this,
                [this](qint64 call) { workspace.selection().select({static_cast<int>(call)}); });
    }

private:
    void showDocument() override {
        operations_.clear();
        prepare(
            "operations",
            [shown = sharedDocument()](const Job& /*job*/) {
                return countOperations(shown->graph, shown->plan());
            },
            [this](auto operations) {
                operations_ = std::move(operations);
                showFocus();
            });
    }

    void showFocus() override {
        const PlanReport& report = document().report;
        const Costs costs = costsOf({&report, 1});
        Series kernels{tr("Generated kernels"), Style::Dots, colours::kernel};
        Series matmuls{tr("Library matmuls"), Style::Triangles, colours::library};
        Series selected{tr("Selected"), Style::Ring, colours::selected};
        std::set<std::pair<std::string, double>> seen; // Layers repeat a call.
        for (int position = 0; costs.isTime() && position < count(operations_); ++position) {
            const Call& call = report.plan.calls[position];
            const double operations = operations_[position].value_or(0);
            const double timeUs = costs.ofCalls[0][position].value_or(0);
            const auto bytes = static_cast<double>(call.bytesMoved().value_or(0));
            if (operations <= 0 || timeUs <= 0 || bytes <= 0) {
                continue;
            }
            const Series::Sample sample{operations / bytes, operations / timeUs / 1e6,
                                        toQt(fmt::format("{}\n{}, {}", call.name, formatTime(timeUs),
                                                         formatRate(bytes / timeUs / 1000))),
                                        position};
            if (seen.emplace(call.name, operations).second) {
                (call.kernel ? kernels : matmuls).samples.push_back(sample);
            }
            if (position == focus().call) {
                selected.samples = {sample};
            }
        }
        PlotData plot{{tr("Operations per byte"), Axis::Scale::Log},
                      {tr("Tera-operations/s"), Axis::Scale::Log},
                      {kernels, matmuls, selected},
                      costs.isTime() ? tr("No timed step has arithmetic that can be counted.")
                                     : tr("A roofline needs times. Press Tune, or open a profile."),
                      QString::number(report.record.id)};
        addRoofs(plot, costs);
        plot_->setData(plot);
        note_->setText(costs.isTime()
                           ? toQt(costs.description) + tr(" Operations are counted from the FX nodes; calls "
                                                          "that only move data are not shown.")
                           : QString());
    }

    void addRoofs(PlotData& plot, const Costs& costs) const {
        auto all = plot.series[0].samples;
        append(all, plot.series[1].samples);
        if (all.empty()) {
            return;
        }
        const auto [left, right] = std::ranges::minmax(all, {}, &Series::Sample::x);
        const auto& matmuls = plot.series[1].samples;
        const double ceiling =
            matmuls.empty() ? INFINITY : std::ranges::max(matmuls, {}, &Series::Sample::y).y;
        double ridge = left.x;
        for (const KernelReport& kernel : document().report.kernels) {
            if (const auto& rate = kernel.copyRate; rate && rate->deviceModel == costs.deviceModel) {
                const double slope = rate->bytesPerUs / 1e6;
                ridge = std::min(ceiling / slope, right.x * 2);
                plot.series.push_back({tr("Copy rate, %1").arg(toQt(formatRate(rate->bytesPerUs / 1000))),
                                       Style::Line,
                                       colours::good,
                                       {{left.x / 2, left.x / 2 * slope}, {ridge, ridge * slope}}});
                break;
            }
        }
        if (std::isfinite(ceiling)) {
            plot.series.push_back({tr("Fastest matmul here"),
                                   Style::Dashes,
                                   colours::good,
                                   {{ridge, ceiling}, {right.x * 2, ceiling}}});
        }
    }

    std::vector<std::optional<double>> operations_;
    Plot* plot_ = new Plot("roofline", workspace);
    QLabel* note_ = makeNote();
};

} // namespace

QWidget* makeRooflinePane(Workspace& workspace) {
    return new RooflinePane(workspace);
}

} // namespace fusebench

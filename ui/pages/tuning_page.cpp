// The selected kernel's trials as they come.
#include "core/support/text.h"
#include "core/workbench/tables.h"
#include "ui/pages/pages.h"
#include "ui/state/workspace.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/table_view.h"

#include <QLabel>
#include <QVBoxLayout>

namespace fusebench {
namespace {

using Trials = std::vector<Measured<Trial>>;

QString tipFor(const Trial& trial) {
    return QString::fromStdString(
        trial.config.toString() + "\n" +
        (trial.timing ? formatTime(trial.timing->medianUs) : nameOf(trial.status) + ": " + trial.message));
}

PlotData timePlot(const Trials& trials, const std::optional<Config>& winner) {
    Series times{QObject::tr("Median, with 95% interval"), Series::Style::Dots, colours::kernel};
    Series best{QObject::tr("Best so far"), Series::Style::Steps, colours::good};
    Series chosen{QObject::tr("Chosen"), Series::Style::Ring, colours::good};
    Series failed{QObject::tr("Failed (no time)"), Series::Style::Crosses, colours::bad};
    double slowest = 0;
    for (double x = 1; const auto& [setup, trial] : trials) {
        if (const auto& timing = trial.timing) {
            times.samples.push_back(
                {x, timing->medianUs, std::pair(timing->lowUs, timing->highUs), tipFor(trial)});
            best.samples.push_back({x, best.samples.empty()
                                           ? timing->medianUs
                                           : std::min(timing->medianUs, best.samples.back().y)});
            slowest = std::max(slowest, timing->medianUs);
            if (trial.config == winner) {
                chosen.samples = {{x, timing->medianUs}};
            }
        } else if (trial.status != TrialStatus::SameBinary) {
            failed.samples.push_back({x, 0, std::nullopt, tipFor(trial)});
        }
        ++x;
    }
    for (auto& sample : failed.samples) {
        sample.y = slowest * 1.05;
    }
    return {QObject::tr("Trial"),
            QObject::tr("Time, µs"),
            {best, times, chosen, failed},
            QObject::tr("No trials yet. Press Tune."),
            false,
            std::pair(1, count(trials))};
}

PlotData spillPlot(const Trials& trials) {
    Series stores{QObject::tr("Spill stores"), Series::Style::Bars, colours::bad};
    Series loads{QObject::tr("Spill loads"), Series::Style::Dots, colours::library};
    for (double x = 1; const auto& [setup, trial] : trials) {
        const Resources& resources = trial.resources;
        if (resources.spillStoreBytes && resources.spillLoadBytes) {
            const QString tip =
                tipFor(trial) + QObject::tr("\n%1 registers").arg(resources.registers.value_or(0));
            stores.samples.push_back({x, static_cast<double>(*resources.spillStoreBytes), std::nullopt, tip});
            loads.samples.push_back({x, static_cast<double>(*resources.spillLoadBytes)});
        }
        ++x;
    }
    return {QObject::tr("Trial"),
            QObject::tr("Spills, bytes"),
            {stores, loads},
            trials.empty() ? QString() : QObject::tr("Register spills are known only for trials on a GPU."),
            true,
            std::pair(1, count(trials))};
}

class TuningPage : public QWidget {
public:
    explicit TuningPage(Workspace& workspace) : workspace_(workspace) {
        setObjectName("tuning");
        caption_->setTextFormat(Qt::PlainText);
        caption_->setWordWrap(true);
        caption_->setObjectName("tuning caption");
        auto* layout = new QVBoxLayout(this);
        layout->addWidget(makeTuneChoices(workspace));
        layout->addWidget(caption_);
        layout->addWidget(times_, 4);
        layout->addWidget(spills_, 2);
        layout->addWidget(table_, 3);
        connect(&workspace, &Workspace::documentChanged, this, [this] {
            searched_.reset();
            refresh();
        });
        connect(&workspace, &Workspace::resultsChanged, this, &TuningPage::refresh);
        connect(&workspace, &Workspace::tuningKernel, this, [this](int kernel) {
            // Several searches may run side by side. The page stays with one until it ends.
            const auto& kernels = workspace_.document()->report.kernels;
            if (!searched_ || kernels[*searched_].outcome) {
                searched_ = kernel;
            }
        });
        connect(&workspace.selection(), &Selection::changed, this, [this] {
            searched_.reset();
            refresh();
        });
        connect(times_, &Plot::picked, table_, [this](int trial) { table_->mark(trial - 1); });
        refresh();
    }

private:
    /// The one being searched, or the selected one, or else the costliest.
    std::optional<int> shownKernel() const {
        const Document* document = workspace_.document();
        if (document == nullptr || document->plan().kernels.empty()) {
            return std::nullopt;
        }
        const auto& kernels = document->plan().kernels;
        const auto costliest =
            std::max_element(kernels.begin(), kernels.end(),
                             [](const Kernel& a, const Kernel& b) { return a.bytesMoved < b.bytesMoved; });
        return searched_.value_or(
            workspace_.selectedKernel().value_or(static_cast<int>(costliest - kernels.begin())));
    }

    void refresh() {
        PlanReport shown;
        QString caption = tr("Open a graph that has kernels to tune.");
        std::optional<Config> winner;
        Trials trials;
        if (const auto kernel = shownKernel()) {
            const PlanReport& report = workspace_.document()->report;
            const KernelReport& results = report.kernels[*kernel];
            caption = QString::fromStdString(report.plan.kernels[*kernel].name);
            // Times from different setups are not to be compared, so only one is shown.
            trials = results.trials;
            if (!trials.empty()) {
                const Setup setup =
                    results.outcome && !workspace_.isTuning() ? results.outcome->setup : trials.back().setup;
                std::erase_if(trials, [&](const auto& trial) { return trial.setup != setup; });
                winner = results.outcome && results.outcome->setup == setup ? results.outcome->result.best
                                                                            : std::nullopt;
                caption += tr(", measured on %1.").arg(QString::fromStdString(setup.describe()));
            }
            if (results.outcome && !results.outcome->result.note.empty()) {
                caption += tr("\nNote: %1.").arg(QString::fromStdString(results.outcome->result.note));
            }
            shown = {.graph = report.graph,
                     .plan = {.kernels = {report.plan.kernels[*kernel]}},
                     .kernels = {{.trials = trials}}};
        }
        caption_->setText(caption);
        times_->setData(timePlot(trials, winner));
        spills_->setData(spillPlot(trials));
        table_->setTable(makeTable("trials", {shown}),
                         {"config", "status", "time_us", "num_regs", "spill_store_bytes", "occupancy",
                          "peak_bytes", "tuning_peak_bytes", "message"});
    }

    Workspace& workspace_;
    std::optional<int> searched_;
    QLabel* caption_ = new QLabel;
    Plot* times_ = new Plot("time plot");
    Plot* spills_ = new Plot("spill plot");
    TableView* table_ = new TableView("trials");
};

} // namespace

QWidget* makeTuningPage(Workspace& workspace) {
    return new TuningPage(workspace);
}

} // namespace fusebench

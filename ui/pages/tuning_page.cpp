// What Tune will do, and the selected kernel's trials as they come.
#include "core/support/text.h"
#include "core/workbench/tables.h"
#include "ui/pages/pages.h"
#include "ui/state/workspace.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/table_view.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QSpinBox>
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
        } else {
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
        layout->addLayout(makeChoices());
        layout->addWidget(caption_);
        layout->addWidget(times_, 4);
        layout->addWidget(spills_, 2);
        layout->addWidget(table_, 3);
        connect(&workspace, &Workspace::documentChanged, this, [this] {
            searched_.reset();
            refresh();
        });
        connect(&workspace, &Workspace::resultsChanged, this, &TuningPage::refresh);
        connect(&workspace, &Workspace::tuningKernel, this, [this](int kernel) { searched_ = kernel; });
        connect(&workspace.selection(), &Selection::changed, this, [this] {
            searched_.reset();
            refresh();
        });
        connect(times_, &Plot::picked, table_, [this](int trial) { table_->mark(trial - 1); });
        refresh();
    }

private:
    QLayout* makeChoices() {
        TuneChoices& choices = workspace_.tuneChoices();
        auto* scope = new QComboBox;
        scope->addItems({tr("Selected kernel"), tr("This graph"), tr("Whole model")});
        scope->setCurrentIndex(static_cast<int>(choices.scope));
        connect(scope, &QComboBox::currentIndexChanged, this,
                [&](int index) { choices.scope = static_cast<TuneChoices::Scope>(index); });
        auto* cache = new QComboBox;
        cache->addItems({tr("Cold cache"), tr("Warm cache")});
        cache->setToolTip(
            tr("Cold empties the L2 cache before each sample. Times are never compared across the two."));
        connect(cache, &QComboBox::currentIndexChanged, this,
                [&](int index) { choices.cache = static_cast<CachePolicy>(index); });
        auto* budget = new QSpinBox;
        budget->setRange(0, 86400);
        budget->setSingleStep(10);
        budget->setSuffix(tr(" s budget"));
        budget->setSpecialValueText(tr("No budget"));
        connect(budget, &QSpinBox::valueChanged, this, [&](int seconds) {
            choices.budgetSeconds = seconds > 0 ? std::optional<double>(seconds) : std::nullopt;
        });
        auto* maxAutotune = new QCheckBox(tr("Max autotune"));
        maxAutotune->setObjectName("max autotune");
        maxAutotune->setToolTip(tr("Start from the best of several configs."));
        connect(maxAutotune, &QCheckBox::toggled, this, [&](bool on) { choices.maxAutotune = on; });
        auto* fresh = new QCheckBox(tr("Fresh"));
        fresh->setToolTip(tr("Measure again what the database knows."));
        connect(fresh, &QCheckBox::toggled, this, [&](bool on) { choices.fresh = on; });
        auto* row = new QHBoxLayout;
        for (QWidget* widget : std::initializer_list<QWidget*>{scope, cache, budget, maxAutotune, fresh}) {
            row->addWidget(widget);
        }
        row->addStretch();
        return row;
    }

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
            shown = {.graph = report.graph,
                     .plan = {.kernels = {report.plan.kernels[*kernel]}},
                     .kernels = {{.trials = trials}}};
        }
        caption_->setText(caption);
        times_->setData(timePlot(trials, winner));
        spills_->setData(spillPlot(trials));
        table_->setTable(makeTable("trials", {shown}),
                         {"config", "status", "time_us", "num_regs", "spill_store_bytes", "occupancy",
                          "peak_bytes", "message"});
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

// One kernel's trials as they come, and the way from there to the user's model.
#include "core/analysis/costs.h"
#include "core/support/text.h"
#include "core/tables/tables.h"
#include "ui/dialogs/dialogs.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/pages/trial_plots.h"
#include "ui/state/tuning.h"
#include "ui/widgets/table_view.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

class TuningPage : public Page {
public:
    explicit TuningPage(Workspace& owner) : Page(owner, "tuning", tr("its kernels being tuned")) {
        kernel_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        QWidget* buttons =
            makeRow({{start_, 0}, {stop_, 0}, {kernel_, 1}, {apply_, 0}, {verify_, 0}, {emit_, 0}});
        QWidget* plots = makeSplitter(
            "tuning plots", Qt::Horizontal,
            {{times_, 58},
             {makeColumn({{path_, 1}, {makeRow({{up_, 1}, {new QLabel(tr("over")), 0}, {across_, 1}}), 0}}),
              42}});
        tabs_ = makeTabs({{"trials", tr("Trials"), trials_},
                          {"registers", tr("Registers and spills"), registers_},
                          {"failures", tr("Failures"), failures_},
                          {"devices", tr("Devices"), lanes_},
                          {"workers", tr("Workers"), workers_}});
        connect(&workspace, &Workspace::workersChanged, this, &TuningPage::listWorkers);
        setContent(makeColumn({{makeTuneChoices(workspace), 0},
                               {buttons, 0},
                               {caption_, 0},
                               {makeSplitter("tuning rows", Qt::Vertical, {{plots, 54}, {tabs_, 46}}), 1}}));
        connect(&workspace, &Workspace::tuningKernel, this, [this](int kernel) {
            // Several searches may run side by side. The page stays with one until it ends.
            const auto& kernels = workspace.document()->report.kernels;
            if (!kernels[kernel].trials.empty() &&
                (!searched_ || (kernels.at(*searched_).outcome && !kernels[kernel].outcome))) {
                searched_ = kernel;
            }
        });
        connect(&workspace, &Workspace::documentChanged, this, [this] { searched_.reset(); });
        connect(&workspace.jobs(), &Jobs::changed, this, &TuningPage::enable);
        connect(kernel_, &QComboBox::activated, this, [this](int kernel) { select(kernel, 0); });
        for (QComboBox* field : {across_, up_}) {
            connect(field, &QComboBox::activated, this, [this] {
                fieldsOfUser_ = shownKernel();
                showFocus();
            });
        }
        connect(tabs_, &QTabWidget::currentChanged, this, [this] { isCurrent() ? showFocus() : void(); });
        for (Plot* plot : {times_, path_, registers_, lanes_}) {
            connect(plot, &Plot::picked, this, &TuningPage::selectTrial);
        }
        connect(trials_, &TableView::picked, this,
                [this](int row) { selectTrial(search_.trials.at(row).id); });
        connect(failures_, &TableView::picked, this, [this](int row) { selectTrial(failedIds_.at(row)); });
    }

private:
    QString whyEmpty(const Document& shown) const override {
        return shown.plan().kernels.empty()
                   ? tr("This plan has no kernels to tune. Select another graph.") + describeGaps(shown)
                   : QString();
    }

    /// The one being searched, or the selected one, or else the costliest.
    int shownKernel() const {
        return searched_ ? *searched_
                         : workspace.selectedKernel().value_or(costliestKernel(document().report));
    }

    void select(int kernel, RowId trial) {
        searched_ = workspace.jobs().isRunning(measuringJob) && !document().report.kernels[kernel].outcome
                        ? std::optional(kernel)
                        : std::nullopt;
        workspace.selection().select({.call = workspace.selectedKernel() == kernel
                                                  ? focus().call
                                                  : document().firstCallOfKernel(kernel),
                                      .trial = trial});
        showFocus();
    }

    void selectTrial(RowId id) {
        const auto& kernels = document().report.kernels;
        for (int kernel = 0; kernel < count(kernels); ++kernel) {
            if (std::ranges::any_of(kernels[kernel].trials,
                                    [&](const auto& trial) { return trial.result.id == id; })) {
                return select(kernel, id);
            }
        }
    }

    /// The tab's title counts those that are not simply at work.
    void listWorkers() {
        using State = WorkerStatus::State;
        workers_->setTable(workersTable(workspace.workers()));
        std::vector<std::string> counts;
        for (const State state : {State::Queued, State::Preempted, State::Lost}) {
            if (const auto number = std::ranges::count(workspace.workers(), state, &WorkerStatus::state);
                number > 0) {
                counts.push_back(fmt::format("{} {}", number, nameOf(state)));
            }
        }
        tabs_->setTabText(4, tr("Workers") + (counts.empty() ? "" : toQt(" (" + join(counts, ", ") + ")")));
    }

    void enable() {
        const bool isBusy = workspace.jobs().isRunning(measuringJob);
        if (std::exchange(wasBusy_, isBusy) != isBusy && (isBusy || workspace.tuneChoices().replays())) {
            searched_.reset();
        }
        start_->setEnabled(canTune(workspace));
        stop_->setEnabled(isBusy);
        for (QPushButton* button : {apply_, verify_, emit_}) {
            button->setEnabled(!isBusy);
        }
    }

    void showDocument() override {
        searched_.reset();
        kernel_->clear();
        for (const Kernel& kernel : document().plan().kernels) {
            kernel_->addItem(toQt(kernel.name));
        }
        const bool isNative = document().plan().origin == Origin::Native;
        apply_->setVisible(!isNative);
        verify_->setVisible(!isNative);
        emit_->setVisible(isNative);
        fieldsOfUser_.reset();
        enable();
    }

    void showResults() override {
        const PlanReport& report = document().report;
        Table failures = tableWith("kernel_name config status message");
        failedIds_.clear();
        bool isUnfinished = false;
        for (size_t kernel = 0; kernel < report.kernels.size(); ++kernel) {
            const KernelReport& results = report.kernels[kernel];
            isUnfinished = isUnfinished || !results.outcome || !results.outcome->result.complete;
            for (const auto& [setup, trial] : results.trials) {
                if (!trial.timing && trial.status != TrialStatus::SameBinary) {
                    failures.rows.push_back(
                        row(report.plan.kernels[kernel].name, trial.config, trial.status, trial.message));
                    failedIds_.push_back(trial.id);
                }
            }
        }
        failures_->setTable(failures);
        tabs_->setTabText(2,
                          failedIds_.empty() ? tr("Failures") : tr("Failures (%1)").arg(failedIds_.size()));
        const bool hasBegun = std::ranges::any_of(
            report.kernels, [](const KernelReport& each) { return !each.trials.empty(); });
        start_->setText(workspace.tuneChoices().replays()
                            ? tr("Replay")
                            : (hasBegun && isUnfinished ? tr("Resume") : tr("Tune")));
    }

    void showFocus() override {
        if (std::exchange(followed_, focus()) != focus() && workspace.selectedKernel() &&
            workspace.selectedKernel() != searched_) {
            searched_.reset();
        }
        const int kernel = shownKernel();
        const PlanReport& report = document().report;
        const KernelReport& results = report.kernels[kernel];
        kernel_->setCurrentIndex(kernel);
        // Times from different setups are not to be compared, so only one is shown.
        const Setup setup = results.outcome && (!wasBusy_ || results.trials.empty())
                                ? results.outcome->setup
                                : (results.trials.empty() ? Setup() : results.trials.back().setup);
        const Outcome* outcome =
            results.outcome && results.outcome->setup == setup ? &results.outcome->result : nullptr;
        search_ = {toQt(report.plan.kernels[kernel].name),
                   {},
                   outcome != nullptr ? outcome->best : std::nullopt,
                   focus().trial};
        Table table = makeTable("trials", {});
        std::optional<int> marked;
        for (const auto& trial : results.trials) {
            if (trial.setup == setup) {
                marked = trial.result.id == focus().trial ? count(search_.trials) : marked;
                search_.trials.push_back(trial.result);
                table.rows.push_back(trialRow(report, report.plan.kernels[kernel].name, trial));
            }
        }
        trials_->setTable(table);
        trials_->mark(marked);
        caption_->setText(toQt(describe(results, setup, outcome)));
        showPlots(kernel);
    }

    std::string describe(const KernelReport& results, const Setup& setup, const Outcome* outcome) const {
        std::string text =
            wasBusy_ && workspace.tuneChoices().replays() ? "REPLAY: nothing is being measured. " : "";
        text += search_.trials.empty() ? ""
                                       : fmt::format("Measured on {}, on {}.", setup.describe(),
                                                     search_.trials.back().measuredAt.substr(0, 10));
        if (const auto start = results.baseline(), best = results.best();
            outcome != nullptr && start && best) {
            text += fmt::format(" From {} to {} in the final timing: {}.", formatTime(start->medianUs),
                                formatTime(best->medianUs), replaceAll(nameOf(outcome->verdict), "_", " "));
        }
        text += outcome != nullptr && !outcome->note.empty() ? " Note: " + outcome->note + "." : "";
        if (const auto& seen = results.verification; seen && seen->change) {
            text += fmt::format(" Inside the model: from {} to {}, {}.",
                                formatTime(seen->change->before.medianUs),
                                formatTime(seen->change->after.medianUs),
                                replaceAll(nameOf(seen->change->verdict), "_", " "));
        }
        return text + (results.trialCount > count(results.trials)
                           ? fmt::format(" The Metrics page has all its {} trials.", results.trialCount)
                           : "");
    }

    void showPlots(int kernel) {
        QStringList fields;
        std::ranges::transform(fieldsOf(search_), std::back_inserter(fields),
                               [](const std::string& field) { return toQt(field); });
        setChoices(across_, fields, 0);
        setChoices(up_, fields, 1);
        if (fieldsOfUser_ != kernel) {
            across_->setCurrentIndex(0);
            up_->setCurrentIndex(std::min(1, up_->count() - 1));
        }
        up_->parentWidget()->setVisible(fields.size() > 1);
        times_->setData(timePlot(search_));
        path_->setData(
            pathPlot(search_, across_->currentText().toStdString(), up_->currentText().toStdString()));
        if (tabs_->currentIndex() == 1) {
            registers_->setData(registerPlot(search_));
        } else if (tabs_->currentIndex() == 3) {
            lanes_->setData(lanePlot(document().report, kernel));
        }
    }

    Search search_;
    std::vector<RowId> failedIds_;
    std::optional<int> searched_;
    std::optional<int> fieldsOfUser_; ///< The kernel for which the user chose the path's fields.
    Focus followed_;
    bool wasBusy_ = false;
    QPushButton* start_ = makeButton(
        "start tuning", tr("Resume"), [this] { tune(workspace); },
        tr("What the database knows is not measured again."));
    QPushButton* stop_ = makeButton(
        "stop tuning", tr("Stop"), [this] { workspace.jobs().stop(measuringJob); },
        tr("The best so far is kept."));
    QPushButton* apply_ = makeButton(
        "apply", tr("Apply…"), [this] { askToApply(workspace, this); }, tr("Hand the winners to PyTorch"));
    QPushButton* verify_ = makeButton(
        "verify", tr("Verify…"), [this] { askToVerify(workspace, this); },
        tr("Run your model, and see whether they took"));
    QPushButton* emit_ = makeButton(
        "emit", tr("Emit…"), [this] { askToEmit(workspace, this); },
        tr("Write the plan as PyTorch custom ops"));
    QComboBox* kernel_ = makeChoice("tuned kernel", {});
    QComboBox* across_ = makeChoice("path across", {});
    QComboBox* up_ = makeChoice("path up", {});
    QLabel* caption_ = makeNote("tuning caption");
    Plot* times_ = new Plot("time plot", workspace);
    Plot* path_ = new Plot("path plot", workspace);
    Plot* registers_ = new Plot("register plot", workspace);
    Plot* lanes_ = new Plot("lane plot", workspace);
    TableView* trials_ = new TableView("trials", workspace,
                                       {"config status time_us num_regs spill_store_bytes spill_load_bytes "
                                        "occupancy peak_bytes tuning_peak_bytes device disturbance message",
                                        "time_us spill_store_bytes"});
    TableView* failures_ = new TableView(
        "failures", workspace,
        {"kernel_name config status message", "", "", "", tr("No trial of this plan has failed.")});
    TableView* workers_ = new TableView(
        "workers", workspace,
        {"worker state device_model kernels preemptions losses device detail", "kernels", "", "",
         tr("While you tune, this shows which workers are queued, running, pre-empted or lost.")});
    QTabWidget* tabs_ = nullptr;
};

} // namespace

QWidget* makeTuningPage(Workspace& workspace) {
    return new TuningPage(workspace);
}

} // namespace fusebench

// The demo's guided tour. Its stops name no figures, so that it holds for any recording.
#include "core/analysis/costs.h"
#include "core/analysis/diagnosis.h"
#include "core/analysis/step/tally.h"
#include "ui/shell/panels.h"
#include "ui/state/step.h"
#include "ui/state/workspace.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/parts.h"

#include <QPainter>

namespace fusebench {
namespace {

/// Where a stop leads, in the step and in the plan that it opens.
struct Sight {
    const Step& step;
    const Document& document;

    bool isOpen(const std::optional<Whereabouts>& where) const {
        return where && where->plan == step.planOf(document);
    }

    /// The first call of the kernel with the highest score.
    template <class Score> Focus highest(const Score& score) const {
        std::pair<double, int> best{0, costliestKernel(document.report)};
        for (int kernel = 0; kernel < count(document.report.kernels); ++kernel) {
            best = std::max(best, {score(kernel, document.report.kernels[kernel]), kernel});
        }
        return {document.firstCallOfKernel(best.second)};
    }
};

Focus nothing(const Sight& /*sight*/) {
    return {};
}

Focus costliestModule(const Sight& sight) {
    std::map<std::string, double> costs;
    for (const Tally& each : byModule(sight.step.summary.account, sight.step.summary.memory)) {
        costs[each.module] += each.first.plan && !each.module.empty() ? each.cost.value_or(0) : 0;
    }
    const std::string module =
        std::ranges::max_element(costs, {}, [](const auto& each) { return each.second; })->first;
    const auto where = sight.step.costliestIn(module);
    return {.call = sight.isOpen(where) ? std::optional(where.value().call) : std::nullopt, .module = module};
}

Focus firstFinding(const Sight& sight) {
    const auto& findings = sight.step.summary.findings;
    const auto found =
        std::ranges::find_if(findings, [&](const Finding& each) { return sight.isOpen(each.where); });
    return found == findings.end() ? Focus()
                                   : Focus{.call = found->where.value().call,
                                           .finding = static_cast<int>(found - findings.begin())};
}

Focus slowestCounted(const Sight& sight) {
    return sight.highest([&](int kernel, const KernelReport& /*results*/) {
        const int call = sight.document.firstCallOfKernel(kernel).value();
        const Diagnosis found = diagnose(sight.step.summary, sight.step.planOf(sight.document).value(), call);
        return found.reading != nullptr ? found.timeUs.value_or(0) / found.floorUs.value_or(1) : 0;
    });
}

Focus bestTuned(const Sight& sight) {
    return sight.highest([&](int kernel, const KernelReport& results) {
        const auto before = results.baseline();
        const auto after = results.best();
        return before && after ? (before->medianUs - after->medianUs) * sight.document.plan().callsOf(kernel)
                               : 0;
    });
}

Focus worstSpill(const Sight& sight) {
    const Spill spill = worstSpillIn(sight.document.report);
    return {.call = sight.document.firstCallOfKernel(spill.kernel), .trial = spill.trial};
}

struct Stop {
    const char* page;
    std::optional<Phase> phase; ///< With none, the region whose search spilled most.
    Focus (*find)(const Sight&);
    const char* text;
};

constexpr std::array stops{
    Stop{"summary", Phase::Forward, nothing,
         "One training step of a Llama-type model: where its time goes, and what is worth fixing. PageDown "
         "goes on."},
    Stop{"timeline", Phase::Forward, nothing,
         "The step from left to right: phases, modules, kernels and the GPU's waits, with the memory below. "
         "The wheel zooms."},
    Stop{"graph", Phase::Backward, costliestModule,
         "The costliest module, in the backward graph with its layers folded. Its time and its line are on "
         "the right."},
    Stop{"graph", Phase::Forward, firstFinding,
         "The first finding: its cause, the line to change, and what that would save."},
    Stop{"kernels/code", Phase::Forward, slowestCounted,
         "Why a kernel takes as long as it does: its counters on the right, and its stalls beside the source "
         "and the SASS."},
    Stop{"tuning", Phase::Backward, bestTuned,
         "The kernel that tuning gains most on. Press Replay to watch its recorded descent."},
    Stop{
        "tuning/registers", std::nullopt, worstSpill,
        "From the backend's search of its own kernels: a config that spills registers, and what that costs."},
    Stop{"memory/buffers", Phase::Backward, nothing,
         "The memory peak, beside the allocator's own snapshot. Below are the buffers at the peak, and who "
         "needs them."},
    Stop{"results", Phase::Forward, nothing,
         "What the backend saves of the whole step, timed anew over many more steps, and the regions that "
         "make the difference."},
    Stop{"metrics/tables", Phase::Forward, nothing,
         "Every figure is in a table. Each exports as CSV, and File → Report writes it all as HTML."},
};

class Tour : public QWidget {
public:
    explicit Tour(Workspace& workspace) : workspace_(workspace) {
        setObjectName("tour");
        auto* layout = new QHBoxLayout(this);
        layout->setContentsMargins(8, 3, 6, 3);
        layout->addWidget(text_, 1);
        for (QWidget* button : {back_, next_, makeButton("tour end", tr("End tour"), [this] { hide(); })}) {
            layout->addWidget(button);
        }
        next_->setShortcut(Qt::Key_PageDown);
        back_->setShortcut(Qt::Key_PageUp);
        hide();
        connect(&workspace, &Workspace::graphsChanged, this, [this] {
            setVisible(workspace_.recording().has_value());
            describe(0);
        });
        connect(&workspace, &Workspace::stepChanged, this, [this] {
            if (!workspace_.recording()) {
                step_.reset();
            } else if (!step_) {
                step_ = workspace_.step();
            }
            describe(position_);
        });
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter(this).fillRect(rect(),
                                colours::tint(palette().color(QPalette::Base), colours::kernel, 0.18F));
    }

private:
    void describe(int position) {
        position_ = position;
        text_->setText(
            QString("%1/%2  %3").arg(position + 1).arg(stops.size()).arg(tr(stops.at(position).text)));
        back_->setEnabled(position > 0);
        next_->setEnabled(step_ && position + 1 < count(stops));
    }

    void go(int position) {
        describe(position);
        const Stop& stop = stops.at(position);
        const auto find = [step = step_, stop](const Document& document) {
            return stop.find({*step, document});
        };
        if (!stop.phase) {
            return workspace_.go(workspace_.recording().value().spilling, Origin::Native, stop.page, find);
        }
        for (const PlanReport& report : *step_->summary.reports) {
            if (report.graph.phase == stop.phase) {
                return workspace_.go(report.graph, Origin::Inductor, stop.page, find);
            }
        }
    }

    Workspace& workspace_;
    std::shared_ptr<const Step> step_; ///< The recording's, wherever the user goes meanwhile.
    int position_ = 0;
    QLabel* text_ = makeNote("tour text");
    QPushButton* back_ = makeButton("tour back", tr("Previous"), [this] { go(position_ - 1); });
    QPushButton* next_ = makeButton("tour next", tr("Next"), [this] { go(position_ + 1); });
};

} // namespace

QWidget* makeTour(Workspace& workspace) {
    return new Tour(workspace);
}

} // namespace fusebench

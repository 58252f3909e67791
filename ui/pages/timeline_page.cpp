// The model's step in time, and the totals of a range of it.
#include "core/analysis/step/tally.h"
#include "ui/pages/page.h"
#include "ui/pages/pages.h"
#include "ui/pages/step_views.h"

namespace fusebench {
namespace {

class TimelinePage : public Page {
public:
    explicit TimelinePage(Workspace& owner) : Page(owner, "timeline", tr("its step in time")) {
        rangeLine_->setObjectName("range line");
        setFocusProxy(view_);
        QWidget* totals = makeColumn({{rangeLine_, 0}, {makeRow({{modules_, 4}, {kernels_, 5}}), 1}});
        setContent(makeColumn(
            {{caption_, 0}, {makeSplitter("timeline rows", Qt::Vertical, {{view_, 62}, {totals, 38}}), 1}}));
        connect(view_, &TimelineView::rangeChosen, this, &TimelinePage::showTotals);
    }

private:
    void showResults() override {
        view_->showStep();
        if (std::exchange(step_, workspace.step()) != step_ || !step_) {
            caption_->setText(step_ ? describeAxis() : tr("Reading…"));
            showTotals(0, 0);
        }
    }

    void showFocus() override { view_->showFocus(); }

    QString describeAxis() const {
        const Lanes& lanes = step_->lanes;
        if (lanes.length <= 0) {
            return tr("These files do not tell what runs.") + describeGaps(document());
        }
        if (step_->fitted) {
            const bool isClocked = step_->summary.account.clockedUs.has_value();
            return (isClocked ? tr("The median step, %1 long.")
                              : tr("The median step, an estimated %1 long."))
                       .arg(toQt(lanes.format(lanes.length))) +
                   toQt(step_->describeSlowing());
        }
        if (lanes.isProfiled) {
            const bool isWhole = step_->summary.account.timelines.at(0).bounds == Timeline::Bounds::Whole;
            return (isWhole ? tr("The whole profile, %1 long.")
                            : tr("The median step under the profiler, %1 long."))
                       .arg(toQt(lanes.format(lanes.length))) +
                   toQt(step_->describeSlowing());
        }
        return lanes.isTime ? tr("The calls in the order of their plans, each as wide as its time. Idle time "
                                 "is not shown; Capture records it.")
                            : tr("Widths are estimated from the bytes that each call moves, since there is "
                                 "no profile; Capture takes one.");
    }

    void showTotals(double from, double to) {
        const bool isRange = step_ && to > from;
        Summary part;
        if (isRange) {
            part.reports = step_->summary.reports;
            part.account = partOf(step_->drawn(), from, to);
            const auto format = [&](double amount) { return toQt(step_->lanes.format(amount)); };
            rangeLine_->setText(
                tr("From %1 to %2: %3, of which %4 is busy, in %5 launches")
                    .arg(format(from), format(to), format(to - from), format(part.account.busyUs))
                    .arg(part.account.items.size()));
        } else {
            rangeLine_->setText(tr("The whole step. Drag over a range for its totals; the wheel zooms."));
        }
        modules_->fill(step_.get(), isRange ? &part : nullptr);
        kernels_->fill(step_.get(), isRange ? &part : nullptr);
    }

    std::shared_ptr<const Step> step_;
    QLabel* caption_ = makeNote("timeline caption");
    QLabel* rangeLine_ = makeHeading();
    StepTimeline* view_ = new StepTimeline("timeline", workspace, false);
    StepTableView* modules_ = new StepTableView(
        "range modules", "modules", workspace, {"module phase share time_us bytes_moved", "share", "module"});
    StepTableView* kernels_ =
        new StepTableView("range kernels", "kernels", workspace,
                          {"what shape share time_us bytes_moved", "share", "what shape"});
};

} // namespace

QWidget* makeTimelinePage(Workspace& workspace) {
    return new TimelinePage(workspace);
}

} // namespace fusebench

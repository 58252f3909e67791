// Live bytes for each step, and the buffers that hold them.
#include "core/plan/memory.h"
#include "core/support/text.h"
#include "ui/pages/pages.h"
#include "ui/state/workspace.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/plot.h"
#include "ui/widgets/table_view.h"

#include <QLabel>
#include <QVBoxLayout>

namespace fusebench {
namespace {

class MemoryPage : public QWidget {
public:
    explicit MemoryPage(Workspace& workspace) : workspace_(workspace) {
        setObjectName("memory");
        caption_->setTextFormat(Qt::PlainText);
        caption_->setWordWrap(true);
        auto* layout = new QVBoxLayout(this);
        layout->addWidget(plot_, 3);
        layout->addWidget(caption_);
        layout->addWidget(buffers_, 2);
        plot_->setData({.whenEmpty = tr("Open a graph to see the memory that each step holds.")});
        connect(&workspace, &Workspace::documentChanged, this, &MemoryPage::refresh);
        connect(&workspace.selection(), &Selection::changed, this, &MemoryPage::refresh);
        connect(plot_, &Plot::picked, this, [this](int step) { workspace_.selection().select({step, {}}); });
    }

private:
    void refresh() {
        if (workspace_.document() == nullptr) {
            return;
        }
        const Plan& plan = workspace_.document()->plan();
        const auto live = liveBytes(plan);
        const auto peak = static_cast<int>(std::max_element(live.begin(), live.end()) - live.begin());
        const int chosen = workspace_.selection().focus().step.value_or(peak);
        const bool isLarge = !live.empty() && live[peak] >= 1 << 20;
        Series curve{tr("Live bytes, computed from the plan"), Series::Style::Area, colours::kernel};
        Series highest{peakBytes(plan) ? tr("Peak") : tr("Highest known"), Series::Style::Dots, colours::bad};
        Series selected{tr("Selected step"), Series::Style::Ring, colours::selected};
        for (int step = 0; step < count(live); ++step) {
            // A step with a buffer of unknown size leaves a gap.
            const double amount =
                live[step] ? static_cast<double>(*live[step]) / (isLarge ? 1 << 20 : 1 << 10) : qQNaN();
            curve.samples.push_back(
                {static_cast<double>(step), amount, std::nullopt, describe(plan, step, live[step])});
            if (step == peak) {
                highest.samples = {curve.samples.back()};
            }
            if (step == workspace_.selection().focus().step) {
                selected.samples = {curve.samples.back()};
            }
        }
        plot_->setData({tr("Step"),
                        isLarge ? tr("Live memory, MiB") : tr("Live memory, KiB"),
                        {curve, highest, selected},
                        tr("This graph has no steps.")});
        caption_->setText(live.empty() ? QString()
                                       : (chosen == peak ? tr("The peak. ") : QString()) +
                                             describe(plan, chosen, live[chosen]));
        listBuffers(plan, chosen);
    }

    static QString describe(const Plan& plan, int step, std::optional<int64_t> bytes) {
        return tr("Step %1, %2: %3 live.")
            .arg(QString::number(step), QString::fromStdString(plan.steps[step].name),
                 bytes ? QString::fromStdString(formatBytes(*bytes)) : tr("an unknown amount"));
    }

    void listBuffers(const Plan& plan, int step) {
        Table table{{"buffer", "size_bytes", "role", "first_step", "last_step"}, {}};
        for (const Buffer& buffer : plan.buffers) {
            if (buffer.firstStep <= step && step <= buffer.lastStep) {
                table.rows.push_back({buffer.name, buffer.bytes ? Cell(*buffer.bytes) : Cell(),
                                      nameOf(buffer.role), int64_t{buffer.firstStep},
                                      int64_t{buffer.lastStep}});
            }
        }
        std::stable_sort(table.rows.begin(), table.rows.end(),
                         [](const auto& a, const auto& b) { return a[1] > b[1]; });
        buffers_->setTable(table, table.columns);
    }

    Workspace& workspace_;
    Plot* plot_ = new Plot("memory plot");
    QLabel* caption_ = new QLabel;
    TableView* buffers_ = new TableView("buffers");
};

} // namespace

QWidget* makeMemoryPage(Workspace& workspace) {
    return new MemoryPage(workspace);
}

} // namespace fusebench

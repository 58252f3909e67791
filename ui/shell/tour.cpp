// The demo's guided tour. Its stops name no figures, so that it holds for any recording.
#include "core/analysis/costs.h"
#include "ui/shell/panels.h"
#include "ui/state/workspace.h"
#include "ui/widgets/colours.h"
#include "ui/widgets/parts.h"

#include <QPainter>

namespace fusebench {
namespace {

Focus nothing(const Document& /*document*/) {
    return {};
}

Focus costliestMiss(const Document& document) {
    return document.findings.empty() ? Focus()
                                     : Focus{.call = document.findings[0].example.second,
                                             .otherCall = document.findings[0].example.first};
}

/// The kernel that tuning saves most on.
Focus bestTuned(const Document& document) {
    std::pair<double, int> best{0, costliestKernel(document.report)};
    for (int kernel = 0; kernel < count(document.report.kernels); ++kernel) {
        const auto before = document.report.kernels[kernel].baseline();
        const auto after = document.report.kernels[kernel].best();
        if (before && after) {
            best = std::max(best,
                            {(before->medianUs - after->medianUs) * document.plan().callsOf(kernel), kernel});
        }
    }
    return {document.firstCallOfKernel(best.second)};
}

struct Stop {
    const char* page;
    Phase phase;
    Focus (*find)(const Document&);
    const char* text;
};

constexpr std::array stops{
    Stop{"summary", Phase::Forward, nothing,
         "One training step of GPT-2: where its time goes, what is worth fixing, and what holds its memory. "
         "Every row leads to its evidence."},
    Stop{"timeline", Phase::Forward, nothing,
         "The step from left to right: phases, modules and kernels, with the memory below. The wheel zooms, "
         "and a drag totals a range."},
    Stop{"graph", Phase::Forward, nothing,
         "The forward graph, with its layers folded: blue cards are fused kernels, and a cross marks a "
         "refused fusion. A double click opens the FX nodes."},
    Stop{"fusion/decisions", Phase::Forward, costliestMiss,
         "The missed fusion that costs most, with the reason on the right. The slider goes back through "
         "Inductor's rounds."},
    Stop{"fusion/what-ifs", Phase::Forward, nothing,
         "Fuse and Split plan the graph again, and measure the kernels that change. This one was measured "
         "for the recording."},
    Stop{"kernels/code", Phase::Backward, bestTuned,
         "The backward kernel that tuning gains most on, from the lines of the model down to its PTX."},
    Stop{"tuning/registers", Phase::Backward, bestTuned,
         "Its search, in which every config is checked before it counts. Press Replay to watch the recorded "
         "descent."},
    Stop{"memory/buffers", Phase::Backward, nothing,
         "Live memory by buffer, beside the allocator's own snapshot. Below are the buffers at the peak, and "
         "who needs them."},
    Stop{"metrics/compare", Phase::Forward, nothing,
         "Inductor's configs against the tuned ones, kernel by kernel. Any table exports as CSV, and File → "
         "Report writes it all as HTML."},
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
        next_->setEnabled(position + 1 < count(stops));
    }

    void go(int position) {
        describe(position);
        const Stop& stop = stops.at(position);
        const auto& graphs = workspace_.graphs();
        if (const auto graph =
                std::find_if(graphs.rbegin(), graphs.rend(),
                             [&](const GraphRecord& each) { return each.phase == stop.phase; });
            graph != graphs.rend()) {
            workspace_.go(*graph, Origin::Inductor, stop.page, stop.find);
        }
    }

    Workspace& workspace_;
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

#include "core/workbench/counting.h"
#include "ui/dialogs/commands.h"
#include "ui/dialogs/dialogs.h"
#include "ui/shell/description.h"
#include "ui/shell/panels.h"
#include "ui/shell/verdict.h"
#include "ui/state/step.h"
#include "ui/state/what_ifs.h"
#include "ui/widgets/parts.h"

#include <QClipboard>
#include <QEvent>
#include <QGuiApplication>
#include <QScrollBar>
#include <QTextBrowser>

namespace fusebench {
namespace {

class Inspector : public QWidget {
public:
    explicit Inspector(Workspace& workspace) : workspace_(workspace) {
        text_->setObjectName("inspector");
        text_->setOpenLinks(false);
        text_->setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
        text_->document()->setDefaultStyleSheet("h3 { font-size: medium; margin-top: 10px; margin-bottom: "
                                                "2px } p { margin-top: 4px; margin-bottom: 4px }");
        text_->setPlaceholderText(tr("Select a finding, a module, a kernel or a node."));
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins(0, 0, 4, 4);
        layout->setSpacing(4);
        layout->addWidget(text_);
        layout->addWidget(whyNot_);
        layout->addWidget(makeRow({{try_, 1}, {copy_, 1}}));
        layout->addWidget(makeRow({{fuse_, 1}, {split_, 1}, {count_, 1}}));
        connect(&workspace.selection(), &Selection::changed, this, &Inspector::describe);
        connect(&workspace, &Workspace::stepChanged, this, &Inspector::describe);
        connect(&workspace.jobs(), &Jobs::changed, this, &Inspector::enable);
        connect(&workspace, &Workspace::devicesChanged, this, &Inspector::enable);
        connect(&workspace, &Workspace::resultsChanged, this, [this] {
            const int scrolled = text_->verticalScrollBar()->value();
            describe();
            text_->verticalScrollBar()->setValue(scrolled);
        });
        connect(
            text_, &QTextBrowser::anchorClicked, this,
            [this](const QUrl& url) {
                url.fragment() == "evidence"
                    ? showEvidence()
                    : workspace_.selection().select(focusOfLink(*workspace_.document(), url.fragment()));
            },
            Qt::QueuedConnection);
        enable();
    }

protected:
    void changeEvent(QEvent* event) override {
        if (event->type() == QEvent::PaletteChange) {
            describe();
        }
    }

private:
    std::optional<NodePair> pair(bool fuses) const {
        const auto document = workspace_.document();
        return document ? (fuses ? pairToFuse : pairToSplit)(*document, workspace_.selection().focus())
                        : std::nullopt;
    }

    /// Null if the selection has none.
    const Finding* finding() const { return finding_ ? &step_->summary.findings[*finding_] : nullptr; }

    void describe() {
        const auto document = workspace_.document();
        const Focus& focus = workspace_.selection().focus();
        step_ = document ? workspace_.step() : nullptr;
        finding_ = step_ ? findingInFocus(*step_, *document, focus) : std::nullopt;
        hasCall_ = selectedCall().has_value();
        const QString verdict = step_ ? describeVerdict(*step_, *document, focus, palette()) : "";
        text_->setHtml(document ? verdict + describeFocus(*document, focus, palette(), !verdict.isEmpty())
                                : QString());
        enable();
    }

    void showEvidence() {
        if (finding() != nullptr) {
            workspace_.goToPlace(finding()->where, step_->pageOf(finding()->where, finding_),
                                 {.finding = finding_});
        }
    }

    /// Empty if the finding can be tried.
    QString whyNotToTry(const Finding& about) const {
        if (about.action == Finding::Action::Source) {
            return tr("This is a change to your source. Make it, capture again, and compare the runs.");
        }
        if (workspace_.recording()) {
            return tr("Try runs your script, and a recording has none.");
        }
        return workspace_.jobs().isRunning(measuringJob) ? tr("Something is being measured.") : QString();
    }

    /// The backend also tunes Inductor's kernels, so it tries a faster config too.
    void tryFinding() { askToOptimize(workspace_, window(), toQt(finding()->setting)); }

    void copyChange() {
        const CodePlace& place = finding()->place;
        QGuiApplication::clipboard()->setText(
            (place.file.empty() ? "" : toQt(place.file) + QString(":%1: ").arg(place.line)) +
            toQt(finding()->advice));
    }

    std::optional<Diagnosis> selectedCall() const {
        const auto plan = step_ ? step_->planOf(*workspace_.document()) : std::nullopt;
        const auto call = workspace_.selection().focus().call;
        return plan && call ? std::optional(diagnose(step_->summary, *plan, *call)) : std::nullopt;
    }

    /// Empty if the selection's counters can be read.
    QString whyNotToCount() const {
        const auto& chosen = workspace_.tuneChoices().devices;
        if (!hasCall_) {
            return tr("Select a kernel or a matmul.");
        }
        if (chosen.empty() || chosen[0].find("cuda") == std::string::npos) {
            return tr("Counters are read on a GPU. Choose one in the toolbar.");
        }
        return workspace_.jobs().isRunning(measuringJob) ? tr("Something is being measured.") : QString();
    }

    void countSelection() {
        const CountOptions options{deviceOf(workspace_), workspace_.tuneChoices().python};
        startCommand(workspace_, measuringJob,
                     [step = step_, call = selectedCall().value(), request = workspace_.measuringRequest(),
                      options](const Job& job) {
                         const auto failures = readCounters(request, step->summary, {call}, options, job);
                         return Outcomes{{{}, failures.empty() ? tr("The counters are read.") : QString()},
                                         failures};
                     });
    }

    void enable() {
        const QString whyNoCounters = whyNotToCount();
        count_->setEnabled(whyNoCounters.isEmpty());
        count_->setToolTip(
            asTip(whyNoCounters.isEmpty() ? tr("Reads its hardware counters and stalls.") : whyNoCounters));
        whyNot_->setText(finding() != nullptr ? whyNotToTry(*finding()) : QString());
        whyNot_->setVisible(!whyNot_->text().isEmpty());
        try_->setEnabled(whyNot_->text().isEmpty());
        try_->parentWidget()->setVisible(finding() != nullptr);
        for (const bool fuses : {true, false}) {
            const auto nodes = pair(fuses);
            QPushButton* button = fuses ? fuse_ : split_;
            button->setEnabled(nodes && !workspace_.jobs().isRunning(measuringJob));
            button->setToolTip(
                asTip(nodes ? (fuses ? tr("What if %1 and %2 shared a kernel of the native plan?")
                                     : tr("What if %1 and %2 were in different kernels of the native plan?"))
                                  .arg(toQt(nodes->first), toQt(nodes->second))
                            : (fuses ? tr("Select a refused fusion, or a second kernel with Ctrl.")
                                     : tr("Select a node that has a user in its own kernel."))));
        }
    }

    Workspace& workspace_;
    std::shared_ptr<const Step> step_;
    std::optional<int> finding_;
    bool hasCall_ = false;
    QTextBrowser* text_ = new QTextBrowser;
    QLabel* whyNot_ = makeNote("why not to try");
    QPushButton* try_ = makeButton(
        "try", tr("Try…"), [this] { tryFinding(); },
        tr("Times your script's step without this change, and with it."));
    QPushButton* copy_ = makeButton("copy change", tr("Copy the change"), [this] { copyChange(); });
    QPushButton* fuse_ =
        makeButton("fuse", tr("Fuse"), [this] { tryWhatIf(workspace_, pair(true).value(), true); });
    QPushButton* split_ =
        makeButton("split", tr("Split"), [this] { tryWhatIf(workspace_, pair(false).value(), false); });
    QPushButton* count_ = makeButton("counters", tr("Counters"), [this] { countSelection(); });
};

} // namespace

QWidget* makeInspector(Workspace& workspace) {
    return new Inspector(workspace);
}

} // namespace fusebench

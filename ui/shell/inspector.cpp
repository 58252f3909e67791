#include "ui/shell/description.h"
#include "ui/shell/panels.h"
#include "ui/state/what_ifs.h"
#include "ui/widgets/parts.h"

#include <QEvent>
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
        text_->setPlaceholderText(tr("Select a node or a kernel to see why it was, or was not, fused."));
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins(0, 0, 4, 4);
        layout->setSpacing(4);
        layout->addWidget(text_);
        layout->addWidget(makeRow({{fuse_, 1}, {split_, 1}}));
        connect(&workspace.selection(), &Selection::changed, this, &Inspector::describe);
        connect(&workspace.jobs(), &Jobs::changed, this, &Inspector::enable);
        connect(&workspace, &Workspace::resultsChanged, this, [this] {
            const int scrolled = text_->verticalScrollBar()->value();
            describe();
            text_->verticalScrollBar()->setValue(scrolled);
        });
        connect(
            text_, &QTextBrowser::anchorClicked, this,
            [this](const QUrl& url) {
                workspace_.selection().select(focusOfLink(*workspace_.document(), url.fragment()));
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

    void describe() {
        const auto document = workspace_.document();
        text_->setHtml(document ? describeFocus(*document, workspace_.selection().focus(), palette())
                                : QString());
        enable();
    }

    void enable() {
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
    QTextBrowser* text_ = new QTextBrowser;
    QPushButton* fuse_ =
        makeButton("fuse", tr("Fuse"), [this] { tryWhatIf(workspace_, pair(true).value(), true); });
    QPushButton* split_ =
        makeButton("split", tr("Split"), [this] { tryWhatIf(workspace_, pair(false).value(), false); });
};

} // namespace

QWidget* makeInspector(Workspace& workspace) {
    return new Inspector(workspace);
}

} // namespace fusebench

#include "ui/pages/page.h"

#include "core/support/text.h"

namespace fusebench {

Page::Page(Workspace& owner, const QString& name, QString purpose)
    : workspace(owner), purpose_(std::move(purpose)), notice_(makeNote(name + " notice")) {
    setObjectName(name + " page");
    notice_->setAlignment(Qt::AlignCenter);
    notice_->setMargin(40);
    stack_->addWidget(notice_);
    connect(&workspace, &Workspace::documentChanged, this, [this] { catchUp(Change::Document); });
    connect(&workspace, &Workspace::resultsChanged, this, [this] { catchUp(Change::Results); });
    connect(&workspace, &Workspace::stepChanged, this, [this] { catchUp(Change::Results); });
    connect(&workspace.selection(), &Selection::changed, this, [this] { catchUp(Change::Focus); });
}

void Page::setContent(QWidget* content, const QMargins& margins) {
    content->setContentsMargins(margins);
    stack_->addWidget(content);
}

void Page::showEvent(QShowEvent* /*event*/) {
    catchUp(Change::None);
}

void Page::catchUp(Change change) {
    pending_ = std::max(pending_, change);
    if (!isVisible()) {
        return;
    }
    const Change due = std::exchange(pending_, Change::None);
    if (due == Change::Document) {
        document_ = workspace.document();
        notice_->setText(document_
                             ? whyEmpty(*document_)
                             : tr("Open a model to see %1.\n\nDrop a torch_compile_debug folder, a trace or "
                                  "a profile here, or press Capture.\nThe Summary page has samples.")
                                   .arg(purpose_));
        stack_->setCurrentIndex(notice_->text().isEmpty() ? 1 : 0);
    }
    for (const auto& [level, show] : {std::pair(Change::Document, &Page::showDocument),
                                      {Change::Results, &Page::showResults},
                                      {Change::Focus, &Page::showFocus}}) {
        if (due >= level && isCurrent()) {
            (this->*show)();
        }
    }
}

QString describeGaps(const Document& document) {
    const auto& gaps = document.plan().facts.gaps;
    return "\n\n" + (gaps.empty() && !document.report.hasPlan()
                         ? QObject::tr("Press Capture, or run your model with TORCH_COMPILE_DEBUG=1 and open "
                                       "its folder. What these files do tell is on the Metrics page.")
                         : toQt(join(gaps, "\n")));
}

} // namespace fusebench

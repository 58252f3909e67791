// What all pages do alike. A hidden page does no work: it catches up when it is shown.
#pragma once

#include "ui/state/workspace.h"
#include "ui/widgets/parts.h"

#include <QStackedLayout>

namespace fusebench {

class Page : public QWidget {
protected:
    /// `purpose` completes "Open a model to see".
    Page(Workspace& owner, const QString& name, QString purpose);

    void setContent(QWidget* content, const QMargins& margins = {6, 6, 6, 4});
    /// Anything but the empty string is shown in place of the content. It should say what to do next.
    virtual QString whyEmpty(const Document& /*document*/) const { return {}; }
    /// Called in this order, each also after those above it, and only while there is content.
    virtual void showDocument() {}
    virtual void showResults() {}
    virtual void showFocus() {}

    const Document& document() const { return *document_; }
    const std::shared_ptr<const Document>& sharedDocument() const { return document_; }
    const Focus& focus() const { return workspace.selection().focus(); }
    /// Whether the page has content, and has caught up.
    bool isCurrent() const {
        return document_ && document_ == workspace.document() && stack_->currentIndex() == 1;
    }

    /// `work` runs off the UI thread, and `show` gets its result unless another document is open by then.
    template <class Work, class Show> void prepare(const QString& what, Work work, Show show) {
        workspace.jobs().start(what == "query" ? what : "view " + what,
                               [this, work = std::move(work), show = std::move(show),
                                asked = std::weak_ptr(document_)](const Job& job) -> Jobs::Finish {
                                   return [this, show, asked,
                                           result = std::make_shared<decltype(work(job))>(work(job))] {
                                       if (isCurrent() && asked.lock() == document_) {
                                           show(std::move(*result));
                                       }
                                   };
                               });
    }

    void showEvent(QShowEvent* event) override;

    Workspace& workspace;

private:
    enum class Change : std::uint8_t { None, Focus, Results, Document };

    void catchUp(Change change);

    QString purpose_;
    QLabel* notice_;
    QStackedLayout* stack_ = new QStackedLayout(this);
    std::shared_ptr<const Document> document_;
    Change pending_ = Change::Document;
};

/// For whyEmpty(): what the files lack, and which setting gives it.
QString describeGaps(const Document& document);

} // namespace fusebench

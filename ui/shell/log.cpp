#include "ui/shell/panels.h"
#include "ui/state/workspace.h"
#include "ui/widgets/message_bar.h"

#include <QMainWindow>
#include <QPlainTextEdit>
#include <QProgressBar>
#include <QStatusBar>

namespace fusebench {
namespace {

class Log : public QPlainTextEdit {
public:
    Log(Workspace& workspace, QStatusBar& status, MessageBar& messages) : status_(status) {
        setObjectName("log");
        setReadOnly(true);
        setMaximumBlockCount(5000);
        auto* busy = new QProgressBar;
        busy->setRange(0, 0);
        busy->setFixedSize(120, 12);
        auto* recorded = new QLabel;
        recorded->setObjectName("recorded");
        recorded->setTextFormat(Qt::PlainText);
        status.addPermanentWidget(busy);
        status.addPermanentWidget(recorded);
        busy->hide();
        flush_.setSingleShot(true);
        flush_.setInterval(80); // A script can print much faster than text is laid out.
        connect(&flush_, &QTimer::timeout, this, &Log::flush);
        Jobs& jobs = workspace.jobs();
        connect(&jobs, &Jobs::changed, this, [this, busy, &jobs] {
            busy->setVisible(!jobs.isIdle());
            if (jobs.isIdle() && isProgress_) {
                latest_.clear();
                status_.clearMessage();
            }
        });
        connect(&workspace, &Workspace::devicesChanged, this, [recorded, &workspace] {
            const auto& recording = workspace.recording();
            recorded->setText(
                recording ? tr("Recorded on %1, %2").arg(toQt(recording->deviceModel), toQt(recording->date))
                          : QString());
        });
        connect(&jobs, &Jobs::progressed, this, [this](const QString& text) { add(text, true); });
        connect(&workspace, &Workspace::finished, this, [this](const QString& text) {
            add(text, false);
            flush();
        });
        for (const bool isError : {false, true}) {
            connect(&jobs, isError ? &Jobs::failed : &Jobs::warned, this,
                    [this, &messages, isError](const QString& text) {
                        messages.add(text, isError);
                        waiting_.push_back(text);
                        flush();
                    });
        }
    }

private:
    void add(const QString& text, bool isProgress) {
        isProgress_ = isProgress;
        latest_ = text.section('\n', -1);
        waiting_.push_back(text);
        if (!flush_.isActive()) {
            flush_.start();
        }
    }

    void flush() {
        status_.showMessage(latest_);
        if (!waiting_.isEmpty()) {
            appendPlainText(std::exchange(waiting_, {}).join('\n').right(200'000));
        }
    }

    QStatusBar& status_;
    QTimer flush_;
    QStringList waiting_;
    QString latest_;
    bool isProgress_ = false;
};

} // namespace

QWidget* makeLog(Workspace& workspace, QMainWindow& window, MessageBar& messages) {
    return new Log(workspace, *window.statusBar(), messages);
}

} // namespace fusebench

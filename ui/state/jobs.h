// All work runs off the UI thread, as numbered jobs that can be stopped.
#pragma once

#include "core/support/job.h"

#include <QObject>
#include <map>
#include <thread>

namespace fusebench {

class Jobs : public QObject {
    Q_OBJECT

public:
    /// What the work leaves for the UI thread to do.
    using Finish = std::function<void()>;

    using QObject::QObject;
    /// Stops the jobs, and waits for them.
    ~Jobs() override;

    /// A job supersedes earlier ones of its `kind`: they are stopped, and their results dropped.
    void start(const QString& kind, std::function<Finish(const Job&)> work);
    /// The job may still hand in what it has.
    void stop(const QString& kind);
    void stopAll();
    /// Stops them all, and drops their results.
    void abandonAll();
    /// Other than those that only prepare a view, whose kinds begin with "view".
    bool isWorking() const;
    bool isRunning(const QString& kind) const;
    bool isIdle() const { return running_.empty(); }

    /// From any thread: has `action` done on the UI thread.
    void post(std::function<void()> action);

Q_SIGNALS:
    void started(const QString& kind);
    void changed();
    void progressed(const QString& text);
    void warned(const QString& text);
    void failed(const QString& text);

private:
    struct Running {
        QString kind;
        Job job;
        bool superseded = false;
        std::thread thread;
    };

    void finish(int number, const Finish& result);

    std::map<int, Running> running_;
    int lastNumber_ = 0;
};

} // namespace fusebench

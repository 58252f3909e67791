#include "ui/state/jobs.h"

namespace fusebench {

Jobs::~Jobs() {
    for (auto& entry : running_) {
        *entry.second.job.stop = true;
    }
    for (auto& entry : running_) {
        entry.second.thread.join();
    }
}

void Jobs::start(const QString& kind, std::function<Finish(const Job&)> work) {
    stop(kind);
    for (auto& entry : running_) {
        entry.second.superseded = entry.second.superseded || entry.second.kind == kind;
    }
    const int number = ++lastNumber_;
    Running& running = running_[number];
    running.kind = kind;
    running.job.progress = [this](const std::string& text) {
        post([this, text] { Q_EMIT progressed(QString::fromStdString(text)); });
    };
    running.job.warn = [this](const std::string& text) {
        post([this, text] { Q_EMIT warned(QString::fromStdString(text)); });
    };
    running.thread = std::thread([this, number, job = running.job, work = std::move(work)]() mutable {
        Finish result;
        try {
            result = work(job);
        } catch (const Stopped&) {
            result = nullptr;
        } catch (const std::exception& error) {
            result = [this, text = QString::fromUtf8(error.what())] { Q_EMIT failed(text); };
        }
        work = nullptr; // What it holds may take long to free.
        post([this, number, result = std::move(result)] { finish(number, result); });
    });
    Q_EMIT started(kind);
    Q_EMIT changed();
}

void Jobs::finish(int number, const Finish& result) {
    auto entry = running_.extract(number);
    entry.mapped().thread.join();
    if (result && !entry.mapped().superseded) {
        result();
    }
    Q_EMIT changed();
}

void Jobs::stop(const QString& kind) {
    for (auto& entry : running_) {
        if (entry.second.kind == kind) {
            *entry.second.job.stop = true;
        }
    }
}

void Jobs::stopAll() {
    for (auto& entry : running_) {
        *entry.second.job.stop = *entry.second.job.stop || !entry.second.kind.startsWith("view");
    }
}

void Jobs::abandonAll() {
    for (auto& entry : running_) {
        *entry.second.job.stop = true;
        entry.second.superseded = true;
    }
}

bool Jobs::isWorking() const {
    return std::ranges::any_of(running_,
                               [](const auto& entry) { return !entry.second.kind.startsWith("view"); });
}

bool Jobs::isRunning(const QString& kind) const {
    return std::any_of(running_.begin(), running_.end(),
                       [&](const auto& entry) { return entry.second.kind == kind; });
}

void Jobs::post(std::function<void()> action) {
    QMetaObject::invokeMethod(this, std::move(action), Qt::QueuedConnection);
}

} // namespace fusebench

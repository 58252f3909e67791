#include "core/store/recorder.h"

#include <utility>

namespace fusebench {

Recorder::Recorder(Database& database, std::mutex& guard)
    : database_(database), guard_(guard), thread_([this] { work(); }) {}

Recorder::~Recorder() {
    {
        const std::scoped_lock lock(mutex_);
        isClosing_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void Recorder::add(Write write) {
    const std::scoped_lock lock(mutex_);
    if (!failure_) {
        waiting_.push_back(std::move(write));
        changed_.notify_all();
    }
}

bool Recorder::hasFailed() {
    const std::scoped_lock lock(mutex_);
    return failure_ != nullptr;
}

void Recorder::flush() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.empty() && !isWriting_; });
    if (failure_) {
        std::rethrow_exception(failure_);
    }
}

void Recorder::work() {
    for (std::unique_lock lock(mutex_); !isClosing_ || !waiting_.empty();) {
        if (waiting_.empty()) {
            changed_.wait(lock);
            continue;
        }
        const std::vector<Write> writes = std::exchange(waiting_, {});
        isWriting_ = true;
        lock.unlock();
        std::exception_ptr failure;
        try {
            const std::scoped_lock guarding(guard_);
            std::vector<std::function<void()>> announcements;
            database_.transaction([&] {
                for (const Write& write : writes) {
                    announcements.push_back(write());
                }
            });
            for (const auto& announce : announcements) {
                announce();
            }
        } catch (...) {
            failure = std::current_exception();
        }
        lock.lock();
        isWriting_ = false;
        if (failure) {
            failure_ = failure;
            waiting_.clear();
        }
        changed_.notify_all();
    }
}

} // namespace fusebench

// Stores results from many threads. A commit waits for the disk, so what arrives meanwhile shares the
// next one, and nobody who measures waits at all.
#pragma once

#include "core/store/database.h"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace fusebench {

class Recorder {
public:
    /// `guard` is held whenever the database is used, and while results are announced.
    Recorder(Database& database, std::mutex& guard);
    ~Recorder();
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    /// Writes within a transaction, and returns what to do once that is committed.
    using Write = std::function<std::function<void()>()>;

    /// Writes happen in order. After one has failed, the rest are dropped.
    void add(Write write);
    bool hasFailed();
    /// Waits for all that was added. Throws what made a write fail.
    void flush();

private:
    void work();

    Database& database_;
    std::mutex& guard_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Write> waiting_;
    bool isWriting_ = false;
    bool isClosing_ = false;
    std::exception_ptr failure_;
    std::thread thread_;
};

} // namespace fusebench

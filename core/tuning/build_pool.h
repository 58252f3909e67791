// Compiles in a pool of worker processes, since NVRTC scales poorly over threads. All searches share
// its one queue, and a source is built only once.
#pragma once

#include "core/protocol/messages.h"
#include "core/support/job.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace fusebench {

/// A routine with binaries for modules, or why there is none.
struct BuiltRoutine {
    std::optional<Routine> routine;
    Resources resources; ///< Of the first launch.
    std::string compiler;
    std::string error; ///< The compiler's first complaint.
};

class BuildPool {
public:
    /// With 0, as many processes as this program may use cores. They start only when there is work.
    explicit BuildPool(int processes = 0);
    ~BuildPool();
    BuildPool(const BuildPool&) = delete;
    BuildPool& operator=(const BuildPool&) = delete;

    enum class Urgency : std::uint8_t { Now, Soon, Later };

    void prefetch(const Target& target, const Routine& routine, Urgency urgency);

    /// Waits for the routine's modules. Throws Stopped if the job is, InputError for an unknown
    /// target, and WorkError if there is no compiler: those say nothing about the routine.
    BuiltRoutine build(const Target& target, const Routine& routine, const Job& job);

    /// Waits until nothing is being built, so that the host can be timed undisturbed.
    void drain(const Job& job);

private:
    struct Entry {
        BuildRequest request;
        bool started = false;
        std::optional<BuildReply> reply;
    };

    std::shared_ptr<Entry> submit(const Target& target, const std::string& source, Urgency urgency);
    std::shared_ptr<Entry> takeNext();
    void work();
    void waitUntil(const std::function<bool()>& condition, const Job& job);

    size_t processes_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::map<std::string, std::shared_ptr<Entry>> entries_;
    std::array<std::deque<std::shared_ptr<Entry>>, 3> queues_; ///< By urgency. An entry may be in several.
    size_t unfinished_ = 0;
    std::atomic<bool> closing_ = false;
    std::vector<std::thread> threads_;
};

} // namespace fusebench

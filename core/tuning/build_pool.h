// Compiles in a pool of processes, since NVRTC scales poorly over threads and Triton not at all. All
// searches share its one queue, and a source is built only once.
#pragma once

#include "core/protocol/messages.h"
#include "core/tuning/python.h"

#include <condition_variable>
#include <thread>
#include <unordered_map>

namespace fusebench {

/// A routine with binaries for modules, or why there is none.
struct BuiltRoutine {
    std::optional<Routine> routine;
    Resources resources; ///< Of the first launch.
    std::string compiler;
    std::string error;                               ///< The compiler's first complaint.
    double seconds = 0;                              ///< That compiling took.
    std::string ptx;                                 ///< Of the first launch.
    TrialStatus failure = TrialStatus::CompileError; ///< If there is no routine.
};

class BuildPool {
public:
    /// As many processes as there are usable cores, here or on `host`. They start only when there is work.
    /// Triton's routines need `python`. Both must outlive the pool.
    explicit BuildPool(Python* python = nullptr, Host* host = nullptr);
    ~BuildPool();
    BuildPool(const BuildPool&) = delete;
    BuildPool& operator=(const BuildPool&) = delete;

    int processes() const { return static_cast<int>(processes_); }

    Host* host() const { return host_; }
    Python* python() const { return python_; }

    /// The highest is built first.
    static constexpr double atOnce = 1e9;
    /// Once no copy of it is left, what was asked for with it is not started.
    using Interest = std::shared_ptr<const void>;

    void prefetch(const Target& target, const Routine& routine, double priority,
                  const Interest& interest = {});
    bool isBuilt(const Target& target, const Routine& routine);

    /// Waits for the routine's modules. Throws Stopped if the job is, InputError for an unknown
    /// target, WorkError if there is no compiler, and DeviceLost: those say nothing about the routine.
    BuiltRoutine build(const Target& target, const Routine& routine, const Job& job,
                       double priority = atOnce);

    /// Any other request of protocol/triton.h. Throws as build() does.
    TritonReply askPython(const std::string& request, const Job& job);

    /// Waits until nothing is being built, so that the host can be timed undisturbed.
    void drain(const Job& job);

private:
    struct Entry {
        BuildRequest request;
        bool isForPython = false; ///< Then the reply's log is Python's JSON.
        bool started = false;
        std::optional<BuildReply> reply;
        double seconds = 0;
    };

    struct Wish {
        std::shared_ptr<Entry> entry;
        std::optional<std::weak_ptr<const void>> interest;

        bool stands() const { return !entry->started && !(interest && interest->expired()); }
    };

    std::shared_ptr<Entry> submit(const BuildRequest& request, bool isForPython, double priority,
                                  const Interest& interest = {});
    std::shared_ptr<Entry> await(const BuildRequest& request, bool isForPython, double priority,
                                 const Job& job);
    std::shared_ptr<Entry> takeNext();
    void work();
    void waitUntil(const std::function<bool()>& condition, const Job& job);

    Python* python_;
    Host* host_;
    size_t processes_;
    std::mutex mutex_;
    std::condition_variable wished_;
    std::condition_variable finished_;
    std::unordered_map<std::string, std::shared_ptr<Entry>> entries_;
    std::multimap<double, Wish, std::greater<>> queue_; ///< An entry may be in it several times.
    size_t running_ = 0;
    std::atomic<bool> closing_ = false;
    std::vector<std::thread> threads_;
};

} // namespace fusebench

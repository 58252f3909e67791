#include "core/tuning/build_pool.h"

#include "core/support/hash.h"
#include "core/support/text.h"
#include "core/tuning/worker.h"

#include <sched.h>
#include <utility>

namespace fusebench {
namespace {

constexpr double buildTimeoutSeconds = 300;

/// A scheduler such as Slurm may have given us only some of the host's cores.
size_t usableCores() {
    constexpr int plenty = 32;
    cpu_set_t cores;
    return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::min(CPU_COUNT(&cores), plenty) : plenty;
}

std::string firstComplaint(const std::string& log) {
    for (const std::string_view line : split(log, '\n')) {
        if (line.find("error") != std::string_view::npos) {
            return singleLine(line);
        }
    }
    return singleLine(log.substr(0, 300));
}

/// A compiler that crashes on a source has rejected it. Anything else is no fault of the source.
BuildReply buildWith(Worker& worker, const BuildRequest& request, const std::function<bool()>& abort) {
    std::string lost;
    for (int attempt = 0; attempt < 2; ++attempt) {
        try {
            return std::get<BuildReply>(worker.ask(request, buildTimeoutSeconds, abort));
        } catch (const WorkerLost& error) {
            lost = error.what();
            attempt += error.timedOut() ? 1 : 0;
        } catch (const std::exception& error) {
            return {.status = BuildReply::Status::NoCompiler, .log = error.what()};
        }
    }
    return {.status = BuildReply::Status::Rejected, .log = "while compiling, " + lost};
}

} // namespace

BuildPool::BuildPool(int processes) : processes_(processes > 0 ? processes : usableCores()) {}

BuildPool::~BuildPool() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    changed_.notify_all();
    for (std::thread& thread : threads_) {
        thread.join();
    }
}

std::shared_ptr<BuildPool::Entry> BuildPool::submit(const Target& target, const std::string& source,
                                                    Urgency urgency) {
    const std::string key = target.arch + sha256(source);
    const std::scoped_lock lock(mutex_);
    auto& entry = entries_[key];
    if (!entry) {
        entry = std::make_shared<Entry>(Entry{{target, source}, false, std::nullopt});
        ++unfinished_;
    }
    if (!entry->started) {
        queues_.at(static_cast<size_t>(urgency)).push_back(entry);
        if (threads_.size() < std::min(processes_, unfinished_)) {
            threads_.emplace_back([this] { work(); });
        }
        changed_.notify_all();
    }
    return entry;
}

std::shared_ptr<BuildPool::Entry> BuildPool::takeNext() {
    for (std::unique_lock lock(mutex_); !closing_; changed_.wait(lock)) {
        for (auto& queue : queues_) {
            for (; !queue.empty(); queue.pop_front()) {
                if (!queue.front()->started) {
                    queue.front()->started = true;
                    return queue.front();
                }
            }
        }
    }
    return nullptr;
}

void BuildPool::work() {
    Worker worker;
    while (const auto entry = takeNext()) {
        BuildReply reply =
            buildWith(worker, std::exchange(entry->request, {}), [this] { return closing_.load(); });
        const std::scoped_lock lock(mutex_);
        entry->reply = std::move(reply);
        --unfinished_;
        changed_.notify_all();
    }
}

void BuildPool::waitUntil(const std::function<bool()>& condition, const Job& job) {
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, std::chrono::milliseconds(20), condition)) {
        if (job.stopped()) {
            throw Stopped();
        }
    }
}

void BuildPool::prefetch(const Target& target, const Routine& routine, Urgency urgency) {
    for (const std::string& source : routine.modules) {
        submit(target, source, urgency);
    }
}

BuiltRoutine BuildPool::build(const Target& target, const Routine& routine, const Job& job) {
    prefetch(target, routine, Urgency::Now);
    BuiltRoutine built;
    Routine binaries = routine;
    for (int module = 0; module < count(routine.modules); ++module) {
        const auto entry = submit(target, routine.modules[module], Urgency::Now);
        waitUntil([&] { return entry->reply.has_value(); }, job);
        const BuildReply& reply = entry->reply.value();
        switch (reply.status) {
        case BuildReply::Status::UnknownTarget:
            throw InputError(reply.log);
        case BuildReply::Status::NoCompiler:
            throw WorkError("cannot compile for " + target.arch + ": " + reply.log);
        case BuildReply::Status::Rejected:
            return {.error = firstComplaint(reply.log)};
        case BuildReply::Status::Built:
            break;
        }
        binaries.modules[module] = reply.binary;
        built.compiler = reply.compiler;
        if (const Launch& first = routine.launches.at(0);
            first.module == module && reply.resources.contains(first.entry)) {
            built.resources = reply.resources.at(first.entry);
        }
    }
    built.routine = std::move(binaries);
    return built;
}

void BuildPool::drain(const Job& job) {
    waitUntil([&] { return unfinished_ == 0; }, job);
}

} // namespace fusebench

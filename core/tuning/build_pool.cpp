#include "core/tuning/build_pool.h"

#include "core/support/text.h"
#include "core/tuning/worker.h"

#include <utility>

namespace fusebench {
namespace {

constexpr double buildTimeoutSeconds = 300;

std::string firstComplaint(const std::string& log) {
    const auto lines = split(log, '\n');
    const auto found = std::ranges::find_if(
        lines, [](std::string_view line) { return line.find("error") != std::string_view::npos; });
    return singleLine(found != lines.end() ? *found : std::string_view(log).substr(0, 300));
}

/// A compiler that crashes on a source has rejected it. Anything else is no fault of the source.
BuildReply buildWith(Worker& worker, const BuildRequest& request, const std::function<bool()>& abort) {
    std::string lost;
    for (int attempt = 0; attempt < 2; ++attempt) {
        try {
            return std::get<BuildReply>(worker.insist(request, buildTimeoutSeconds, abort));
        } catch (const WorkerLost& error) {
            lost = error.what();
            if (error.cause() == WorkerLost::Cause::Interference) {
                return {.status = BuildReply::Status::NoCompiler, .log = lost};
            }
            attempt += error.cause() == WorkerLost::Cause::Timeout ? 1 : 0;
        } catch (const std::exception& error) {
            return {.status = BuildReply::Status::NoCompiler, .log = error.what()};
        }
    }
    return {.status = BuildReply::Status::Rejected, .log = "while compiling, " + lost};
}

BuildReply buildWith(Python* python, Descriptor& connection, const BuildRequest& request,
                     const std::function<bool()>& abort) {
    try {
        require(python != nullptr, "a pool without a Python was given a Triton kernel");
        TritonReply reply = python->ask(connection, request.source, abort);
        return {.binary = std::move(reply.binary),
                .log = std::move(reply.json),
                .compiler = "Triton " + python->versions(abort).triton};
    } catch (const std::exception& error) {
        return {.status = BuildReply::Status::NoCompiler, .log = error.what()};
    }
}

bool isForPython(const Code& code) {
    return std::holds_alternative<TritonRequest>(code);
}

/// The text itself: a search asks for each source many times, and a digest would cost more than all else.
std::string keyOf(const BuildRequest& request) {
    return request.target.arch + (request.target.withLines ? " with lines\n" : "\n") + request.source;
}

} // namespace

BuildPool::BuildPool(Python* python, Host* host)
    : python_(python), host_(host), processes_(host != nullptr ? host->hello().cores : usableCores()) {}

BuildPool::~BuildPool() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    wished_.notify_all();
    for (std::thread& thread : threads_) {
        thread.join();
    }
}

std::shared_ptr<BuildPool::Entry> BuildPool::submit(const BuildRequest& request, bool isForPython,
                                                    double priority, const Interest& interest) {
    const std::string key = keyOf(request);
    const std::scoped_lock lock(mutex_);
    auto& entry = entries_[key];
    if (!entry) {
        entry = std::make_shared<Entry>(Entry{request, isForPython});
        if (threads_.size() < std::min(processes_, running_ + queue_.size() + 1)) {
            threads_.emplace_back([this] { work(); });
        }
    }
    if (!entry->started) {
        queue_.emplace(priority, interest ? Wish{entry, interest} : Wish{entry});
        wished_.notify_one();
    }
    return entry;
}

std::shared_ptr<BuildPool::Entry> BuildPool::takeNext() {
    for (std::unique_lock lock(mutex_); !closing_; wished_.wait(lock)) {
        while (!queue_.empty()) {
            if (const Wish wish = std::move(queue_.extract(queue_.begin()).mapped()); wish.stands()) {
                wish.entry->started = true;
                ++running_;
                return wish.entry;
            }
        }
    }
    return nullptr;
}

void BuildPool::work() {
    Worker worker(host_);
    Descriptor connection;
    const auto abort = [this] { return closing_.load(); };
    while (const auto entry = takeNext()) {
        const auto start = std::chrono::steady_clock::now();
        const BuildRequest request = std::exchange(entry->request, {});
        BuildReply reply = entry->isForPython ? buildWith(python_, connection, request, abort)
                                              : buildWith(worker, request, abort);
        const std::scoped_lock lock(mutex_);
        entry->reply = std::move(reply);
        entry->seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        --running_;
        finished_.notify_all();
    }
}

void BuildPool::waitUntil(const std::function<bool()>& condition, const Job& job) {
    std::unique_lock lock(mutex_);
    while (!finished_.wait_for(lock, std::chrono::milliseconds(20), condition)) {
        if (job.stopped()) {
            throw Stopped();
        }
    }
}

void BuildPool::prefetch(const Target& target, const Routine& routine, double priority,
                         const Interest& interest) {
    for (int module = 0; module < count(routine.modules); ++module) {
        submit({target, routine.text(module)}, isForPython(routine.modules[module]), priority, interest);
    }
}

bool BuildPool::isBuilt(const Target& target, const Routine& routine) {
    return std::ranges::all_of(routine.modules, [&](const Code& source) {
        const std::string key = keyOf({target, textOf(source)});
        const std::scoped_lock lock(mutex_);
        return entries_.contains(key) && entries_[key]->reply;
    });
}

std::shared_ptr<BuildPool::Entry> BuildPool::await(const BuildRequest& request, bool isForPython,
                                                   double priority, const Job& job) {
    auto entry = submit(request, isForPython, priority);
    waitUntil([&] { return entry->reply.has_value(); }, job);
    const BuildReply& reply = entry->reply.value();
    if (reply.status == BuildReply::Status::UnknownTarget) {
        throw InputError(reply.log);
    }
    if (reply.status == BuildReply::Status::NoCompiler) {
        if (host_ != nullptr) {
            host_->confirm();
        }
        throw WorkError(isForPython ? reply.log
                                    : "cannot compile for " + request.target.arch + ": " + reply.log);
    }
    return entry;
}

BuiltRoutine BuildPool::build(const Target& target, const Routine& routine, const Job& job, double priority) {
    prefetch(target, routine, priority);
    BuiltRoutine built{.routine = routine};
    for (int module = 0; module < count(routine.modules); ++module) {
        const bool isTriton = isForPython(routine.modules[module]);
        const auto entry = await({target, routine.text(module)}, isTriton, priority, job);
        const BuildReply& reply = entry->reply.value();
        built.compiler = reply.compiler;
        built.seconds += entry->seconds;
        if (reply.status == BuildReply::Status::Rejected) {
            return {.error = firstComplaint(reply.log)};
        }
        if (reply.status == BuildReply::Status::CutShort) {
            return {.error = singleLine(reply.log), .failure = TrialStatus::OutOfMemory};
        }
        if (isTriton) {
            try {
                auto [binaries, resources, ptx] = readBuild(routine, {reply.log, reply.binary});
                return {std::move(binaries), resources, built.compiler, "", built.seconds, std::move(ptx)};
            } catch (const HostExhausted& error) {
                return {.error = singleLine(error.what()), .failure = TrialStatus::OutOfMemory};
            } catch (const WorkError& error) {
                return {.error = singleLine(error.what())};
            }
        }
        built.routine.value().modules[module] = reply.binary;
        if (const Launch& first = routine.launches.at(0);
            !first.gemm && first.module == module && reply.resources.contains(first.entry)) {
            built.resources = reply.resources.at(first.entry);
            // ptxas knows nothing of what the launch asks for.
            built.resources.sharedBytes = built.resources.sharedBytes.value_or(0) + first.sharedBytes;
            built.ptx = reply.ptx;
        }
    }
    return built;
}

TritonReply BuildPool::askPython(const std::string& request, const Job& job) {
    return {await({{}, request}, true, atOnce, job)->reply.value().log};
}

void BuildPool::drain(const Job& job) {
    const auto stands = [](const auto& queued) { return queued.second.stands(); };
    waitUntil([&] { return running_ == 0 && std::ranges::none_of(queue_, stands); }, job);
}

} // namespace fusebench

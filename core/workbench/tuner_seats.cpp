// The tuner's seats: how each joins, is lost, and comes back.
#include "core/support/containers.h"
#include "core/workbench/tuner.h"

#include <fmt/core.h>
#include <future>

namespace fusebench {
namespace {

/// In a row, with nothing measured in between.
constexpr int mostLosses = 4;

} // namespace

TuneReport Tuner::run() {
    report_.workers = crew_.statuses();
    std::vector<std::shared_ptr<Post>> posts;
    // Those that need not queue join first, so that the work of one model does not pass for all there is.
    for (size_t seat = 0; seat < report_.workers.size(); ++seat) {
        try {
            posts.push_back(crew_.routeOf(seat).isQueued() ? nullptr : join(seat));
        } catch (const DeviceLost&) { // It tries again, and reports the loss.
            posts.emplace_back();
        }
    }
    std::vector<std::future<void>> seats;
    for (size_t seat = 0; seat < posts.size(); ++seat) {
        seats.push_back(std::async(std::launch::async, &Tuner::sit, this, seat, std::move(posts[seat])));
    }
    std::ranges::for_each(seats, &std::future<void>::get);
    recorder_.flush();
    report_.kernels = count(tasks_) * std::max(count(fleets_), 1);
    report_.unfinished = report_.kernels - settled_;
    const bool areAllLost = std::ranges::count(report_.workers, State::Done, &WorkerStatus::state) == 0;
    for (const WorkerStatus& worker : report_.workers) {
        if (worker.state != State::Done && report_.unfinished > 0 && (areAllLost || !shouldStop())) {
            addOnce(report_.failures, worker.detail);
        }
    }
    return std::move(report_);
}

bool Tuner::shouldStop() {
    return job_.stopped() || options_.search.isPastDeadline() || recorder_.hasFailed() || isBroken_;
}

/// A queued seat does not wait for the sake of a model whose devices are all lost: it may get none of those,
/// and the seats that are done may hold the place that it waits for.
bool Tuner::isOver(size_t seat) {
    const std::scoped_lock lock(mutex_);
    const auto isDone = [](const auto& entry) { return entry.second.backlog.isDone(); };
    return shouldStop() ||
           (std::ranges::any_of(fleets_, isDone) && std::ranges::all_of(fleets_, [&](const auto& entry) {
                return isDone(entry) || (entry.second.posts.empty() && crew_.routeOf(seat).isQueued());
            }));
}

Tuner::Fleet& Tuner::fleetOf(const DeviceInfo& device) {
    return fleets_.try_emplace(device.model + device.toolchain, Fleet{Backlog(tasks_.size())}).first->second;
}

void Tuner::warnOnce(const std::string& key, const std::string& text) {
    if (warned_.insert(key).second) {
        job_.warn(text);
    }
}

std::shared_ptr<Tuner::Post> Tuner::join(size_t seat) {
    auto post = std::make_shared<Post>(seat, crew_.open(seat, [this, seat] { return isOver(seat); }),
                                       options_.timeoutSeconds);
    const DeviceInfo& device = post->desk.device;
    const std::scoped_lock lock(mutex_);
    for (const auto& other : fleetOf(device).posts) {
        Host* host = other->desk.station->host.get();
        if (!device.target.isCpu() && other->desk.device.uuid == device.uuid &&
            !(host != nullptr && host->isLost())) {
            throw InputError(fmt::format("{} is the same GPU as {}, and is left out so as not to disturb its "
                                         "times; ask the launcher for a GPU each, as with --gres=gpu:1",
                                         device.name, other->desk.device.name));
        }
    }
    fleetOf(device).posts.push_back(post);
    WorkerStatus& status = report_.workers[seat];
    status.state = State::Running;
    status.device = device.name;
    status.deviceModel = device.model;
    listener_.onWorkers(report_.workers);
    return post;
}

void Tuner::leave(size_t seat, const std::shared_ptr<Post>& post, State state, const std::string& detail) {
    const std::scoped_lock lock(mutex_);
    WorkerStatus& status = report_.workers[seat];
    status.state = state;
    if (!detail.empty()) {
        status.detail = detail;
        ++(state == State::Preempted ? status.preemptions : status.losses);
    }
    if (post && !detail.empty()) {
        std::erase(fleetOf(post->desk.device).posts, post);
    }
    listener_.onWorkers(report_.workers);
}

/// Returns whether the seat is to be taken again.
bool Tuner::lose(size_t seat, const std::shared_ptr<Post>& post, const DeviceLost& loss, int& losses) {
    const bool wasNeverUp = !post && losses == 0;
    losses = post && post->hasMeasured ? 1 : losses + 1;
    const std::string text = post ? fmt::format("{} was {}: {}", post->desk.device.name,
                                                loss.wasPreempted() ? "pre-empted" : "lost", loss.what())
                                  : loss.what();
    leave(seat, post, loss.wasPreempted() ? State::Preempted : State::Lost, text);
    {
        const std::scoped_lock lock(mutex_);
        warnOnce(text, text);
    }
    if (wasNeverUp || losses == mostLosses) {
        return false;
    }
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(250 << 2 * (losses - 1));
    while (std::chrono::steady_clock::now() < end && !isOver(seat)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (isOver(seat)) {
        return false;
    }
    if (crew_.routeOf(seat).isQueued()) {
        leave(seat, nullptr, State::Queued, "");
    }
    return true;
}

void Tuner::sit(size_t seat, std::shared_ptr<Post> post) {
    for (int losses = 0;; post.reset()) {
        try {
            post = post ? post : join(seat);
            std::unique_lock lock(mutex_);
            Fleet& fleet = fleetOf(post->desk.device);
            lock.unlock();
            work(fleet, *post);
            return leave(seat, post, State::Done, "");
        } catch (const DeviceLost& loss) {
            if (!lose(seat, post, loss, losses)) {
                return;
            }
        } catch (const Stopped&) { // What was measured is stored.
            crew_.routeOf(seat).cancel();
            return leave(seat, post, State::Done, "");
        } catch (const WorkError& error) {
            leave(seat, post, State::Lost, error.what());
            const std::scoped_lock lock(mutex_);
            return report_.workers.size() > 1 ? warnOnce(error.what(), error.what()) : void();
        } catch (const InputError& error) {
            if (post) {
                isBroken_ = true;
                throw;
            }
            lose(seat, post, DeviceLost(error.what()), losses = 0); // This worker has no device for us.
            return;
        } catch (...) {
            isBroken_ = true;
            throw;
        }
    }
}

} // namespace fusebench

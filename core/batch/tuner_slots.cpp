// The tuner's slots: how each joins, is lost, and comes back.
#include "core/batch/tuner.h"
#include "core/support/containers.h"

#include <fmt/core.h>
#include <future>

namespace fusebench {
namespace {

/// In a row, with nothing measured in between.
constexpr int mostLosses = 4;

} // namespace

TuneReport Tuner::run() {
    report_.workers = devicePool_.statuses();
    std::vector<std::shared_ptr<ActiveSlot>> activeSlots;
    // Those that need not queue join first, so that the work of one model does not pass for all there is.
    for (size_t slot = 0; slot < report_.workers.size(); ++slot) {
        try {
            activeSlots.push_back(devicePool_.connectorOf(slot).isQueued() ? nullptr : join(slot));
        } catch (const DeviceLost&) { // It tries again, and reports the loss.
            activeSlots.emplace_back();
        }
    }
    std::vector<std::future<void>> slots;
    for (size_t slot = 0; slot < activeSlots.size(); ++slot) {
        slots.push_back(
            std::async(std::launch::async, &Tuner::sit, this, slot, std::move(activeSlots[slot])));
    }
    std::ranges::for_each(slots, &std::future<void>::get);
    recorder_.flush();
    report_.kernels = count(tasks_) * std::max(count(groups_), 1);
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

/// A queued slot does not wait for the sake of a model whose devices are all lost: it may get none of those,
/// and the slots that are done may hold the place that it waits for.
bool Tuner::isOver(size_t slot) {
    const std::scoped_lock lock(mutex_);
    const auto isDone = [](const auto& entry) { return entry.second.backlog.isDone(); };
    return shouldStop() ||
           (std::ranges::any_of(groups_, isDone) && std::ranges::all_of(groups_, [&](const auto& entry) {
                return isDone(entry) ||
                       (entry.second.activeSlots.empty() && devicePool_.connectorOf(slot).isQueued());
            }));
}

Tuner::DeviceGroup& Tuner::groupOf(const DeviceInfo& device) {
    return groups_.try_emplace(device.model + device.toolchain, DeviceGroup{Backlog(tasks_.size())})
        .first->second;
}

void Tuner::warnOnce(const std::string& key, const std::string& text) {
    if (warned_.insert(key).second) {
        job_.warn(text);
    }
}

std::shared_ptr<Tuner::ActiveSlot> Tuner::join(size_t slot) {
    auto active = std::make_shared<ActiveSlot>(
        slot, devicePool_.open(slot, [this, slot] { return isOver(slot); }), options_.timeoutSeconds);
    const DeviceInfo& device = active->lease.device;
    const std::scoped_lock lock(mutex_);
    for (const auto& other : groupOf(device).activeSlots) {
        Host* host = other->lease.connection->host.get();
        if (!device.target.isCpu() && other->lease.device.uuid == device.uuid &&
            !(host != nullptr && host->isLost())) {
            throw InputError(fmt::format("{} is the same GPU as {}, and is left out so as not to disturb its "
                                         "times; ask the launcher for a GPU each, as with --gres=gpu:1",
                                         device.name, other->lease.device.name));
        }
    }
    groupOf(device).activeSlots.push_back(active);
    WorkerStatus& status = report_.workers[slot];
    status.state = State::Running;
    status.device = device.name;
    status.deviceModel = device.model;
    listener_.onWorkers(report_.workers);
    return active;
}

void Tuner::leave(size_t slot, const std::shared_ptr<ActiveSlot>& active, State state,
                  const std::string& detail) {
    const std::scoped_lock lock(mutex_);
    WorkerStatus& status = report_.workers[slot];
    status.state = state;
    if (!detail.empty()) {
        status.detail = detail;
        ++(state == State::Preempted ? status.preemptions : status.losses);
    }
    if (active && !detail.empty()) {
        std::erase(groupOf(active->lease.device).activeSlots, active);
    }
    listener_.onWorkers(report_.workers);
}

/// Returns whether the slot is to be taken again.
bool Tuner::lose(size_t slot, const std::shared_ptr<ActiveSlot>& active, const DeviceLost& loss,
                 int& losses) {
    const bool wasNeverUp = !active && losses == 0;
    losses = active && active->hasMeasured ? 1 : losses + 1;
    const std::string text = active ? fmt::format("{} was {}: {}", active->lease.device.name,
                                                  loss.wasPreempted() ? "pre-empted" : "lost", loss.what())
                                    : loss.what();
    leave(slot, active, loss.wasPreempted() ? State::Preempted : State::Lost, text);
    {
        const std::scoped_lock lock(mutex_);
        warnOnce(text, text);
    }
    if (wasNeverUp || losses == mostLosses) {
        return false;
    }
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(250 << 2 * (losses - 1));
    while (std::chrono::steady_clock::now() < end && !isOver(slot)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    if (isOver(slot)) {
        return false;
    }
    if (devicePool_.connectorOf(slot).isQueued()) {
        leave(slot, nullptr, State::Queued, "");
    }
    return true;
}

void Tuner::sit(size_t slot, std::shared_ptr<ActiveSlot> active) {
    for (int losses = 0;; active.reset()) {
        try {
            active = active ? active : join(slot);
            std::unique_lock lock(mutex_);
            DeviceGroup& group = groupOf(active->lease.device);
            lock.unlock();
            work(group, *active);
            return leave(slot, active, State::Done, "");
        } catch (const DeviceLost& loss) {
            if (!lose(slot, active, loss, losses)) {
                return;
            }
        } catch (const Stopped&) { // What was measured is stored.
            devicePool_.connectorOf(slot).cancel();
            return leave(slot, active, State::Done, "");
        } catch (const WorkError& error) {
            leave(slot, active, State::Lost, error.what());
            const std::scoped_lock lock(mutex_);
            return report_.workers.size() > 1 ? warnOnce(error.what(), error.what()) : void();
        } catch (const InputError& error) {
            if (active) {
                isBroken_ = true;
                throw;
            }
            lose(slot, active, DeviceLost(error.what()), losses = 0); // This worker has no device for us.
            return;
        } catch (...) {
            isBroken_ = true;
            throw;
        }
    }
}

} // namespace fusebench

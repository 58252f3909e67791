#include "core/workbench/crew.h"

#include "core/host/remote_capture.h"
#include "core/support/containers.h"
#include "core/support/text.h"
#include "core/workbench/devices.h"

namespace fusebench {
namespace {

/// Errors say which host they are of.
template <class Work> auto on(const Route& route, const Work& work) {
    const std::string prefix = route.name().empty() ? "" : route.name() + ": ";
    try {
        return work();
    } catch (const DeviceLost& error) {
        throw DeviceLost(prefix + error.what(), error.wasPreempted());
    } catch (const InputError& error) {
        throw InputError(prefix + error.what());
    }
}

} // namespace

Crew::Crew(const std::vector<std::string>& names, const Launcher& launcher, Route::Needs needs,
           const Job& job) {
    if (launcher.command.empty() && launcher.workers > 1) {
        throw InputError("--workers is for a --launcher; without one, give several devices");
    }
    std::vector<Address> addresses;
    std::vector<std::string> hosts;
    for (const std::string& name : names.empty() ? std::vector<std::string>{"auto"} : names) {
        addOnce(hosts, addresses.emplace_back(Address::parse(name)).host);
        checkDeviceName(addresses.back().device);
    }
    std::vector<std::string> uuids;
    for (const std::string& host : hosts) {
        const auto own = filtered(addresses, [&](const Address& each) { return each.host == host; });
        needs.gpus = std::ranges::any_of(own, [](const Address& each) { return each.device != "cpu"; });
        for (int number = 1; number <= launcher.workers; ++number) {
            Route& route = routes_.emplace_back(host, launcher, number, needs);
            for (const Address& address : own) {
                seats_.push_back(
                    {&route, address.device, route.name() + (own.size() > 1 ? ", " + address.device : "")});
                if (!route.isQueued()) {
                    const DeviceInfo device = open(seats_.size() - 1, [&] { return job.stopped(); }).device;
                    seats_.back().name = device.name;
                    seats_.resize(seats_.size() - (contains(uuids, device.uuid) ? 1 : 0));
                    uuids.push_back(device.uuid);
                }
            }
        }
    }
}

std::vector<WorkerStatus> Crew::statuses() const {
    std::vector<WorkerStatus> all;
    for (const Seat& seat : seats_) {
        all.push_back(
            {seat.name, seat.route->isQueued() ? WorkerStatus::State::Queued : WorkerStatus::State::Running});
    }
    return all;
}

Desk Crew::open(size_t seat, const std::function<bool()>& abort) const {
    Route& route = routeOf(seat);
    return on(route, [&] {
        const auto station = route.connect(abort);
        return Desk{station,
                    route.qualified(findDevices({seats_[seat].wish}, station->present).at(0), *station)};
    });
}

Desk Crew::openAny(const Job& job) const {
    constexpr int ticksInSecond = 50;
    std::vector<bool> hasFailed(seats_.size());
    for (int tick = 1;; ++tick) {
        for (size_t seat = 0; seat < seats_.size(); ++seat) {
            try {
                if (!hasFailed[seat] && on(routeOf(seat), [&] { return routeOf(seat).isUp(); })) {
                    return open(seat, [&] { return job.stopped(); });
                }
            } catch (const DeviceLost&) {
                hasFailed[seat] = true;
                if (std::ranges::count(hasFailed, false) == 0) {
                    throw;
                }
            }
        }
        if (tick % (60 * ticksInSecond) == 2 * ticksInSecond) {
            job.progress("Waiting: " + counted(std::ranges::count(hasFailed, false), "worker") + " queued");
        }
        job.stopped() ? throw Stopped()
                      : std::this_thread::sleep_for(std::chrono::milliseconds(1000 / ticksInSecond));
    }
}

Desk openDesk(const std::string& name, Launcher launcher, const Job& job) {
    launcher.workers = 1;
    return Crew({name}, launcher, {}, job).openAny(job);
}

std::optional<Desk> openDeskIfAsked(const std::optional<std::string>& name, const Launcher& launcher,
                                    const Job& job) {
    return name || !launcher.command.empty() ? std::optional(openDesk(name.value_or("auto"), launcher, job))
                                             : std::nullopt;
}

int runCapturedAt(const std::optional<Desk>& desk, CaptureOptions options, const Path& folder,
                  const Job& job) {
    Host* host = desk ? desk->station->host.get() : nullptr;
    options.gpu = desk && !desk->device.target.isCpu() ? desk->device.uuid : "";
    if (host == nullptr) {
        return runCaptured(options, folder, job);
    }
    const auto status =
        captureOver(host->open(std::string(roles::capture)).socket.get(), options, folder, job);
    if (!status) {
        host->confirm();
        throw WorkError("the command's results did not come back from " + desk->device.name);
    }
    return *status;
}

ListReply listDevicesAt(const std::vector<std::string>& names, const Launcher& launcher, const Job& job) {
    std::vector<std::string> hosts;
    for (const std::string& name : names.empty() ? std::vector<std::string>{"auto"} : names) {
        addOnce(hosts, Address::parse(name).host);
    }
    ListReply all;
    for (const std::string& host : hosts) {
        Route route(host, launcher, 1, {});
        const auto station = on(route, [&] { return route.connect([&] { return job.stopped(); }); });
        for (const DeviceInfo& device : station->present.devices) {
            all.devices.push_back(route.qualified(device, *station));
        }
        for (const auto why : {&ListReply::whyNoGpu, &ListReply::whyNoCpu}) {
            if (!(station->present.*why).empty()) {
                all.*why += ((all.*why).empty() ? "" : "; ") +
                            (route.name().empty() ? "" : "on " + route.name() + ", ") + station->present.*why;
            }
        }
    }
    return all;
}

} // namespace fusebench

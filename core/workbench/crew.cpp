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
                    connectLastSeat(uuids, job);
                }
            }
        }
    }
    if (std::ranges::all_of(seats_, [](const Seat& seat) { return !seat.whyDown.empty(); })) {
        throw DeviceLost(seats_.at(0).whyDown);
    }
}

void Crew::connectLastSeat(std::vector<std::string>& uuids, const Job& job) {
    Seat& seat = seats_.back();
    const bool isRemote = !seat.route->name().empty();
    if (seats_.size() > 1 && seats_.end()[-2].route == seat.route && !seats_.end()[-2].whyDown.empty()) {
        seat.whyDown = seats_.end()[-2].whyDown;
        return;
    }
    const auto start = std::chrono::steady_clock::now();
    try {
        if (isRemote) {
            job.progress("Connecting to " + seat.route->name());
        }
        const DeviceInfo device = open(seats_.size() - 1, [&] { return job.stopped(); }).device;
        seat.name = device.name;
        seats_.resize(seats_.size() - (contains(uuids, device.uuid) ? 1 : 0));
        uuids.push_back(device.uuid);
    } catch (const DeviceLost& loss) {
        seat.whyDown = loss.what();
    }
    if (isRemote) {
        timeConnecting_ += std::chrono::steady_clock::now() - start;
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
    if (!seats_.at(seat).whyDown.empty()) {
        throw DeviceLost(seats_[seat].whyDown);
    }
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
    std::transform(seats_.begin(), seats_.end(), hasFailed.begin(),
                   [](const Seat& seat) { return !seat.whyDown.empty(); });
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
    for (size_t down = 0; const std::string& host : hosts) {
        Route route(host, launcher, 1, {});
        std::shared_ptr<Station> station;
        try {
            station = on(route, [&] { return route.connect([&] { return job.stopped(); }); });
        } catch (const DeviceLost& loss) {
            if (++down == hosts.size()) {
                throw;
            }
            job.warn(loss.what());
            continue;
        }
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

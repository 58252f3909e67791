// The devices that a command works on, wherever they are. Each has a seat, which may be queued, or lost and
// taken again.
#pragma once

#include "core/host/capture_process.h"
#include "core/tuning/worker_status.h"
#include "core/workbench/route.h"

#include <deque>

namespace fusebench {

/// A device that can be used while this lives.
struct Desk {
    std::shared_ptr<Station> station;
    DeviceInfo device;

    BuildPool& pool() const { return station->pool.value(); }
};

class Crew {
public:
    /// A name is one of findDevices(), maybe after "ssh://HOST/". With a launcher, each of its workers has a
    /// seat for each name, and is only queued. Any other host is connected to now. Throws InputError for a
    /// device that is unknown or absent, and DeviceLost if no host answers. The seats of one that does not
    /// are lost from the start.
    Crew(const std::vector<std::string>& names, const Launcher& launcher, Route::Needs needs, const Job& job);

    /// For each seat.
    std::vector<WorkerStatus> statuses() const;
    Route& routeOf(size_t seat) const { return *seats_.at(seat).route; }
    /// Waits for it. Throws as the constructor does, or Stopped if `abort` says so.
    Desk open(size_t seat, const std::function<bool()>& abort) const;
    /// The first that is up. Throws if none will be.
    Desk openAny(const Job& job) const;
    /// What the constructor spent on other hosts.
    std::chrono::steady_clock::duration timeConnecting() const { return timeConnecting_; }

private:
    struct Seat {
        Route* route;
        std::string wish;
        std::string name;
        std::string whyDown;
    };

    /// Drops the seat if its device is among `uuids`.
    void connectLastSeat(std::vector<std::string>& uuids, const Job& job);

    std::chrono::steady_clock::duration timeConnecting_{};
    std::deque<Route> routes_;
    std::vector<Seat> seats_;
};

/// For a command that needs one device.
Desk openDesk(const std::string& name, Launcher launcher, const Job& job);

/// Nothing if neither a device nor a launcher is given.
std::optional<Desk> openDeskIfAsked(const std::optional<std::string>& name, const Launcher& launcher,
                                    const Job& job);

/// runCaptured() on the desk's host, where the command sees only its GPU; or else here.
int runCapturedAt(const std::optional<Desk>& desk, CaptureOptions options, const Path& folder,
                  const Job& job);

/// All that the hosts of these names have, or else this host. With a launcher, what one of its workers gets.
ListReply listDevicesAt(const std::vector<std::string>& names, const Launcher& launcher, const Job& job);

} // namespace fusebench

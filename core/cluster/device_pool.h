// The devices that a command works on, wherever they are. Each has a slot, which may be queued, or lost and
// taken again.
#pragma once

#include "core/cluster/host_connector.h"
#include "core/host/capture_process.h"
#include "core/tuning/worker_status.h"

#include <deque>

namespace fusebench {

/// A device that can be used while this lives.
struct DeviceLease {
    std::shared_ptr<HostConnection> connection;
    DeviceInfo device;

    BuildPool& pool() const { return connection->pool.value(); }
};

class DevicePool {
public:
    /// A name is one of findDevices(), maybe after "ssh://HOST/". With a launcher, each of its workers has a
    /// slot for each name, and is only queued. Any other host is connected to now. Throws InputError for a
    /// device that is unknown or absent, and DeviceLost if no host answers. The slots of one that does not
    /// are lost from the start.
    DevicePool(const std::vector<std::string>& names, const Launcher& launcher, HostConnector::Needs needs,
               const Job& job);

    /// For each slot.
    std::vector<WorkerStatus> statuses() const;
    HostConnector& connectorOf(size_t slot) const { return *slots_.at(slot).connector; }
    /// Waits for it. Throws as the constructor does, or Stopped if `abort` says so.
    DeviceLease open(size_t slot, const std::function<bool()>& abort) const;
    /// The first that is up. Throws if none will be.
    DeviceLease openAny(const Job& job) const;

private:
    struct Slot {
        HostConnector* connector;
        std::string wish;
        std::string name;
        std::string whyDown;
    };

    /// Drops the slot if its device is among `uuids`.
    void connectLastSlot(std::vector<std::string>& uuids, const Job& job);

    std::deque<HostConnector> connectors_;
    std::vector<Slot> slots_;
};

/// For a command that needs one device.
DeviceLease leaseDevice(const std::string& name, Launcher launcher, const Job& job);

/// Nothing if neither a device nor a launcher is given.
std::optional<DeviceLease> leaseDeviceIfAsked(const std::optional<std::string>& name,
                                              const Launcher& launcher, const Job& job);

/// runCaptured() on the lease's host, where the command sees only its GPU unless the options name others; or
/// else here.
int runCapturedAt(const std::optional<DeviceLease>& lease, CaptureOptions options, const Path& folder,
                  const Job& job);

/// All that the hosts of these names have, or else this host. With a launcher, what one of its workers gets.
ListReply listDevicesAt(const std::vector<std::string>& names, const Launcher& launcher, const Job& job);

} // namespace fusebench

#include "core/cluster/device_pool.h"

#include "core/cluster/devices.h"
#include "core/host/remote_capture.h"
#include "core/support/containers.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

/// Errors say which host they are of.
template <class Work> auto on(const HostConnector& connector, const Work& work) {
    const std::string prefix = connector.name().empty() ? "" : connector.name() + ": ";
    try {
        return work();
    } catch (const DeviceLost& error) {
        throw DeviceLost(prefix + error.what(), error.wasPreempted());
    } catch (const InputError& error) {
        throw InputError(prefix + error.what());
    }
}

} // namespace

DevicePool::DevicePool(const std::vector<std::string>& names, const Launcher& launcher,
                       HostConnector::Needs needs, const Job& job) {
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
            HostConnector& connector = connectors_.emplace_back(host, launcher, number, needs);
            for (const Address& address : own) {
                slots_.push_back({&connector, address.device,
                                  connector.name() + (own.size() > 1 ? ", " + address.device : "")});
                if (!connector.isQueued()) {
                    connectLastSlot(uuids, job);
                }
            }
        }
    }
    if (std::ranges::all_of(slots_, [](const Slot& slot) { return !slot.whyDown.empty(); })) {
        throw DeviceLost(slots_.at(0).whyDown);
    }
}

void DevicePool::connectLastSlot(std::vector<std::string>& uuids, const Job& job) {
    Slot& slot = slots_.back();
    const bool isRemote = !slot.connector->name().empty();
    if (slots_.size() > 1 && slots_.end()[-2].connector == slot.connector &&
        !slots_.end()[-2].whyDown.empty()) {
        slot.whyDown = slots_.end()[-2].whyDown;
        return;
    }
    try {
        if (isRemote) {
            job.progress("Connecting to " + slot.connector->name());
        }
        const DeviceInfo device = open(slots_.size() - 1, [&] { return job.stopped(); }).device;
        slot.name = device.name;
        slots_.resize(slots_.size() - (contains(uuids, device.uuid) ? 1 : 0));
        uuids.push_back(device.uuid);
    } catch (const DeviceLost& loss) {
        slot.whyDown = loss.what();
    }
}

std::vector<WorkerStatus> DevicePool::statuses() const {
    std::vector<WorkerStatus> all;
    for (const Slot& slot : slots_) {
        all.push_back({slot.name, slot.connector->isQueued() ? WorkerStatus::State::Queued
                                                             : WorkerStatus::State::Running});
    }
    return all;
}

DeviceLease DevicePool::open(size_t slot, const std::function<bool()>& abort) const {
    if (!slots_.at(slot).whyDown.empty()) {
        throw DeviceLost(slots_[slot].whyDown);
    }
    HostConnector& connector = connectorOf(slot);
    return on(connector, [&] {
        const auto connection = connector.connect(abort);
        return DeviceLease{
            connection,
            connector.qualified(findDevices({slots_[slot].wish}, connection->present).at(0), *connection)};
    });
}

DeviceLease DevicePool::openAny(const Job& job) const {
    constexpr int ticksInSecond = 50;
    std::vector<bool> hasFailed(slots_.size());
    std::transform(slots_.begin(), slots_.end(), hasFailed.begin(),
                   [](const Slot& slot) { return !slot.whyDown.empty(); });
    for (int tick = 1;; ++tick) {
        for (size_t slot = 0; slot < slots_.size(); ++slot) {
            try {
                if (!hasFailed[slot] && on(connectorOf(slot), [&] { return connectorOf(slot).isUp(); })) {
                    return open(slot, [&] { return job.stopped(); });
                }
            } catch (const DeviceLost&) {
                hasFailed[slot] = true;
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

DeviceLease leaseDevice(const std::string& name, Launcher launcher, const Job& job) {
    launcher.workers = 1;
    return DevicePool({name}, launcher, {}, job).openAny(job);
}

std::optional<DeviceLease> leaseDeviceIfAsked(const std::optional<std::string>& name,
                                              const Launcher& launcher, const Job& job) {
    return name || !launcher.command.empty()
               ? std::optional(leaseDevice(name.value_or("auto"), launcher, job))
               : std::nullopt;
}

int runCapturedAt(const std::optional<DeviceLease>& lease, CaptureOptions options, const Path& folder,
                  const Job& job) {
    Host* host = lease ? lease->connection->host.get() : nullptr;
    if (options.gpu.empty() && lease && !lease->device.target.isCpu()) {
        options.gpu = lease->device.uuid;
    }
    if (host == nullptr) {
        return runCaptured(options, folder, job);
    }
    const auto status =
        captureOver(host->open(std::string(roles::capture)).socket.get(), options, folder, job);
    if (!status) {
        host->confirm();
        throw WorkError("the command's results did not come back from " + lease->device.name);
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
        HostConnector connector(host, launcher, 1, {});
        std::shared_ptr<HostConnection> connection;
        try {
            connection = on(connector, [&] { return connector.connect([&] { return job.stopped(); }); });
        } catch (const DeviceLost& loss) {
            if (++down == hosts.size()) {
                throw;
            }
            job.warn(loss.what());
            continue;
        }
        for (const DeviceInfo& device : connection->present.devices) {
            all.devices.push_back(connector.qualified(device, *connection));
        }
        for (const auto why : {&ListReply::whyNoGpu, &ListReply::whyNoCpu}) {
            if (!(connection->present.*why).empty()) {
                all.*why += ((all.*why).empty() ? "" : "; ") +
                            (connector.name().empty() ? "" : "on " + connector.name() + ", ") +
                            connection->present.*why;
            }
        }
    }
    return all;
}

} // namespace fusebench

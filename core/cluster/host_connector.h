// The way to one host's devices: this host, or another through ssh, a launcher or both.
#pragma once

#include "core/catalog/request.h"
#include "core/tuning/build_pool.h"
#include "core/tuning/worker.h"

namespace fusebench {

/// "ssh://HOST/cuda:0" has both parts.
struct Address {
    std::string host;   ///< As in "ssh://user@node:2222". Empty for this one.
    std::string device; ///< See findDevices().

    /// Throws InputError for a host that ssh could take for something else.
    static Address parse(const std::string& name);
};

/// One connection to a host, with the compilers that run there.
struct HostConnection {
    std::unique_ptr<Host> host; ///< Null for this one.
    std::optional<Python> python;
    std::optional<BuildPool> pool;
    ListReply present; ///< By the host's own names.
};

class HostConnector {
public:
    struct Needs {
        bool gpus = true;
        bool python = false;
        std::optional<std::string> pythonProgram;
    };

    /// It starts on its way, and does not wait. `number` tells the launcher's workers apart.
    HostConnector(std::string host, const Launcher& launcher, int number, Needs needs);

    bool isQueued() const { return isQueued_; }
    /// "ssh://node", or "worker 2". Empty for this host.
    const std::string& name() const { return name_; }

    /// Whether connect() would not have to wait for the host. Throws DeviceLost if it would fail.
    bool isUp();
    /// Waits for the host, and makes a new connection if the last was lost. Throws DeviceLost, or Stopped if
    /// `abort` says so. For any thread.
    std::shared_ptr<HostConnection> connect(const std::function<bool()>& abort);
    /// Leaves the queue.
    void cancel();

    /// One of the connection's devices, with the host in its name.
    DeviceInfo qualified(DeviceInfo device, HostConnection& connection) const;

private:
    void start();

    std::string host_;
    std::string name_;
    std::vector<std::string> command_;
    bool isQueued_;
    Needs needs_;
    std::recursive_mutex mutex_;
    std::shared_ptr<HostConnection> connection_;
};

} // namespace fusebench

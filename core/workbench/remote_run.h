// The backend's run on another host, and its copy here.
//
// The backend writes to that host's own database, so that later jobs there find its search done.
#pragma once

#include "core/cluster/device_pool.h"

namespace fusebench {

class RemoteRun {
public:
    /// Its copy is the run `label` of `database`. Throws WorkError if the host has no `fusebench`.
    RemoteRun(DeviceLease lease, Path database, std::string label, const Job& job);

    /// On that host.
    const Path& database() const { return remoteDatabase_; }
    const std::string& label() const { return remoteLabel_; }

    /// Brings the copy up to date.
    void fetch(const Job& job);
    /// Does so every few seconds while `work` runs. One that fails is left to the next.
    void fetchDuring(const std::function<void()>& work, const Job& job);

private:
    DeviceLease lease_;
    Path localDatabase_;
    std::string localLabel_;
    Path remoteDatabase_;
    std::string remoteLabel_;
};

/// The host's side of fetch(): writes that run of the default database into the folder.
void sendRun(const std::string& label, const Path& folder);

} // namespace fusebench

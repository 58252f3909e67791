// A real sshd and a real one-node Slurm, on loopback, with keys and folders of their own. Each changes this
// process's environment so that its clients find it, and ends with its object.
#pragma once

#include "tests/helpers/processes.h"

#include <deque>

namespace fusebench::testing {

/// Where tests/run unpacks the daemons.
Path serverFolder();

/// The hosts are "gpubox", and "behind", which is reached through it. Logins print a banner, and have
/// `variables` and the mark of `folder`.
class SshServer {
public:
    explicit SshServer(const Path& folder, const std::vector<std::string>& variables = {});
    ~SshServer();

    Path home() const { return own_.path() / "home"; }

private:
    TemporaryFolder own_;
    std::string path_;
    std::optional<Background> daemon_;
};

/// Its node has two cores, and one GPU to hand out. A job in the partition "urgent" pre-empts those in the
/// default one.
class SlurmCluster {
public:
    /// Whether this host's name leads to loopback, or can be made to for this process.
    static bool fitsOnLoopback();

    SlurmCluster();
    ~SlurmCluster();

    /// The states of the jobs, sorted: "PD R R".
    static std::string queue();

private:
    TemporaryFolder own_;
    std::string path_;
    std::deque<Background> daemons_;
};

} // namespace fusebench::testing

#include "tests/helpers/servers.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>
#include <arpa/inet.h>
#include <csignal>
#include <fmt/core.h>
#include <netdb.h>
#include <pwd.h>
#include <random>
#include <unistd.h>

namespace fusebench::testing {
namespace {

namespace fs = std::filesystem;

int freePort() {
    const Descriptor probe(::socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    require(::bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size) == 0 &&
                ::getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0,
            "there is no free port");
    return ntohs(address.sin_port);
}

/// Returns what it was.
std::string prependToPath(const Path& folder) {
    std::string before = std::getenv("PATH");
    ::setenv("PATH", (folder.string() + ":" + before).c_str(), 1);
    return before;
}

std::string hostName() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return name.data();
}

void waitUntilServing(const Background& daemon, const std::function<bool()>& serves) {
    if (!eventually([&] { return daemon.hasEnded() || serves(); }) || daemon.hasEnded()) {
        throw WorkError("a server did not start: " + daemon.errors());
    }
}

} // namespace

Path serverFolder() {
    return programFolder().parent_path() / "servers";
}

SshServer::SshServer(const Path& folder, const std::vector<std::string>& variables) {
    const std::string own = own_.path();
    for (const char* key : {"/host_key", "/user_key"}) {
        runCommand({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", own + key});
    }
    const int port = freePort();
    makeFolders(home() / "fusebench");
    fs::create_directory_symlink(programFolder(), home() / "fusebench/bin");
    writeFile(own + "/banner", "Authorised use only.\n");
    writeFile(
        own + "/sshd_config",
        fmt::format("ListenAddress 127.0.0.1:{1}\nHostKey {0}/host_key\nAuthorizedKeysFile {0}/user_key.pub\n"
                    "PidFile none\nStrictModes no\nUsePAM no\nAuthenticationMethods publickey\n"
                    "PermitOpen 127.0.0.1:{1}\nBanner {0}/banner\nSetEnv HOME={0}/home {2} {3}\n"
                    "ForceCommand cd; printf 'Welcome!\\nQuota: 3%%'; eval \"$SSH_ORIGINAL_COMMAND\"\n",
                    own, port, markOf(folder), join(variables, " ")));
    writeFile(own + "/known_hosts", fmt::format("[127.0.0.1]:{} {}", port, readFile(own + "/host_key.pub")));
    writeFile(own + "/config",
              fmt::format(
                  "Host behind\nProxyJump gpubox\nHost off\nProxyCommand false\nHost *\nHostName 127.0.0.1\n"
                  "Port {1}\nIdentityFile {0}/user_key\nIdentitiesOnly yes\nIdentityAgent none\n"
                  "UserKnownHostsFile {0}/known_hosts\nBatchMode yes\n",
                  own, port));
    // ssh takes its user's configuration from the password file's home, whatever HOME is.
    makeFolders(own + "/bin");
    writeFile(own + "/bin/ssh", fmt::format("#!/bin/sh\nexec /usr/bin/ssh -F {}/config \"$@\"\n", own));
    fs::permissions(own + "/bin/ssh", fs::perms::owner_all);
    path_ = prependToPath(own + "/bin");
    if (::geteuid() == 0) {
        makeFolders("/run/sshd"); // Only root's sshd wants it, empty.
    }
    daemon_.emplace(own, std::vector<std::string>{serverFolder() / "usr/sbin/sshd", "-D", "-e", "-f",
                                                  own + "/sshd_config"});
    waitUntilServing(*daemon_,
                     [&] { return daemon_->errors().find("Server listening") != std::string::npos; });
}

SshServer::~SshServer() {
    ::setenv("PATH", path_.c_str(), 1);
}

bool SlurmCluster::fitsOnLoopback() {
    const addrinfo wish{.ai_family = AF_INET};
    addrinfo* found = nullptr;
    if (::getaddrinfo(hostName().c_str(), nullptr, &wish, &found) == 0) {
        const auto address = ntohl(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr.s_addr);
        ::freeaddrinfo(found);
        if (address >> 24 == 127) {
            return true;
        }
    }
    const std::string_view name = "localhost";
    return ::unshare(CLONE_NEWUTS) == 0 && ::sethostname(name.data(), name.size()) == 0;
}

SlurmCluster::SlurmCluster() {
    const std::string own = own_.path();
    const std::string programs = serverFolder() / "usr/sbin";
    std::string key(128, '\0');
    std::ranges::generate(key, [source = std::make_shared<std::random_device>()] { return (*source)(); });
    writeFile(own + "/munge.key", key);
    fs::permissions(own + "/munge.key", fs::perms::owner_read);
    writeFile(own + "/slurm.conf", fmt::format(R"(ClusterName=test
SlurmctldHost={1}(127.0.0.1)
SlurmctldPort={3}
SlurmdPort={4}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={2}
SlurmdUser={2}
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,sched_min_interval=100000
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName={1} NodeAddr=127.0.0.1 CPUs=2 Gres=gpu:1
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
)",
                                               own, split(hostName(), '.').at(0),
                                               ::getpwuid(::geteuid())->pw_name, freePort(), freePort()));
    // With no cgroups, Slurm only looks that the file is there, and tells a job the GPU's number.
    writeFile(own + "/gres.conf", "Name=gpu File=/dev/null\n");
    // None are used, but the plugin for version 2 does not even load without systemd.
    writeFile(own + "/cgroup.conf", "CgroupPlugin=cgroup/v1\n");
    ::setenv("SLURM_CONF", (own + "/slurm.conf").c_str(), 1);
    path_ = prependToPath(serverFolder() / "usr/bin");
    const auto start = [&](const std::vector<std::string>& command) -> const Background& {
        return daemons_.emplace_back(own, command);
    };
    waitUntilServing(
        start({programs + "/munged", "--foreground", "--force", "--key-file", own + "/munge.key", "--socket",
               own + "/munge.socket", "--pid-file", own + "/munge.pid", "--seed-file", own + "/munge.seed"}),
        [&] { return fs::exists(own + "/munge.socket"); });
    makeFolders(own + "/state");
    makeFolders(own + "/spool");
    // Under Debian's names for them, they do not know that they are daemons, and pass over the GPU.
    for (const std::string name : {"/slurmctld", "/slurmd", "/slurmstepd"}) {
        fs::create_symlink(programs + name + "-wlm", own + name);
    }
    waitUntilServing(start({own + "/slurmctld", "-D"}),
                     [] { return runCommand({"scontrol", "ping"}).status == 0; });
    waitUntilServing(start({own + "/slurmd", "-D", "-d", own + "/slurmstepd"}),
                     [] { return runCommand({"sinfo", "-h", "-o", "%t"}).output == "idle\n"; });
}

SlurmCluster::~SlurmCluster() {
    for (const pid_t id : markedProcesses(own_.path())) {
        ::kill(id, SIGKILL);
    }
    ::unsetenv("SLURM_CONF");
    ::setenv("PATH", path_.c_str(), 1);
}

std::string SlurmCluster::queue() {
    const std::string states = runCommand({"squeue", "-h", "-o", "%t", "-S", "t"}).output;
    return replaceAll(std::string(trim(states)), "\n", " ");
}

} // namespace fusebench::testing

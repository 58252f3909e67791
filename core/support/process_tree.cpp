#include "core/support/process_tree.h"

#include "core/support/descriptor.h"
#include "core/support/error.h"
#include "core/support/process.h"
#include "core/support/text.h"

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace fusebench {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto timeAfterCtrlC = 30s;
constexpr auto timeBetweenSignals = 3s;
constexpr int pollMilliseconds = 20;

/// Keeps SIGINT from ending us, and still calls the handler that the program had set.
class InterruptWatch {
public:
    InterruptWatch() {
        ::sigaction(SIGINT, nullptr, &previous);
        if (previous.sa_handler != SIG_IGN) {
            struct sigaction action{};
            action.sa_sigaction = handle;
            action.sa_flags = SA_SIGINFO | SA_RESTART;
            ::sigaction(SIGINT, &action, nullptr);
        }
    }
    ~InterruptWatch() {
        ::sigaction(SIGINT, &previous, nullptr);
        seen = false;
        fromTerminal = false;
    }
    InterruptWatch(const InterruptWatch&) = delete;
    InterruptWatch& operator=(const InterruptWatch&) = delete;

    /// How long the command may take over a SIGINT that it got, or may have got, along with us.
    Clock::duration timeToReact() const { return fromTerminal ? timeAfterCtrlC : seen ? 1s : 0s; }

private:
    static void handle(int signal, siginfo_t* info, void* context) {
        seen = true;
        fromTerminal = fromTerminal || info->si_code == SI_KERNEL;
        if ((previous.sa_flags & SA_SIGINFO) != 0) {
            previous.sa_sigaction(signal, info, context);
        } else if (previous.sa_handler != SIG_DFL) {
            previous.sa_handler(signal);
        }
    }

    static inline struct sigaction previous{};
    static inline std::atomic<bool> seen = false;
    static inline std::atomic<bool> fromTerminal = false;
};

struct ProcessFacts {
    pid_t parent = 0;
    pid_t session = 0;
    std::int64_t startTicks = 0; ///< Tells a process from a later one with the same id.
};

std::map<pid_t, ProcessFacts> livingProcesses() {
    std::map<pid_t, ProcessFacts> processes;
    std::error_code error;
    for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
         entry.increment(error)) {
        const auto id = parseInteger(entry->path().filename().string());
        std::string line;
        if (!id || !std::getline(std::ifstream(entry->path() / "stat"), line)) {
            continue;
        }
        // The name, in parentheses, may hold spaces. The fields after it are described in proc(5).
        const auto fields = split(trim(std::string_view(line).substr(line.rfind(')') + 1)), ' ');
        if (fields.size() > 19 && fields[0] != "Z") {
            const auto number = [&](size_t index) { return parseInteger(fields[index]).value_or(0); };
            processes[pid_t(*id)] = {pid_t(number(1)), pid_t(number(3)), number(19)};
        }
    }
    return processes;
}

/// Owns a child. A process group would not do: in a shared terminal the child must stay in ours,
/// and launchers such as torchrun give each worker its own.
class ProcessTree {
public:
    explicit ProcessTree(pid_t root) : root_(root) {}
    ~ProcessTree() {
        if (!isReaped_) {
            send(SIGKILL);
            reap();
        }
    }
    ProcessTree(const ProcessTree&) = delete;
    ProcessTree& operator=(const ProcessTree&) = delete;

    pid_t root() const { return root_; }

    /// Leaves the root unreaped, so that its id cannot pass to another process yet.
    bool hasRootEnded() const {
        siginfo_t info{};
        return ::waitid(P_PID, root_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
    }

    /// Remembers the members, since one whose parent has died can no longer be traced to the root.
    bool hasLivingMembers() {
        const auto processes = livingProcesses();
        std::erase_if(members_, [&](const auto& member) {
            const auto found = processes.find(member.first);
            return found == processes.end() || found->second.startTicks != member.second;
        });
        for (bool grew = true; grew;) {
            grew = false;
            for (const auto& [id, facts] : processes) {
                if (id == root_ || facts.session == root_ || members_.contains(facts.parent)) {
                    grew |= members_.emplace(id, facts.startTicks).second;
                }
            }
        }
        return !members_.empty();
    }

    void send(int signal) {
        hasLivingMembers();
        members_.emplace(root_, 0); // Even if /proc is hidden from us.
        for (const auto& member : members_) {
            ::kill(member.first, signal);
        }
    }

    int reap() {
        int status = 0;
        while (::waitpid(root_, &status, 0) < 0 && errno == EINTR) {
        }
        isReaped_ = true;
        return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }

private:
    pid_t root_;
    bool isReaped_ = false;
    std::map<pid_t, std::int64_t> members_; ///< With their start times.
};

std::vector<std::string> environmentWith(const std::map<std::string, std::string>& variables) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string text = *entry;
        if (!variables.contains(text.substr(0, text.find('=')))) {
            entries.push_back(text);
        }
    }
    for (const auto& [name, value] : variables) {
        entries.push_back(name + "=" + value);
    }
    return entries;
}

std::vector<char*> pointersTo(const std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1, nullptr);
    for (size_t i = 0; i < texts.size(); ++i) {
        pointers[i] = const_cast<char*>(texts[i].c_str());
    }
    return pointers;
}

pid_t spawn(const UserCommand& command, const Descriptor& output) {
    const std::vector<std::string> environment = environmentWith(command.variables);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (command.workingFolder) {
        posix_spawn_file_actions_addchdir_np(&actions, command.workingFolder->c_str());
    }
    // Signals that we ignore or block would stay so in the child.
    sigset_t defaults;
    sigset_t blocked;
    sigemptyset(&defaults);
    sigemptyset(&blocked);
    sigaddset(&defaults, SIGPIPE);
    short flags = POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
    if (output.isOpen()) {
        posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        sigaddset(&defaults, SIGINT);
        flags |= POSIX_SPAWN_SETSID;
    }
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, flags);

    pid_t id = -1;
    const std::string& program = command.arguments.at(0);
    errno = ::posix_spawnp(&id, program.c_str(), &actions, &attributes, pointersTo(command.arguments).data(),
                           pointersTo(environment).data());
    const std::string cause = errno != 0 ? lastSystemError() : "";
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!cause.empty()) {
        throw InputError("cannot start " + singleLine(program) + ": " + cause);
    }
    return id;
}

/// Waits a moment, and passes on all that the pipe then holds. It never waits for the pipe's end,
/// which a process left in the background may hold open.
void forwardOutput(Descriptor& pipe, const UserCommand& command, int milliseconds) {
    pollfd request{pipe.get(), POLLIN, 0};
    if (::poll(&request, 1, milliseconds) <= 0) {
        return;
    }
    int available = 0;
    ::ioctl(pipe.get(), FIONREAD, &available);
    std::string bytes(std::max(available, 1), '\0');
    const ssize_t size = ::read(pipe.get(), bytes.data(), bytes.size());
    if (size > 0) {
        command.onOutput(std::string_view(bytes).substr(0, size));
    } else if (size == 0 || errno != EINTR) {
        pipe = Descriptor();
    }
}

} // namespace

int runUserCommand(const UserCommand& command, const Job& job) {
    if (command.arguments.empty()) {
        throw InputError("there is no command to run");
    }
    if (std::error_code error; command.workingFolder && !is_directory(*command.workingFolder, error)) {
        throw InputError(command.workingFolder->string(), 0, "no such folder");
    }
    std::array ends{-1, -1};
    std::optional<InterruptWatch> interrupts;
    if (!command.onOutput) {
        interrupts.emplace();
    } else if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw WorkError("cannot connect to a child process: " + lastSystemError());
    }
    Descriptor output(ends[0]);
    ProcessTree tree(spawn(command, Descriptor(ends[1])));
    std::optional<ChildProcess> watcher;
    if (const Path worker = programFolder() / "fusebench-worker"; ::access(worker.c_str(), X_OK) == 0) {
        watcher.emplace(std::vector<std::string>{worker, "--watch", std::to_string(tree.root())});
    }

    while (!tree.hasRootEnded() && !job.stopped()) {
        forwardOutput(output, command, pollMilliseconds);
    }
    const auto endsWithin = [&](Clock::duration time) {
        const auto deadline = Clock::now() + time;
        while (tree.hasLivingMembers() || !tree.hasRootEnded()) {
            if (Clock::now() >= deadline) {
                return false;
            }
            forwardOutput(output, command, pollMilliseconds);
        }
        return true;
    };
    if (job.stopped() && !endsWithin(interrupts ? interrupts->timeToReact() : 0s)) {
        // SIGINT comes first because it lets Python run its exit handlers.
        for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
            tree.send(signal);
            if (endsWithin(timeBetweenSignals)) {
                break;
            }
        }
    }
    forwardOutput(output, command, 0);
    if (watcher) {
        writeAll(watcher->socket(), "\n");
    }
    return tree.reap();
}

void watchUserCommand(int root) {
    if (char word = 0; root <= 1 || ::read(STDIN_FILENO, &word, 1) > 0) {
        return;
    }
    ProcessTree tree(root);
    tree.send(SIGTERM);
    for (const auto end = Clock::now() + timeBetweenSignals; tree.hasLivingMembers() && Clock::now() < end;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(pollMilliseconds));
    }
}

} // namespace fusebench

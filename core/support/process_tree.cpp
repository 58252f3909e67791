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
#include <sys/ioctl.h>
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

    bool hasRootEnded() const { return statusOf(root_).has_value(); }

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
        isReaped_ = true;
        return fusebench::reap(root_);
    }

private:
    pid_t root_;
    bool isReaped_ = false;
    std::map<pid_t, std::int64_t> members_; ///< With their start times.
};

pid_t start(const UserCommand& command, const Descriptor& output) {
    Spawn program{.command = command.arguments,
                  .variables = command.variables,
                  .workingFolder = command.workingFolder,
                  .heededSignals = {SIGPIPE}};
    const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (output.isOpen()) {
        program.streams = {nothing.get(), output.get(), output.get()};
        program.group = Spawn::Group::OwnSession;
        program.heededSignals.push_back(SIGINT);
    }
    try {
        return spawn(program);
    } catch (const WorkError& error) {
        throw InputError(error.what());
    }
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
    ProcessTree tree(start(command, Descriptor(ends[1])));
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

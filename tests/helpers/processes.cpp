#include "tests/helpers/processes.h"

#include "core/support/text.h"

#include <fcntl.h>
#include <fstream>
#include <sstream>
#include <sys/wait.h>
#include <thread>

namespace fusebench::testing {
namespace {

/// Empty if the process has gone.
std::string contentsOf(const Path& file) {
    std::stringstream text;
    text << std::ifstream(file).rdbuf();
    return text.str();
}

} // namespace

bool eventually(const std::function<bool()>& condition) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (!condition()) {
        if (std::chrono::steady_clock::now() > end) {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
    }
    return true;
}

std::string markOf(const Path& folder) {
    return "FUSEBENCH_TEST_MARK=" + (folder / "").string();
}

std::vector<pid_t> markedProcesses(const Path& folder, const std::string& name) {
    std::vector<pid_t> found;
    for (const Path& entry : std::filesystem::directory_iterator("/proc")) {
        const auto id = parseInteger(entry.filename().string());
        if (id && contentsOf(entry / "environ").find(markOf(folder) + '\0') != std::string::npos &&
            (name.empty() || contentsOf(entry / "comm") == name.substr(0, 15) + "\n")) {
            found.push_back(static_cast<pid_t>(*id));
        }
    }
    return found;
}

Background::Background(const Path& folder, std::vector<std::string> command) {
    const auto stream = [this](const char* name) {
        return Descriptor(::open((streams_.path() / name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    };
    command.insert(command.begin(), {"env", markOf(folder)});
    process_.emplace(command, ChildOptions{stream("output").get(), stream("errors").get(), true, 0});
}

bool Background::hasEnded() const {
    siginfo_t info{};
    return ::waitid(P_PID, id(), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

CommandResult Background::wait() {
    siginfo_t info{};
    ::waitid(P_PID, id(), &info, WEXITED | WNOWAIT);
    return {info.si_status + (info.si_code == CLD_EXITED ? 0 : 128), contentsOf(streams_.path() / "output"),
            errors()};
}

std::string Background::errors() const {
    return contentsOf(streams_.path() / "errors");
}

bool canMount() {
    return runCommand({"sh", "-c", "unshare -Urm mount -t tmpfs none /tmp"}).status == 0;
}

} // namespace fusebench::testing

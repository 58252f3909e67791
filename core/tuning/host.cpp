#include "core/tuning/host.h"

#include "core/protocol/messages.h"
#include "core/support/containers.h"
#include "core/support/files.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <sys/stat.h>

namespace fusebench {
namespace {

std::vector<std::string> supervised(const std::vector<std::string>& command, bool sharesTerminal) {
    std::vector<std::string> words{programFolder() / "fusebench-worker",
                                   sharesTerminal ? "--supervise-in-terminal" : "--supervise"};
    append(words, command);
    return words;
}

std::string endOfFile(const Descriptor& file) {
    constexpr size_t mostRead = 4096;
    struct stat status{};
    const auto size = static_cast<size_t>(::fstat(file.get(), &status) == 0 ? status.st_size : 0);
    return toValidUtf8(readAt(file.get(), size - std::min(size, mostRead), std::min(size, mostRead)));
}

} // namespace

Host::Host(const std::vector<std::string>& command, bool sharesTerminal)
    : program_(command.at(0)), errors_(namelessFile()),
      process_(supervised(command, sharesTerminal),
               {.errors = errors_.get(), .hasOwnGroup = !sharesTerminal, .graceSeconds = 5}),
      relay_(process_.socket(), process_.socket(), {}) {}

bool Host::isUp() {
    const bool hasEnded = isLost();
    const Hello theirs = hello();
    if (relay_.hello() && (theirs.protocol != protocolVersion || theirs.version != FUSEBENCH_VERSION)) {
        throw DeviceLost(
            fmt::format("its fusebench-worker is of version {} (protocol {}), and this program of {} "
                        "(protocol {}); put the matching one there",
                        theirs.version, theirs.protocol, FUSEBENCH_VERSION, protocolVersion));
    }
    if (hasEnded) {
        throwLost();
    }
    return relay_.hello().has_value();
}

void Host::confirm() {
    if (!relay_.confirm()) {
        throwLost();
    }
}

void Host::abandon(const std::string& why) {
    relay_.end(why);
    throwLost();
}

void Host::throwLost() {
    const std::string errors = endOfFile(errors_);
    const auto lines = split(trim(errors), '\n');
    // Slurm tells of a pre-emption in no other way.
    const auto preemption = std::ranges::find_if(lines, [](std::string_view line) {
        return line.find("DUE TO PREEMPTION") != std::string_view::npos;
    });
    std::string words = singleLine(trim(preemption != lines.end() ? *preemption : lines.back()));
    const std::string why = relay_.waitForEnd(0).value_or("");
    if (relay_.hello()) {
        throw DeviceLost(why.empty() ? "the connection ended" + (words.empty() ? "" : ": " + words) : why,
                         preemption != lines.end());
    }
    words = words.empty() ? why : words;
    // A shell ends with the first of these if a program is missing, and srun with the second.
    const int status = statusOf(process_.id(), 1).value_or(0);
    const bool lacksWorker = status == 127 || status == ENOENT;
    throw DeviceLost(
        fmt::format("{} started no worker{}{}", program_, words.empty() ? "" : ": " + words,
                    lacksWorker ? "; put fusebench-worker in the PATH there, or give --worker-program" : ""));
}

std::string endingOf(const Relay::Channel& channel, double secondsToWait) {
    const bool isReady =
        channel.ending.wait_for(std::chrono::duration<double>(secondsToWait)) == std::future_status::ready;
    return isReady ? channel.ending.get() : "";
}

} // namespace fusebench

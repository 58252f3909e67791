#include "core/cluster/host_connector.h"

#include "core/support/containers.h"
#include "core/support/shell.h"

#include <fmt/core.h>
#include <regex>

namespace fusebench {
namespace {

constexpr std::string_view scheme = "ssh://";

/// The user's own configuration decides all else: keys, jump hosts, and whether to ask for a password.
std::vector<std::string> overSsh(const std::string& host, std::vector<std::string> words) {
    // A login that is not interactive often lacks the first of these folders.
    words.insert(words.begin(),
                 {"sh", "-c", R"(PATH="$PATH:$HOME/.local/bin:$HOME/fusebench/bin"; exec "$@")", "sh"});
    return {"ssh", "-T", "--", host, quoteWords(words)};
}

} // namespace

Address Address::parse(const std::string& name) {
    if (!name.starts_with(scheme)) {
        return {"", name};
    }
    static const std::regex form(
        R"((ssh://(\w[\w.@-]*@)?(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?)(/(.*))?)");
    std::smatch parts;
    if (name.size() > 1000 || !std::regex_match(name, parts, form)) {
        throw InputError(fmt::format("'{}' is not a device; give ssh://[USER@]HOST[:PORT]/cuda:N", name));
    }
    return {parts[1], parts[6].length() > 0 ? parts[6].str() : "auto"};
}

HostConnector::HostConnector(std::string host, const Launcher& launcher, int number, Needs needs)
    : host_(std::move(host)), name_(host_), isQueued_(!launcher.command.empty()), needs_(std::move(needs)) {
    if (isQueued_ || !host_.empty()) {
        command_ = launcher.command;
        std::string program = launcher.workerProgram.value_or(
            host_.empty() ? (programFolder() / "fusebench-worker").string() : "fusebench-worker");
        if (program.starts_with("~/") && !host_.empty()) {
            program[0] = '.'; // A login starts at home.
        }
        if (isQueued_ && !host_.empty()) {
            command_.insert(command_.begin(), {program, "--supervise"}); // A queued srun outlives its login.
        }
        append(command_, {program, "--host"});
        command_ = host_.empty() ? command_ : overSsh(host_, command_);
    }
    if (isQueued_) {
        name_ = fmt::format("worker {}{}", number, host_.empty() ? "" : " of " + host_);
    }
    start();
}

void HostConnector::start() {
    connection_ = std::make_shared<HostConnection>();
    if (!command_.empty()) {
        connection_->host = std::make_unique<Host>(command_, !host_.empty());
    } else if (needs_.python) {
        connection_->python.emplace(
            needs_.pythonProgram); // First, since all else fits into the time that it takes.
    }
}

bool HostConnector::isUp() {
    const std::scoped_lock lock(mutex_);
    if (!connection_ || (connection_->pool && connection_->host && connection_->host->isLost())) {
        start();
    }
    try {
        return !connection_->host || connection_->host->isUp();
    } catch (const DeviceLost&) {
        connection_.reset();
        throw;
    }
}

std::shared_ptr<HostConnection> HostConnector::connect(const std::function<bool()>& abort) {
    std::unique_lock lock(mutex_);
    while (!isUp()) {
        lock.unlock();
        abort() ? throw Stopped() : std::this_thread::sleep_for(std::chrono::milliseconds(20));
        lock.lock();
    }
    if (HostConnection& connection = *connection_; !connection.pool) {
        connection.present =
            listDevices(needs_.gpus, connection.host.get(), connection.host ? abort : nullptr);
        if (needs_.python && !connection.python) {
            connection.python.emplace(needs_.pythonProgram, connection.host.get());
        }
        connection.pool.emplace(connection.python ? &*connection.python : nullptr, connection.host.get());
    }
    return connection_;
}

void HostConnector::cancel() {
    const std::scoped_lock lock(mutex_);
    if (connection_ && !connection_->pool) {
        connection_.reset();
    }
}

DeviceInfo HostConnector::qualified(DeviceInfo device, HostConnection& connection) const {
    if (connection.host) {
        const std::string place = isQueued_ ? connection.host->hello().hostName : host_;
        device.name = (isQueued_ ? name_ + " on " : "") + place + "/" + device.name;
        device.uuid += device.target.isCpu() ? "@" + place : "";
    }
    return device;
}

} // namespace fusebench

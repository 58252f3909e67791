#include "core/workbench/route.h"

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

Route::Route(std::string host, const Launcher& launcher, int number, Needs needs)
    : host_(std::move(host)), name_(host_), isQueued_(!launcher.command.empty()), needs_(std::move(needs)) {
    if (isQueued_ || !host_.empty()) {
        command_ = launcher.command;
        std::string program = launcher.workerProgram.value_or(
            host_.empty() ? (programFolder() / "fusebench-worker").string() : "fusebench-worker");
        if (program.starts_with("~/") && !host_.empty()) {
            program[0] = '.'; // A login starts at home.
        }
        if (isQueued_ && !host_.empty()) {
            command_.insert(command_.begin(), {program, "--escort"}); // A queued srun outlives its login.
        }
        append(command_, {program, "--host"});
        command_ = host_.empty() ? command_ : overSsh(host_, command_);
    }
    if (isQueued_) {
        name_ = fmt::format("worker {}{}", number, host_.empty() ? "" : " of " + host_);
    }
    start();
}

void Route::start() {
    station_ = std::make_shared<Station>();
    if (!command_.empty()) {
        station_->host = std::make_unique<Host>(command_, !host_.empty());
    } else if (needs_.python) {
        station_->python.emplace(
            needs_.pythonProgram); // First, since all else fits into the time that it takes.
    }
}

bool Route::isUp() {
    const std::scoped_lock lock(mutex_);
    if (!station_ || (station_->pool && station_->host && station_->host->isLost())) {
        start();
    }
    try {
        return !station_->host || station_->host->isUp();
    } catch (const DeviceLost&) {
        station_.reset();
        throw;
    }
}

std::shared_ptr<Station> Route::connect(const std::function<bool()>& abort) {
    std::unique_lock lock(mutex_);
    while (!isUp()) {
        lock.unlock();
        abort() ? throw Stopped() : std::this_thread::sleep_for(std::chrono::milliseconds(20));
        lock.lock();
    }
    if (Station& station = *station_; !station.pool) {
        station.present = listDevices(needs_.gpus, station.host.get(), station.host ? abort : nullptr);
        if (needs_.python && !station.python) {
            station.python.emplace(needs_.pythonProgram, station.host.get());
        }
        station.pool.emplace(station.python ? &*station.python : nullptr, station.host.get());
    }
    return station_;
}

void Route::cancel() {
    const std::scoped_lock lock(mutex_);
    if (station_ && !station_->pool) {
        station_.reset();
    }
}

DeviceInfo Route::qualified(DeviceInfo device, Station& station) const {
    if (station.host) {
        const std::string place = isQueued_ ? station.host->hello().hostName : host_;
        device.name = (isQueued_ ? name_ + " on " : "") + place + "/" + device.name;
        device.uuid += device.target.isCpu() ? "@" + place : "";
    }
    return device;
}

} // namespace fusebench

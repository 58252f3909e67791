// How long work reports to whoever started it, and learns that it should stop.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

namespace fusebench {

/// Thrown out of work that was stopped before it had anything to keep.
class Stopped : public std::runtime_error {
public:
    Stopped() : std::runtime_error("stopped") {}
};

/// The callbacks may be called from any thread, but one at a time.
struct Job {
    std::function<void(const std::string&)> progress = [](const std::string&) {};
    std::function<void(const std::string&)> warn = [](const std::string&) {};
    /// An atomic and no std::stop_token, since a signal handler sets it.
    std::shared_ptr<std::atomic<bool>> stop = std::make_shared<std::atomic<bool>>(false);

    bool stopped() const { return *stop; }
};

} // namespace fusebench

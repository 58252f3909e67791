// Programs in the background, and what they leave behind.
#pragma once

#include "core/support/files.h"
#include "core/support/process.h"

#include <optional>

namespace fusebench::testing {

/// False if it does not come about within two minutes.
bool eventually(const std::function<bool()>& condition);

/// "NAME=VALUE" for the environment of processes that belong to the test with this folder.
std::string markOf(const Path& folder);
/// Those with the mark, whose name is given; or all of them.
std::vector<pid_t> markedProcesses(const Path& folder, const std::string& name = "");

/// It and its descendants have the mark. It is killed with this object.
class Background {
public:
    Background(const Path& folder, std::vector<std::string> command);

    pid_t id() const { return process_->id(); }
    bool hasEnded() const;
    CommandResult wait();
    /// So far.
    std::string errors() const;

private:
    TemporaryFolder streams_;
    std::optional<ChildProcess> process_;
};

/// Whether a test can have mounts of its own.
bool canMount();

} // namespace fusebench::testing

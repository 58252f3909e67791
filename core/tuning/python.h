// The user's Python, which compiles Inductor's Triton kernels. One process imports PyTorch, which takes
// seconds, and forks the ones that work, which takes milliseconds.
#pragma once

#include "core/protocol/triton.h"
#include "core/support/files.h"
#include "core/support/job.h"
#include "core/support/process.h"

#include <mutex>

namespace fusebench {

class Python {
public:
    /// Starts it, and does not wait. With no `program`, it is $FUSEBENCH_PYTHON, or else python or python3
    /// in PATH. Throws InputError if there is none.
    explicit Python(const std::optional<std::string>& program);

    /// Waits until it is ready. Throws WorkError, naming what it lacks, or Stopped if `abort` says so.
    TritonVersions versions(const std::function<bool()>& abort);

    /// Asks the fork behind `connection`, or a new one if that is closed. A fork that dies gives a
    /// failure as its reply. Throws as versions() does.
    TritonReply ask(Descriptor& connection, const std::string& request, const std::function<bool()>& abort);

private:
    std::string lastWords() const;

    std::string program_;
    TemporaryFolder folder_;
    std::optional<ChildProcess> process_;
    std::mutex mutex_;
    std::optional<TritonReply> greeting_;
};

} // namespace fusebench

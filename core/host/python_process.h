// The user's Python, which compiles Inductor's Triton kernels. One process imports PyTorch, which takes
// seconds, and forks the ones that work, which takes milliseconds.
#pragma once

#include "core/protocol/triton.h"
#include "core/support/files.h"
#include "core/support/job.h"
#include "core/support/process.h"

#include <mutex>

namespace fusebench {

/// Writes resources/python there, for a Python that has not installed it. It finds these programs.
void writePythonPackage(const Path& folder);

class PythonProcess {
public:
    /// Starts it, and does not wait. With no `program`, it is $FUSEBENCH_PYTHON, or else python or python3
    /// in PATH. Throws InputError if there is none.
    explicit PythonProcess(const std::optional<std::string>& program);

    /// Waits until it is ready. Throws WorkError, naming what it lacks, or Stopped if `abort` says so.
    TritonVersions versions(const std::function<bool()>& abort);

    /// A connection to a new fork, once it is ready. Throws WorkError if it has ended.
    Descriptor fork() const;

private:
    std::string lastWords() const;

    std::string program_;
    TemporaryFolder folder_;
    std::optional<ChildProcess> process_;
    std::mutex mutex_;
    std::optional<TritonReply> greeting_;
};

/// Nothing if the connection ends first. Throws Stopped if `abort` says so.
std::optional<TritonReply> readTritonReply(int socket, const std::function<bool()>& abort);

} // namespace fusebench

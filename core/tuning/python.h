// The user's Python, on this host or another, which compiles Inductor's Triton kernels.
#pragma once

#include "core/host/python_process.h"

namespace fusebench {

class Host;

class Python {
public:
    /// See PythonProcess. A host must be up, and must outlive it.
    explicit Python(const std::optional<std::string>& program, Host* host = nullptr);

    /// Waits until it is ready. Throws WorkError, naming what it lacks, or Stopped if `abort` says so.
    TritonVersions versions(const std::function<bool()>& abort);

    /// Asks the fork behind `connection`, or a new one if that is closed. If that dies and a second one too,
    /// the reply is a failure. Throws as versions() does.
    TritonReply ask(Descriptor& connection, const std::string& request, const std::function<bool()>& abort);

private:
    std::string program_;
    Host* host_;
    std::optional<PythonProcess> process_; ///< Without a host.
    std::mutex mutex_;
    std::optional<std::string> hostsAnswer_;
};

} // namespace fusebench

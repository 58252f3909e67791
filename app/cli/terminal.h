// What the command line shows to people: progress and warnings on standard error, and tables.
#pragma once

#include "core/support/job.h"
#include "core/support/table.h"

#include <chrono>

namespace fusebench {

class Terminal {
public:
    /// Ctrl-C and SIGTERM stop the job; a second one ends the program.
    explicit Terminal(bool quiet);
    ~Terminal();
    Terminal(const Terminal&) = delete;
    Terminal& operator=(const Terminal&) = delete;

    const Job& job() const { return job_; }
    const std::vector<std::string>& warnings() const { return warnings_; }

    /// To standard output. Throws WorkError if that fails.
    void print(std::string_view text);
    /// To standard error, as it is.
    void remark(std::string_view text);
    /// One line on standard error.
    void complain(std::string_view message);

private:
    void showProgress(const std::string& text);
    void clearProgress();

    Job job_;
    std::vector<std::string> warnings_;
    bool isInteractive_;
    bool progressShown_ = false;
    std::chrono::steady_clock::time_point lastProgress_ = std::chrono::steady_clock::now();
};

/// Some of a table's columns, aligned, with times and bytes in readable units. A column with no
/// known cell is left out.
std::string layOut(const Table& table, const std::vector<std::string>& columns);

} // namespace fusebench

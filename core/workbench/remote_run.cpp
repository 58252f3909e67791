#include "core/workbench/remote_run.h"

#include "core/store/run_copy.h"
#include "core/support/text.h"

#include <future>

namespace fusebench {
namespace {

constexpr const char* runFile = "run.db";
constexpr const char* pathFile = "database.txt";
constexpr std::chrono::seconds fetchInterval{3};

void copyIfThere(const Database& from, const std::string& label, const Path& to,
                 const std::string& copyLabel) {
    for (const RunRecord& run : listRuns(from)) {
        if (run.label == label) {
            Database target(to, Database::Access::Write);
            copyRun(from, run, target, copyLabel);
        }
    }
}

} // namespace

RemoteRun::RemoteRun(DeviceLease lease, Path database, std::string label, const Job& job)
    : lease_(std::move(lease)), localDatabase_(std::move(database)), localLabel_(std::move(label)),
      remoteLabel_("optimize " + preciseTimestamp()) {
    fetch(job);
}

void RemoteRun::fetch(const Job& job) {
    const TemporaryFolder folder;
    std::string output;
    const CaptureOptions options{.command = {"fusebench", "--send-run", remoteLabel_},
                                 .onOutput = [&](std::string_view text) { output += text; },
                                 .isOurs = true};
    if (runCapturedAt(lease_, options, folder.path(), job) != 0) {
        job.stopped() ? throw Stopped()
                      : throw WorkError(lease_.device.name + ": " + toValidUtf8(trim(output)));
    }
    remoteDatabase_ = readFile(folder.path() / pathFile);
    copyIfThere(Database(folder.path() / runFile, Database::Access::Read), remoteLabel_, localDatabase_,
                localLabel_);
}

void RemoteRun::fetchDuring(const std::function<void()>& work, const Job& job) {
    auto working = std::async(std::launch::async, work);
    while (working.wait_for(fetchInterval) == std::future_status::timeout) {
        try {
            fetch(job);
        } catch (const std::exception& error) {
            job.progress(error.what());
        }
    }
    working.get();
}

void sendRun(const std::string& label, const Path& folder) {
    const Path database = std::filesystem::absolute(defaultDatabasePath());
    Database::checkWritable(database);
    writeFile(folder / pathFile, database.string());
    copyIfThere(Database(database, Database::Access::Read), label, folder / runFile, label);
}

} // namespace fusebench

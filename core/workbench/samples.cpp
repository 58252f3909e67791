#include "core/workbench/samples.h"

#include "core/formats/files/file_tree.h"

namespace fusebench {
namespace {

/// Among the regions, which the first run has.
GraphRecord graphThatSpillsMost(const Database& database) {
    std::pair<int64_t, GraphRecord> worst{-1, {}};
    for (const PlanReport& report :
         reportsOn(database, listGraphs(database, listRuns(database).at(0)), Origin::Native, false)) {
        if (const int64_t bytes = worstSpillIn(report).bytes; bytes > worst.first) {
            worst = {bytes, report.graph};
        }
    }
    return worst.second;
}

} // namespace

Spill worstSpillIn(const PlanReport& report) {
    Spill worst;
    for (int kernel = 0; kernel < count(report.kernels); ++kernel) {
        for (const auto& [setup, trial] : report.kernels[kernel].trials) {
            if (const int64_t bytes = trial.resources.spillStoreBytes.value_or(0);
                trial.timing && bytes > worst.bytes) {
                worst = {bytes, kernel, trial.id};
            }
        }
    }
    return worst;
}

Path sampleFolder(const std::string& name) {
    const Path folder = programFolder().parent_path() / "share/fusebench/samples" / name;
    if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) {
        throw InputError(folder.string(), 0, "this sample is not installed");
    }
    return folder;
}

Recording unpackRecording(const Path& folder, const Job& job) {
    Recording recording{folder / "demo.db"};
    forEachFile(
        sampleFolder("llama_train") / "recording.db.xz",
        [&](InputFile& file) { writeFile(recording.database, file.readAll()); }, job);
    const Database database(recording.database, Database::Access::Read);
    const RunRecord run = listRuns(database).back();
    recording.deviceModel = listGraphs(database, run).at(0).captureGpu.value_or("an unknown device");
    recording.date = run.createdAt.substr(0, run.createdAt.find('T'));
    recording.spilling = graphThatSpillsMost(database);
    return recording;
}

} // namespace fusebench

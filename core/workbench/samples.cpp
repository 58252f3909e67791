#include "core/workbench/samples.h"

#include "core/catalog/catalog.h"
#include "core/formats/files/file_tree.h"

namespace fusebench {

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
        sampleFolder("gpt2_train") / "recording.db.xz",
        [&](InputFile& file) { writeFile(recording.database, file.readAll()); }, job);
    const Database database(recording.database, Database::Access::Read);
    const RunRecord run = listRuns(database).at(0);
    recording.deviceModel = listGraphs(database, run).at(0).captureGpu.value_or("an unknown device");
    recording.date = run.createdAt.substr(0, run.createdAt.find('T'));
    return recording;
}

} // namespace fusebench

#include "core/workbench/capturing.h"

#include "core/cluster/device_pool.h"
#include "core/formats/files/file_tree.h"
#include "core/formats/trace/secrets.h"
#include "core/formats/trace/trace_secrets.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

std::string scriptName(const std::vector<std::string>& command) {
    for (size_t i = 0; i < command.size(); ++i) {
        if (command[i].ends_with(".py") ||
            (i > 0 && command[i - 1] == "-m" && !command[i].starts_with("torch."))) {
            return toValidUtf8(command[i].ends_with(".py") ? Path(command[i]).stem().string() : command[i]);
        }
    }
    return command.empty() ? "model" : toValidUtf8(Path(command[0]).filename().string());
}

/// The folder itself or, if it holds an earlier capture or anything else, a new one within it.
Path unusedFolderIn(const Path& keep) {
    Path folder = keep;
    std::error_code error;
    for (int number = 2;
         std::filesystem::is_directory(folder, error) && !std::filesystem::is_empty(folder, error);
         ++number) {
        folder = keep / ("capture-" + std::to_string(number));
    }
    return std::filesystem::absolute(folder);
}

void maskSecretsIn(const Path& folder) {
    const std::vector<Path> files(std::filesystem::recursive_directory_iterator(folder), {});
    for (const Path& file : files) {
        if (file.filename().string().starts_with("fx_graph_runnable")) {
            writeFile(file, maskEnvironment(readFile(file)));
        } else if (file.parent_path() == folder / "trace" && file.extension() == ".log") {
            writeFile(file, [&](const TextSink& write) {
                forEachFile(file, [&](InputFile& trace) { writeMaskedTrace(trace, write); }, Job());
            });
        }
    }
}

/// Until its files are masked, which they never are if we are killed, the folder is for its owner alone.
int withSecretsMasked(const Path& folder, const std::function<int()>& fill) {
    namespace fs = std::filesystem;
    makeFolders(folder);
    const fs::perms usual = fs::status(folder).permissions();
    std::error_code ignored; // It may be someone else's, or on a file system without modes.
    fs::permissions(folder, fs::perms::owner_all, ignored);
    try {
        const int status = fill();
        maskSecretsIn(folder);
        fs::permissions(folder, usual, ignored);
        return status;
    } catch (const std::exception&) {
        maskSecretsIn(folder);
        throw;
    }
}

} // namespace

CaptureReport capture(Request request, const CaptureOptions& options, const std::optional<Path>& keep,
                      const std::optional<std::string>& device, const Job& job) {
    checkNames(request);
    Database::checkWritable(request.database); // Before the command runs.
    const TemporaryFolder scratch;
    const Path folder = keep ? unusedFolderIn(*keep) : scratch.path();
    const auto run = [&] {
        return runCapturedAt(leaseDeviceIfAsked(device, request.launcher, job), options, folder, job);
    };
    CaptureReport report{keep ? withSecretsMasked(folder, run) : run()};
    *job.stop = false; // That stop was meant for the command.
    if (std::error_code ignored; std::filesystem::exists(folder / captureNotesFile, ignored)) {
        const std::string notes = readFile(folder / captureNotesFile);
        for (const std::string_view note : split(trim(notes), '\n')) {
            job.warn(toValidUtf8(note));
        }
    }
    request.paths = {folder};
    request.modelName = request.modelName.value_or(scriptName(options.command));
    request.wantsNewRun = !request.run;
    try {
        report.imported = importPaths(request, job);
    } catch (const InputError& error) {
        const bool hasDumps = std::filesystem::exists(folder / "torch_compile_debug");
        job.warn(std::string("nothing was imported: ") +
                 (hasDumps ? error.what()
                           : "the command compiled nothing with Inductor, or ended before it could"));
    }
    return report;
}

} // namespace fusebench

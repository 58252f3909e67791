#include "core/host/capture_process.h"

#include "core/host/python_process.h"
#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace fusebench {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// Sorted, and empty if there is no such folder.
std::vector<Path> entriesOf(const Path& folder) {
    std::error_code error;
    std::vector<Path> entries(fs::directory_iterator(folder, error), fs::directory_iterator{});
    std::ranges::sort(entries);
    return entries;
}

/// The hook links to each .best_config before tuning has written it. Untuned kernels never get one.
void replaceLinksByCopies(const Path& cache) {
    for (const Path& folder : entriesOf(cache)) {
        for (const Path& file : entriesOf(folder)) {
            std::error_code error;
            const Path source = fs::read_symlink(file, error);
            if (!error && fs::remove(file, error)) {
                fs::copy_file(source, file, error);
            }
        }
    }
}

/// PyTorch writes one trace only, so a user who asked for it too gets a copy of ours.
void shareTrace(const CaptureOptions& options, const Path& dump, const Job& job) {
    const std::string wanted = variable("TORCH_TRACE");
    if (wanted.empty()) {
        return;
    }
    const Path folder = options.workingFolder.value_or(Path()) / wanted;
    for (const Path& log : entriesOf(dump / "trace")) {
        std::error_code error;
        fs::create_directories(folder, error);
        if (!fs::exists(folder / log.filename(), error) &&
            !fs::copy_file(log, folder / log.filename(), error)) {
            job.warn("cannot copy the trace to " + folder.string() + ": " + error.message());
        }
    }
}

void mergeNotes(const Path& dump) {
    std::vector<std::string> notes = takeHookNotes(dump);
    if (entriesOf(dump / "torch_compile_debug").empty()) {
        notes.insert(notes.begin(),
                     "Inductor was not seen to compile anything. The command must call a function made by "
                     "torch.compile, in a Python that heeds PYTHONPATH (no -E, -I or -S, and no container).");
    }
    if (!notes.empty()) {
        writeFile(dump / captureNotesFile, join(notes, "\n") + "\n");
    }
}

int runWithHooks(UserCommand command, const std::string& hooks, const Path& folder, const Job& job) {
    const TemporaryFolder code;
    writePythonPackage(code.path());
    // An empty entry in PYTHONPATH would stand for the working folder.
    const std::string usersPath = variable("PYTHONPATH");
    command.variables["PYTHONPATH"] =
        fs::absolute(code.path()).string() + (usersPath.empty() ? "" : ":" + usersPath);
    command.variables["FUSEBENCH_HOOKS"] = hooks;
    command.variables["FUSEBENCH_CAPTURE_FOLDER"] = fs::absolute(folder);
    if (command.onOutput) {
        command.variables["PYTHONUNBUFFERED"] = "1"; // Python holds back what it prints to a pipe.
    }
    return runUserCommand(command, job);
}

} // namespace

/// Each process keeps its notes in a file of its own, and ranks tend to say the same.
std::vector<std::string> takeHookNotes(const Path& folder) {
    std::vector<std::string> notes;
    for (const Path& file : entriesOf(folder)) {
        const std::string name = file.filename().string();
        if (name.starts_with("capture_notes-")) {
            const std::string text = readFile(file);
            for (const std::string_view line : split(text, '\n')) {
                if (!line.empty() && std::ranges::find(notes, line) == notes.end()) {
                    notes.emplace_back(line);
                }
            }
        }
        if (std::error_code error; name.starts_with("capture_notes-") || name.starts_with("partial-")) {
            fs::remove(file, error);
        }
    }
    return notes;
}

int runCaptured(const CaptureOptions& options, const Path& dumpFolder, const Job& job) {
    if (options.profiledSteps < 1) {
        throw InputError("the number of profiled steps must be at least 1");
    }
    makeFolders(dumpFolder);
    const Path dump = fs::absolute(dumpFolder); // The command may change its working folder.
    UserCommand command{
        .arguments = options.command, .workingFolder = options.workingFolder, .onOutput = options.onOutput};
    if (options.isOurs) {
        command.arguments.at(0) = programFolder() / options.command[0];
        command.arguments.push_back(dump);
        return runUserCommand(command, job);
    }
    if (!options.gpu.empty()) {
        command.variables["CUDA_VISIBLE_DEVICES"] = options.gpu;
    }
    if (!options.hooks.empty()) {
        return runWithHooks(command, options.hooks, dump, job);
    }
    command.variables.insert({{"TORCH_TRACE", (dump / "trace").string()},
                              {"FUSEBENCH_CAPTURE_PROFILE", options.profile ? "1" : "0"},
                              {"FUSEBENCH_CAPTURE_MEMORY", options.memorySnapshot ? "1" : "0"},
                              {"FUSEBENCH_CAPTURE_EXIT", options.exits ? "1" : "0"},
                              {"FUSEBENCH_CAPTURE_STEPS", std::to_string(options.profiledSteps)}});
    const int status = runWithHooks(command, "fusebench.hooks.dumps fusebench.hooks.steps", dump, job);
    replaceLinksByCopies(dump / "inductor_cache");
    shareTrace(options, dump, job);
    mergeNotes(dump);
    return status;
}

} // namespace fusebench

// Runs a user's command so that every PyTorch process in it dumps what the importer reads.
#pragma once

#include "core/support/process_tree.h"

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

/// The hooks' warnings for the user. Their files, and any that are half written, are removed.
std::vector<std::string> takeHookNotes(const Path& folder);

/// In the dump folder, if something could not be captured: one warning for the user on each line.
inline constexpr std::string_view captureNotesFile = "capture_notes.txt";

struct CaptureOptions {
    /// The program, looked up in PATH, and its arguments. No shell reads them.
    std::vector<std::string> command;
    /// Profile warm steps. A step runs from one call of a compiled function to its next.
    bool profile = true;
    /// Record the CUDA allocator's history over warm steps.
    bool memorySnapshot = false;
    int profiledSteps = 10;
    /// End the script once its steps are recorded.
    bool exits = false;
    /// Ours, if not given.
    std::optional<Path> workingFolder;
    /// If set, gets the command's standard output and error as they come, on the calling thread,
    /// and its input is empty. Otherwise it shares our three streams and our terminal, whose Ctrl-C
    /// it gets while we live on.
    std::function<void(std::string_view)> onOutput;
    /// The UUID of the GPU that the command is to see, or several between commas. If empty, it sees what we
    /// do.
    std::string gpu;
    /// In place of those that dump: modules of resources/python, whose install() runs in each of the
    /// command's processes that imports PyTorch. They read and write in the folder.
    std::string hooks;
    /// The command is a program beside the worker, and gets the folder as its last argument.
    bool isOurs = false;
};

/// Returns the command's exit status, or 128 plus the signal that killed it. Stopping the job ends
/// the command and its descendants, politely first, and also returns a status: however it ends,
/// what was dumped until then is in `dumpFolder`, which is made if need be.
///
///     torch_compile_debug/   trace/   inductor_cache/   fusion-PROCESS.log   profile-PROCESS.json
///     metrics-PROCESS/metric_table_*.csv   memory_snapshot-PROCESS.pickle   capture_notes.txt
///
/// PROCESS is the process id, after "rankN-" under a launcher that sets RANK. Throws InputError if
/// the options are unusable or the command cannot be started.
int runCaptured(const CaptureOptions& options, const Path& dumpFolder, const Job& job);

} // namespace fusebench

// Builds the cpu device's kernels with the host's C++ compiler.
#include "core/device/backends.h"
#include "core/plan/build_flags.h"
#include "core/support/containers.h"
#include "core/support/files.h"
#include "core/support/process.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <mutex>
#include <unistd.h>

namespace fusebench {
namespace {

std::string compiler() {
    const char* chosen = std::getenv("FUSEBENCH_CXX");
    return chosen != nullptr && *chosen != '\0' ? chosen : "c++";
}

std::string processorModel() {
    const std::string info = readFile("/proc/cpuinfo");
    for (const std::string_view line : split(info, '\n')) {
        if (line.starts_with("model name")) {
            return std::string(trim(line.substr(line.find(':') + 1)));
        }
    }
    return "CPU";
}

/// The folder of the latest build, which another thread may have to remove.
struct LatestFolder {
    std::mutex mutex;
    Path path;
};

LatestFolder& latestFolder() {
    static LatestFolder folder;
    return folder;
}

CommandResult runCompiler(const Path& folder, const std::vector<std::string>& flags = {}) {
    std::vector<std::string> command{"env", "TMPDIR=" + folder.string(), compiler(), "-pipe",
                                     "-nodefaultlibs"};
    append(command, buildFlags(Target()));
    append(command, flags);
    command.insert(command.end(), {folder / "kernel.cpp", "-o", folder / "kernel.so", "-lm", "-lc", "-lgcc"});
    return runCommand(command);
}

} // namespace

DeviceInfo describeCpu() {
    const CommandResult version = runCommand({compiler(), "--version"});
    if (version.status != 0) {
        throw WorkError(compiler() + " --version failed: " + singleLine(version.errors));
    }
    return {"cpu",
            "cpu",
            processorModel(),
            Target(),
            singleLine(split(version.output, '\n')[0]),
            ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)};
}

BuildReply buildForCpu(const std::string& source) {
    try {
        const TemporaryFolder folder;
        {
            const std::scoped_lock lock(latestFolder().mutex);
            latestFolder().path = folder.path();
        }
        writeFile(folder.path() / "kernel.cpp", source);
        const CommandResult result = runCompiler(folder.path());
        if (result.status != 0) {
            const std::string log = replaceAll(result.errors, folder.path().string() + "/", "");
            // Checking the source alone writes nothing, and takes little memory.
            const bool isAtFault = runCompiler(folder.path(), {"-fsyntax-only"}).status == 1;
            if (isAtFault) {
                return {.status = BuildReply::Status::Rejected, .log = log};
            }
            return {.status = BuildReply::Status::CutShort,
                    .log = fmt::format("the compiler was cut short (status {}): {}", result.status,
                                       log.substr(0, 300))};
        }
        return {.binary = readFile(folder.path() / "kernel.so"), .compiler = compiler()};
    } catch (const std::runtime_error& error) {
        return {.status = BuildReply::Status::NoCompiler, .log = error.what()};
    }
}

void abandonCpuBuild() {
    const std::scoped_lock lock(latestFolder().mutex);
    std::error_code ignored;
    std::filesystem::remove_all(latestFolder().path, ignored);
}

} // namespace fusebench

#include "core/host/python_process.h"

#include "core/protocol/frames.h"
#include "core/support/resources.h"
#include "core/support/text.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace fusebench {
namespace {

constexpr const char* advice = "give --python the one that runs your model";

std::string defaultProgram() {
    if (const char* wish = std::getenv("FUSEBENCH_PYTHON"); wish != nullptr && *wish != '\0') {
        return wish;
    }
    const char* path = std::getenv("PATH");
    for (const std::string_view folder : split(path != nullptr ? path : "", ':')) {
        for (const char* name : {"python", "python3"}) {
            if (!folder.empty() && ::access((Path(folder) / name).c_str(), X_OK) == 0) {
                return Path(folder) / name;
            }
        }
    }
    throw InputError(fmt::format("there is no Python in PATH; {}", advice));
}

} // namespace

std::optional<TritonReply> readTritonReply(int socket, const std::function<bool()>& abort) {
    auto json = readFrame(socket, abort);
    auto binary = json ? readFrame(socket, abort) : std::nullopt;
    if (!binary && abort()) {
        throw Stopped();
    }
    return json && binary ? std::optional(TritonReply{std::move(*json), std::move(*binary)}) : std::nullopt;
}

void writePythonPackage(const Path& folder) {
    constexpr std::string_view root = "python/";
    for (const auto& [name, bytes] : resources()) {
        if (name.starts_with(root)) {
            const Path file = folder / name.substr(root.size());
            makeFolders(file.parent_path());
            writeFile(file, bytes);
        }
    }
    std::filesystem::create_directory_symlink(programFolder(), folder / "fusebench/bin");
}

PythonProcess::PythonProcess(const std::optional<std::string>& program)
    : program_(program ? *program : defaultProgram()) {
    writePythonPackage(folder_.path());
    const Descriptor log(
        ::open((folder_.path() / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    try {
        process_.emplace(std::vector<std::string>{program_, folder_.path() / "fusebench/triton/server.py"},
                         ChildOptions{log.get(), log.get()});
    } catch (const WorkError& error) {
        throw InputError(
            fmt::format("there is no Python for Inductor's kernels: {}; {}", error.what(), advice));
    }
    writeFrame(process_->socket(), "{}");
}

std::string PythonProcess::lastWords() const {
    std::error_code ignored;
    const Path log = folder_.path() / "log";
    const std::string text = std::filesystem::exists(log, ignored) ? toValidUtf8(readFile(log)) : "";
    return trim(text).empty() ? "" : ": " + singleLine(split(trim(text), '\n').back().substr(0, 300));
}

TritonVersions PythonProcess::versions(const std::function<bool()>& abort) {
    const std::scoped_lock lock(mutex_);
    if (!greeting_) {
        greeting_ = readTritonReply(process_.value().socket(), abort);
    }
    if (!greeting_) {
        throw WorkError(fmt::format("{} is not a Python of version 3.10 or later, or it crashed{}; {}",
                                    program_, lastWords(), advice));
    }
    try {
        return readVersions(*greeting_);
    } catch (const WorkError& error) {
        throw WorkError(fmt::format("{} {}; {}", program_, singleLine(error.what()), advice));
    }
}

Descriptor PythonProcess::fork() const {
    Descriptor connection = process_.value().connectAgain();
    if (!connection.isOpen()) {
        throw WorkError(program_ + " has ended" + lastWords());
    }
    return connection;
}

} // namespace fusebench

#include "core/host/remote_capture.h"

#include "core/protocol/frames.h"
#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>
#include <fstream>
#include <future>
#include <unistd.h>

namespace fusebench {
namespace {

namespace fs = std::filesystem;

/// The first byte of each frame.
enum class Tag : char {
    Options = 'o',
    FileName = 'f', ///< Frames of its bytes follow, and then an empty one.
    Start = 'g',
    Stop = 'x',
    Output = 'p',
    Warning = 'w',
    BadInput = 'i',
    Failure = 'e',
    Status = 's',
};

bool say(int socket, Tag tag, std::string_view text = {}) {
    return writeFrame(socket, static_cast<char>(tag) + std::string(text));
}

Tag tagOf(const std::string& frame) {
    return static_cast<Tag>(frame[0]);
}

/// No field can hold a zero byte, since each becomes an argument, a variable or a path.
std::string encodeOptions(const CaptureOptions& options) {
    std::vector<std::string> fields{options.profile ? "1" : "",
                                    options.memorySnapshot ? "1" : "",
                                    std::to_string(options.profiledSteps),
                                    options.workingFolder.value_or(Path()),
                                    options.gpu,
                                    options.hooks,
                                    options.exits ? "1" : "",
                                    options.isOurs ? "1" : ""};
    fields.insert(fields.end(), options.command.begin(), options.command.end());
    return join(fields, std::string(1, '\0'));
}

CaptureOptions decodeOptions(std::string_view text) {
    constexpr size_t commandAt = 8;
    const auto fields = split(text, '\0');
    if (fields.size() <= commandAt) {
        throw InputError("there is no command to run");
    }
    return {.command = {fields.begin() + commandAt, fields.end()},
            .profile = !fields[0].empty(),
            .memorySnapshot = !fields[1].empty(),
            .profiledSteps = static_cast<int>(parseInteger(fields[2]).value_or(0)),
            .exits = !fields[6].empty(),
            .workingFolder = fields[3].empty() ? std::nullopt : std::optional<Path>(fields[3]),
            .gpu = std::string(fields[4]),
            .hooks = std::string(fields[5]),
            .isOurs = !fields[7].empty()};
}

void sendFiles(int socket, const Path& folder) {
    std::string chunk(size_t{1} << 20, '\0');
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
        if (entry.is_regular_file() &&
            say(socket, Tag::FileName, entry.path().lexically_relative(folder).string())) {
            std::ifstream file(entry.path(), std::ios::binary);
            do {
                file.read(chunk.data(), std::ssize(chunk));
            } while (writeFrame(socket, {chunk.data(), static_cast<size_t>(file.gcount())}) &&
                     file.gcount() > 0);
        }
    }
}

/// Throws Stopped if the connection ends within it.
void receiveFile(int socket, const Path& folder, const Path& name) {
    if (name.is_absolute() || name.empty() || std::ranges::count(name, Path("..")) > 0) {
        throw WorkError("the other side sent a file from outside its folder: " + name.string());
    }
    makeFolders((folder / name).parent_path());
    writeFile(folder / name, [&](const TextSink& write) {
        for (auto chunk = readFrame(socket); chunk != ""; chunk = readFrame(socket)) {
            chunk ? write(*chunk) : throw Stopped();
        }
    });
}

int runAndSendBack(int socket, CaptureOptions options, const Path& folder) {
    options.onOutput = [socket](std::string_view text) { say(socket, Tag::Output, text); };
    const Job job{.warn = [socket](const std::string& text) { say(socket, Tag::Warning, text); }};
    std::atomic<bool> hasEnded = false;
    const auto listening = std::async(std::launch::async, [&] {
        readFrame(socket, [&] { return hasEnded.load(); });
        *job.stop = true;
    });
    try {
        const int status = runCaptured(options, folder, job);
        hasEnded = true;
        sendFiles(socket, folder);
        return status;
    } catch (...) {
        hasEnded = true;
        throw;
    }
}

} // namespace

std::optional<int> captureOver(int socket, const CaptureOptions& options, const Path& folder,
                               const Job& job) {
    makeFolders(folder);
    say(socket, Tag::Options, encodeOptions(options));
    if (!options.hooks.empty()) {
        sendFiles(socket, folder);
    }
    say(socket, Tag::Start);
    const auto passOnStop = [&, isPassedOn = std::make_shared<bool>()] {
        *isPassedOn = *isPassedOn || (job.stopped() && say(socket, Tag::Stop));
        return false;
    };
    try {
        for (std::optional<std::string> frame; (frame = readFrame(socket, passOnStop)); passOnStop()) {
            const std::string text = frame->substr(frame->empty() ? 0 : 1);
            switch (tagOf(*frame)) {
            case Tag::Output:
                options.onOutput ? options.onOutput(text) : void(writeAll(STDOUT_FILENO, text));
                break;
            case Tag::Warning:
                job.warn(toValidUtf8(text));
                break;
            case Tag::FileName:
                receiveFile(socket, folder, text);
                break;
            case Tag::Status:
                return static_cast<int>(parseInteger(text).value_or(1));
            case Tag::BadInput:
                throw InputError(text);
            default:
                throw WorkError(text);
            }
        }
    } catch (const Stopped&) {
        return std::nullopt;
    }
    return std::nullopt;
}

void serveCapture(int socket) {
    try {
        const TemporaryFolder folder;
        CaptureOptions options;
        for (std::optional<std::string> frame; (frame = readFrame(socket));) {
            if (tagOf(*frame) == Tag::Options) {
                options = decodeOptions(frame->substr(1));
            } else if (tagOf(*frame) == Tag::FileName) {
                receiveFile(socket, folder.path(), frame->substr(1));
            } else {
                say(socket, Tag::Status, std::to_string(runAndSendBack(socket, options, folder.path())));
                return;
            }
        }
    } catch (const InputError& error) {
        say(socket, Tag::BadInput, error.what());
    } catch (const std::exception& error) {
        say(socket, Tag::Failure, error.what());
    }
}

} // namespace fusebench

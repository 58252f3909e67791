#include "core/support/files.h"

#include "core/support/descriptor.h"
#include "core/support/error.h"
#include "core/support/text.h"

#include <array>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fusebench {

namespace fs = std::filesystem;

std::string readFile(const Path& path, std::int64_t mostBytes) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.isOpen()) {
        throw InputError(path.string(), 0, lastSystemError());
    }
    const auto check = [&](std::int64_t size) {
        if (size > mostBytes) {
            throw InputError(path.string(), 0, "the file is over the limit of " + formatBytes(mostBytes));
        }
    };
    struct stat status{};
    check(::fstat(file.get(), &status) == 0 ? status.st_size : 0); // A pipe's size shows only as it is read.
    std::string bytes;
    std::array<char, 1 << 16> chunk{};
    for (;;) {
        const ssize_t size = ::read(file.get(), chunk.data(), chunk.size());
        if (size == 0) {
            return bytes;
        }
        if (size > 0) {
            check(std::ssize(bytes) + size);
            bytes.append(chunk.data(), size);
        } else if (errno != EINTR) {
            throw InputError(path.string(), 0, lastSystemError());
        }
    }
}

void writeFile(const Path& path, std::string_view bytes) {
    writeFile(path, [&](const TextSink& write) { write(bytes); });
}

void writeFile(const Path& path, const std::function<void(const TextSink&)>& produce) {
    std::error_code ignored;
    const bool direct = fs::exists(path, ignored) && !fs::is_regular_file(path, ignored);
    const Path resolved = fs::weakly_canonical(path, ignored);
    const Path target = direct || resolved.empty() ? path : resolved;
    const Path draft = direct ? target : Path(fmt::format("{}.{}.part", target.string(), ::getpid()));

    const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!file.isOpen()) {
        throw InputError(path.string(), 0, "cannot be written: " + lastSystemError());
    }
    const auto check = [&](bool succeeded) {
        if (!succeeded) {
            throw WorkError(fmt::format("{}: cannot be written: {}", path.string(), lastSystemError()));
        }
    };
    try {
        produce([&](std::string_view bytes) { check(writeAll(file.get(), bytes)); });
        check(direct || ::rename(draft.c_str(), target.c_str()) == 0);
    } catch (...) {
        if (!direct) {
            fs::remove(draft, ignored);
        }
        throw;
    }
}

Descriptor namelessFile() {
    const TemporaryFolder folder;
    return Descriptor(::open((folder.path() / "file").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
}

void makeFolders(const Path& folder) {
    if (std::error_code error; !fs::create_directories(folder, error) && error) {
        throw InputError(folder.string(), 0, "the folder cannot be made: " + error.message());
    }
}

std::string safeFileName(std::string_view name) {
    const std::string flat = replaceAll(singleLine(name), "/", "_");
    return flat.empty() || flat.starts_with('.') ? "_" + flat : flat;
}

Path programFolder() {
    return fs::read_symlink("/proc/self/exe").parent_path();
}

TemporaryFolder::TemporaryFolder() {
    std::string pattern = (fs::temp_directory_path() / "fusebench-XXXXXX").string();
    if (::mkdtemp(pattern.data()) == nullptr) {
        throw WorkError("cannot make a temporary folder: " + lastSystemError());
    }
    path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

} // namespace fusebench

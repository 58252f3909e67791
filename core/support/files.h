#pragma once

#include "core/support/descriptor.h"

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace fusebench {

using Path = std::filesystem::path;

/// Throws InputError if the file cannot be read.
std::string readFile(const Path& path);

/// The file as UTF-8 (see decodeText). Throws InputError if it is unreadable, empty or binary.
std::string readTextFile(const Path& path);

/// Replaces a regular file atomically, so that a failure leaves the old one whole. Pipes and
/// devices are written to directly. Throws InputError if the place cannot be written to, and
/// WorkError if writing fails part-way.
void writeFile(const Path& path, std::string_view bytes);

using TextSink = std::function<void(std::string_view)>;
/// The same, for bytes that come in pieces. If `produce` throws, the old file stays.
void writeFile(const Path& path, const std::function<void(const TextSink&)>& produce);

/// A temporary file that ends with its descriptor.
Descriptor namelessFile();

/// With its parents. Throws InputError if it cannot be made.
void makeFolders(const Path& folder);

/// A user's text as one part of a path, which cannot lead out of its folder.
std::string safeFileName(std::string_view name);

/// The folder that holds the running program.
Path programFolder();

/// A private folder that is removed with its contents when the object dies.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const Path& path() const { return path_; }

private:
    Path path_;
};

} // namespace fusebench

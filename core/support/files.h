#pragma once

#include "core/support/descriptor.h"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace fusebench {

using Path = std::filesystem::path;

constexpr std::int64_t mostFileBytes = std::int64_t{2} << 30;

/// Throws InputError if the file cannot be read, or is larger than `mostBytes`.
std::string readFile(const Path& path, std::int64_t mostBytes = mostFileBytes);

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

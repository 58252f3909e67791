// One file's bytes as a stream, whether it lies on disk, is compressed or sits in an archive.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace fusebench {

/// Can be read once, from start to end, since a member of a .tar.gz cannot be rewound. Its head
/// can be looked at beforehand, to learn what kind of file it is. Text with a byte-order mark comes as UTF-8,
/// without the mark. All reading may throw InputError.
class InputFile {
public:
    static constexpr size_t headBytes = size_t{64} * 1024;
    static constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";

    /// Fills up to so many bytes and returns how many. Only the end gives 0.
    using Source = std::function<size_t(char*, size_t)>;

    InputFile(std::string path, std::optional<std::int64_t> size, Source source);
    /// A file that is in memory already.
    InputFile(std::string path, std::string bytes);
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    /// For messages and for grouping by folder. A member of an archive is "<archive>/<member>".
    /// A single compressed file keeps its own path.
    const std::string& path() const { return path_; }
    /// After decompression, where that is known beforehand.
    std::optional<std::int64_t> size() const { return size_; }

    /// The first `headBytes` bytes, or all if there are fewer. Consumes nothing, and stays valid as
    /// long as this object.
    std::string_view head();
    /// May give fewer bytes than asked for. Only the end gives 0.
    size_t read(char* target, size_t capacity);
    /// What has not been read yet.
    std::string readAll();
    std::int64_t bytesRead() const { return bytesRead_; }

private:
    void fillHead();

    std::string path_;
    std::optional<std::int64_t> size_;
    Source source_;
    std::string head_;
    bool hasHead_ = false;
    bool hasEnded_ = false;
    std::int64_t bytesRead_ = 0;
};

} // namespace fusebench

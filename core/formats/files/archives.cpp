#include "core/formats/files/archives.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <algorithm>
#include <archive.h>
#include <archive_entry.h>
#include <clocale>
#include <exception>
#include <memory>
#include <utility>
#include <zlib.h>

namespace fusebench {
namespace {

using namespace std::string_view_literals;
using Visit = std::function<void(InputFile&)>;
using Damaged = std::function<void(const std::string&)>;

constexpr size_t blockBytes = size_t{64} * 1024;

/// libarchive reads gzip too, but withholds the last block of a file that is cut off.
class GzipReader {
public:
    GzipReader(InputFile& packed, const Damaged& damaged) : packed_(packed), damaged_(damaged) {
        constexpr int gzipHeader = 16;
        if (inflateInit2(&stream_, MAX_WBITS + gzipHeader) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    ~GzipReader() { inflateEnd(&stream_); }
    GzipReader(const GzipReader&) = delete;
    GzipReader& operator=(const GzipReader&) = delete;

    size_t read(char* target, size_t capacity) {
        const auto wanted = static_cast<uInt>(std::min<size_t>(capacity, 1 << 30));
        stream_.next_out = reinterpret_cast<Bytef*>(target);
        stream_.avail_out = wanted;
        while (!ended_ && stream_.avail_out > 0) {
            refill();
            const int status = inflate(&stream_, Z_NO_FLUSH);
            if (status == Z_STREAM_END) {
                // Logs that were appended to hold several streams. Anything else is padding.
                refill();
                ended_ = stream_.avail_in == 0 || *stream_.next_in != 0x1f;
                inflateReset(&stream_);
            } else if (status != Z_OK) {
                fail(status == Z_BUF_ERROR ? "it is cut off" : "its compressed data is damaged",
                     gaveBytes_ || stream_.avail_out < wanted);
            }
        }
        gaveBytes_ = gaveBytes_ || stream_.avail_out < wanted;
        return wanted - stream_.avail_out;
    }

private:
    void refill() {
        if (stream_.avail_in == 0) {
            stream_.avail_in = static_cast<uInt>(packed_.read(block_.data(), block_.size()));
            stream_.next_in = reinterpret_cast<Bytef*>(block_.data());
        }
    }

    void fail(const std::string& why, bool hasBytes) {
        ended_ = true;
        if (!hasBytes) {
            throw InputError(packed_.path(), 0, "cannot be unpacked: " + why);
        }
        damaged_(why);
    }

    InputFile& packed_;
    const Damaged& damaged_;
    std::string block_ = std::string(blockBytes, '\0');
    z_stream stream_{};
    bool ended_ = false;
    bool gaveBytes_ = false;
};

/// libarchive converts names to the thread's locale, and the C locale has no accents.
class Utf8Locale {
public:
    Utf8Locale() {
        static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        previous_ = uselocale(utf8);
    }
    ~Utf8Locale() { uselocale(previous_); }
    Utf8Locale(const Utf8Locale&) = delete;
    Utf8Locale& operator=(const Utf8Locale&) = delete;

private:
    locale_t previous_;
};

class ArchiveReader {
public:
    ArchiveReader(InputFile& packed, Packing packing, ArchiveBudget& budget, int layer,
                  const Damaged& damaged)
        : packed_(packed), budget_(budget), layer_(layer), damaged_(damaged), isZip_(packing == Packing::Zip),
          hasMembers_(packing == Packing::Tar || isZip_) {
        // Where libarchive lacks a library, it offers to run a program instead. We decline.
        if (enable(packing) != ARCHIVE_OK) {
            throw InputError(packed_.path(), 0, "this system's libarchive cannot unpack it; unpack it first");
        }
        if (!hasMembers_) {
            archive_read_support_format_raw(handle_.get());
        }
        if (archive_read_open(handle_.get(), this, nullptr, &ArchiveReader::supply, nullptr) != ARCHIVE_OK) {
            fail(packed_.path(), false);
        }
    }

    void forEachMember(const Visit& visit) {
        bool hadMember = false;
        while (archive_entry* entry = nextEntry(hadMember)) {
            hadMember = true;
            budget_.addMember();
            const std::string path = hasMembers_ ? packed_.path() + "/" + memberName(entry) : packed_.path();
            const auto size = archive_entry_size_is_set(entry) != 0
                                  ? std::optional<std::int64_t>(archive_entry_size(entry))
                                  : std::nullopt;
            bool ended = false;
            bool gaveBytes = false;
            InputFile member(path, size, [&](char* target, size_t capacity) -> size_t {
                const la_ssize_t length = ended ? 0 : readData(target, capacity);
                ended = length <= 0;
                if (length < 0) {
                    fail(path, gaveBytes);
                    return 0;
                }
                gaveBytes = true;
                return static_cast<size_t>(length);
            });
            if (archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr) {
                visit(member);
            }
            if (!hasMembers_) {
                return;
            }
            if (isZip_ && !ended) {
                skipData();
            }
        }
    }

private:
    la_ssize_t readData(char* target, size_t capacity) {
        // Small steps, since a step that fails gives none of its bytes.
        const la_ssize_t length = archive_read_data(handle_.get(), target, std::min(capacity, blockBytes));
        budget_.addUnpacked(layer_, static_cast<size_t>(std::max<la_ssize_t>(length, 0)));
        return length;
    }

    /// To find the end of a zip's member, libarchive may unpack the rest of it without our counting.
    void skipData() {
        unwanted_.resize(blockBytes);
        while (readData(unwanted_.data(), unwanted_.size()) > 0) {
        }
    }

    int enable(Packing packing) {
        switch (packing) {
        case Packing::Xz:
            return archive_read_support_filter_xz(handle_.get());
        case Packing::Bzip2:
            return archive_read_support_filter_bzip2(handle_.get());
        case Packing::Zstd:
            return archive_read_support_filter_zstd(handle_.get());
        case Packing::Tar:
            return archive_read_support_format_tar(handle_.get());
        case Packing::Zip:
            return archive_read_support_format_zip_streamable(handle_.get());
        default:
            throw InternalError("not a packing for libarchive");
        }
    }

    /// No exception may pass through libarchive's C, so it waits here until fail().
    static la_ssize_t supply(archive* /*handle*/, void* self, const void** bytes) {
        auto& reader = *static_cast<ArchiveReader*>(self);
        try {
            *bytes = reader.block_.data();
            return static_cast<la_ssize_t>(reader.packed_.read(reader.block_.data(), reader.block_.size()));
        } catch (...) {
            reader.thrown_ = std::current_exception();
            return ARCHIVE_FATAL;
        }
    }

    archive_entry* nextEntry(bool hadMember) {
        const Utf8Locale locale;
        archive_entry* entry = nullptr;
        const int status = archive_read_next_header(handle_.get(), &entry);
        if (!thrown_ && (status == ARCHIVE_OK || status == ARCHIVE_WARN)) {
            return entry;
        }
        if (thrown_ || status != ARCHIVE_EOF) {
            fail(packed_.path(), hadMember);
        }
        return nullptr;
    }

    /// Without a root or "..", so that it cannot pass for a file outside the archive.
    std::string memberName(archive_entry* entry) const {
        const Utf8Locale locale;
        const char* found = archive_entry_pathname(entry);
        const std::string_view stored = found != nullptr ? found : "";
        limits::memberName.check(std::ssize(stored), packed_.path());
        // Some zip programs of Windows store backslashes.
        const std::string name = replaceAll(toValidUtf8(stored), "\\", "/");
        std::vector<std::string> parts;
        for (const std::string_view part : split(name, '/')) {
            if (!part.empty() && part != "." && part != "..") {
                parts.emplace_back(part);
            }
        }
        return parts.empty() ? "unnamed" : join(parts, "/");
    }

    void fail(const std::string& path, bool hasBytes) {
        if (thrown_) {
            std::rethrow_exception(std::exchange(thrown_, nullptr));
        }
        const char* words = archive_error_string(handle_.get());
        const std::string why = words != nullptr ? singleLine(words) : "it is damaged";
        if (!hasBytes) {
            throw InputError(path, 0, "cannot be unpacked: " + why);
        }
        damaged_(why);
    }

    InputFile& packed_;
    ArchiveBudget& budget_;
    int layer_;
    const Damaged& damaged_;
    bool isZip_;
    bool hasMembers_;
    std::string unwanted_;
    std::string block_ = std::string(blockBytes, '\0');
    std::exception_ptr thrown_;
    std::unique_ptr<archive, int (*)(archive*)> handle_{archive_read_new(), archive_read_free};
};

} // namespace

Packing packingOf(std::string_view head) {
    const auto hasAt = [&](size_t at, std::string_view magic) {
        return head.size() > at && head.substr(at).starts_with(magic);
    };
    if (hasAt(0, "\x1f\x8b\x08")) {
        return Packing::Gzip;
    }
    if (hasAt(0, "\xfd\x37zXZ\0"sv)) {
        return Packing::Xz;
    }
    if (hasAt(0, "BZh") && hasAt(4, "1AY&SY")) {
        return Packing::Bzip2;
    }
    if (hasAt(0, "\x28\xb5\x2f\xfd")) {
        return Packing::Zstd;
    }
    if (hasAt(0, "PK\x03\x04")) {
        return Packing::Zip;
    }
    return hasAt(257, "ustar\0"sv) || hasAt(257, "ustar  \0"sv) ? Packing::Tar : Packing::None;
}

void unpack(InputFile& packed, Packing packing, ArchiveBudget& budget, int layer, const Visit& visit,
            const Damaged& damaged) {
    if (packing == Packing::Gzip) {
        GzipReader reader(packed, damaged);
        InputFile content(packed.path(), std::nullopt, [&](char* target, size_t capacity) {
            const size_t length = reader.read(target, std::min(capacity, blockBytes));
            budget.addUnpacked(layer, length);
            return length;
        });
        visit(content);
    } else {
        ArchiveReader(packed, packing, budget, layer, damaged).forEachMember(visit);
    }
}

} // namespace fusebench

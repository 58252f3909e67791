// Archives made in memory.
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <string>
#include <vector>

namespace fusebench {

struct Member {
    std::string name;
    std::string content;
    int64_t times = 1;
    const char* symlinkTo = nullptr;
    const char* hardlinkTo = nullptr;
};

inline std::string pack(int format, int filter, const std::vector<Member>& members) {
    std::string bytes(size_t{4} << 20, '\0');
    size_t used = 0;
    archive* writer = archive_write_new();
    archive_write_set_format(writer, format);
    archive_write_add_filter(writer, filter);
    archive_write_set_options(writer, "gzip:!timestamp");
    archive_write_set_bytes_in_last_block(writer, 1);
    archive_write_open_memory(writer, bytes.data(), bytes.size(), &used);
    for (const Member& member : members) {
        archive_entry* entry = archive_entry_new();
        archive_entry_set_pathname(entry, member.name.c_str());
        archive_entry_set_filetype(entry, member.symlinkTo != nullptr ? AE_IFLNK : AE_IFREG);
        archive_entry_set_symlink(entry, member.symlinkTo);
        archive_entry_set_hardlink(entry, member.hardlinkTo);
        archive_entry_set_size(entry, std::ssize(member.content) * member.times);
        archive_write_header(writer, entry);
        for (int64_t i = 0; i < member.times; ++i) {
            archive_write_data(writer, member.content.data(), member.content.size());
        }
        archive_entry_free(entry);
    }
    archive_write_free(writer);
    return bytes.substr(0, used);
}

inline std::string gzip(const std::string& content) {
    return pack(ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP, {{"", content}});
}

} // namespace fusebench

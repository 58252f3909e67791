// Compressed files and archives, unpacked as streams. See file_tree.h for the walk that uses this.
#pragma once

#include "core/formats/files/archive_budget.h"
#include "core/formats/files/input_file.h"

namespace fusebench {

enum class Packing : std::uint8_t { None, Gzip, Xz, Bzip2, Zstd, Tar, Zip };

/// By the magic bytes. A .tar.gz is Gzip, and what it holds is Tar.
Packing packingOf(std::string_view head);

/// Visits each regular file of an archive, or the one content of a compressed file. Links are left out.
/// A member's path lies below the archive's, whatever name is stored. `layer` counts the packings around
/// `packed`.
///
/// Damage that comes after some good bytes ends the file there, so that the start of an interrupted
/// download is still of use; `damaged` is told why. If nothing can be had, InputError is thrown,
/// from here or from the member's reading.
void unpack(InputFile& packed, Packing packing, ArchiveBudget& budget, int layer,
            const std::function<void(InputFile&)>& visit,
            const std::function<void(const std::string&)>& damaged);

} // namespace fusebench

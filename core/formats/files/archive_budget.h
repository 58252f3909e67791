// Stops a decompression bomb early, wherever in a file it starts and however deep it is packed.
#pragma once

#include "core/formats/files/limits.h"

#include <array>

namespace fusebench {

/// For one file on disk, with all that is packed in it. Each byte read from disk earns unpacked bytes,
/// but little can be saved up, so honest data cannot pay for a bomb behind it. Past a limit, the
/// functions throw InputError.
class ArchiveBudget {
public:
    explicit ArchiveBudget(std::string file);

    void addPacked(size_t bytes);
    /// Each layer has its own account, since a .tar.gz gives the same bytes twice.
    void addUnpacked(int layer, size_t bytes);
    void addMember();

    /// If so, the rest of the file is not to be read.
    bool isSpent() const { return isSpent_; }

private:
    std::string file_;
    std::array<std::int64_t, limits::archiveLayers.most> bytesLeft_{};
    std::int64_t members_ = 0;
    bool isSpent_ = false;
};

} // namespace fusebench

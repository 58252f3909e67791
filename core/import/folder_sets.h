// Puts together the files that lie side by side because they are of one compilation.
#pragma once

#include "core/inductor/dump.h"
#include "core/support/files.h"

namespace fusebench {

/// What follows Inductor's own name for a part, such as "_3" or nothing. Files that agree in it, within
/// one folder, are of one compilation. Nothing if the file has another name.
std::optional<std::string> setOf(const Path& file);

class FolderSets {
public:
    /// In a debug folder, a file joins the others whatever its name.
    void add(Dump dump, const Path& file);
    std::vector<Dump> take();

private:
    std::vector<Dump> dumps_;
    std::map<std::pair<Path, std::string>, size_t> sets_;
    std::vector<std::pair<size_t, Dump>> rivals_; ///< Taken for a part that their set has already.
};

} // namespace fusebench

// Which model a file belongs to: the nearest folder that the user named, and not PyTorch.
#pragma once

#include "core/support/files.h"

#include <optional>
#include <set>

namespace fusebench {

/// The folder that holds the torch_compile_debug, or what is left of one, in which the file lies.
std::optional<Path> debugRootOf(const Path& file);

/// Whether the file lies in Inductor's cache, going by its folders' names.
bool isInCache(const Path& file);

/// `roots` are those of all the debug folders that came with the file.
Path modelFolderOf(const Path& file, const std::set<Path>& roots);

/// The folder's name, without the ending of an archive.
std::string modelNameOf(const Path& folder);

/// By a folder such as "rank3" between the two.
std::optional<int> rankOf(const Path& file, const Path& modelFolder);

} // namespace fusebench

// The files under a path, however they were packed for passing on.
#pragma once

#include "core/formats/files/input_file.h"
#include "core/support/files.h"
#include "core/support/job.h"

namespace fusebench {

/// How the warning about a file that could not be read ends.
constexpr std::string_view skippedMark = "; this file is skipped";

/// Visits a file, or each file of a folder at any depth, sorted by name. Zip and tar archives and
/// gzip, xz, bzip2 and zstd files are known by their content and opened in passing, nested ones too;
/// their members come in the archive's order. Nothing is extracted to disk. The litter of macOS
/// (__MACOSX, ._*), and pipes and devices within folders, are left out.
///
/// Within a folder or archive, a file that cannot be read, or for which `visit` throws InputError,
/// is a warning, and the walk goes on. If that file is `fileOrFolder` itself, InputError is thrown.
/// A compressed file or archive that is cut off gives what it has, with a warning. One that is past a
/// limit of limits.h counts as a file that cannot be read.
/// Throws Stopped when the job is stopped.
void forEachFile(const Path& fileOrFolder, const std::function<void(InputFile&)>& visit, const Job& job);

} // namespace fusebench

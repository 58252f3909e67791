// The folder of an emitted package.
#pragma once

#include "core/support/files.h"
#include "core/support/job.h"

#include <map>

namespace fusebench {

/// Throws InputError if a package would replace files that are not those of an earlier one.
void checkPackageFolder(const Path& folder, const Job& job);

/// An earlier package stays whole until all the new files are on the disk. Other files stay anyway.
void replacePackage(const Path& folder, const std::map<std::string, std::string>& files);

} // namespace fusebench

// The median steps of a model's profiles. They are large, so they are read only when they are needed.
#pragma once

#include "core/formats/profile/timeline.h"
#include "core/store/dumps.h"

namespace fusebench {

Attachment asAttachment(const Timeline& timeline, const std::string& file);

/// The latest of each rank, the lowest rank first.
std::vector<Timeline> loadTimelines(const Database& database, RowId model);

} // namespace fusebench

// Takes what secrets.h names out of a TORCH_TRACE log that is to be kept.
#pragma once

#include "core/formats/files/input_file.h"
#include "core/support/files.h"

namespace fusebench {

/// Writes the log with those parts masked, and its checksums made anew.
void writeMaskedTrace(InputFile& trace, const TextSink& write);

} // namespace fusebench

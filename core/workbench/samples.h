// What comes with the program: a small graph to tune, and a recording of a GPT-2 training step on a GPU.
#pragma once

#include "core/support/files.h"
#include "core/support/job.h"

namespace fusebench {

/// By its folder's name in resources/samples. Throws InputError if it is not installed.
Path sampleFolder(const std::string& name);

struct Recording {
    Path database;
    std::string deviceModel;
    std::string date;
};

/// Makes a database of its own in the folder, so that the demo starts afresh and touches none of the user's.
Recording unpackRecording(const Path& folder, const Job& job);

} // namespace fusebench

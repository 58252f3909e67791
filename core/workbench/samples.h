// What comes with the program: a small graph to tune, and a recording of a Llama training step on a GPU.
#pragma once

#include "core/catalog/catalog.h"
#include "core/support/files.h"
#include "core/support/job.h"

namespace fusebench {

/// By its folder's name in resources/samples. Throws InputError if it is not installed.
Path sampleFolder(const std::string& name);

struct Spill {
    int64_t bytes = 0;
    int kernel = 0;
    RowId trial = 0;
};

/// Among the plan's timed trials.
Spill worstSpillIn(const PlanReport& report);

struct Recording {
    Path database;
    std::string deviceModel;
    std::string date;
    GraphRecord spilling; ///< Its native plan has the timed trial that spills most.
};

/// Makes a database of its own in the folder, so that the demo starts afresh and touches none of the user's.
Recording unpackRecording(const Path& folder, const Job& job);

} // namespace fusebench

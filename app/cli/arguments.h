// The command line, parsed.
#pragma once

#include "core/workbench/exporting.h"
#include "core/workbench/running.h"
#include "core/workbench/tuning.h"

namespace fusebench {

struct Arguments {
    std::string command; ///< Empty if help or the version has been printed, and nothing is left to do.
    Request request;
    bool json = false;
    bool quiet = false;
    CompileOptions compile;
    RunOptions run;
    TuneOptions tune;
    ExportOptions exporting;
};

/// Throws InputError for bad usage.
Arguments parseArguments(int argc, const char* const* argv);

} // namespace fusebench

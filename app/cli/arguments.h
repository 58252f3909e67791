// The command line, parsed.
#pragma once

#include "core/workbench/applying.h"
#include "core/workbench/comparing.h"
#include "core/workbench/emitting.h"
#include "core/workbench/exporting.h"
#include "core/workbench/importing.h"
#include "core/workbench/reporting.h"
#include "core/workbench/running.h"
#include "core/workbench/tuning.h"
#include "core/workbench/verifying.h"

namespace fusebench {

struct Arguments {
    std::string command; ///< Empty if help or the version has been printed, and nothing is left to do.
    Request request;
    bool json = false;
    bool quiet = false;
    CompileOptions compile;
    RunOptions run;
    TuneOptions tune;
    ApplyOptions apply;
    VerifyOptions verify;
    EmitOptions emitting;
    CompareOptions compare;
    ExportOptions exporting; ///< Its output is also that of compare, query and report.
    DrawOptions draw;
    std::string sql;
    CaptureOptions capture;
    std::vector<std::string> devices; ///< For capture and devices.
    std::optional<Path> keep;         ///< Where capture leaves its dumps.
    std::vector<std::string> parties; ///< For explain: none, or two.
    bool sideBySide = false;          ///< For explain.
    int top = 10;                     ///< For explain and summary.
};

/// Throws InputError for bad usage.
Arguments parseArguments(int argc, const char* const* argv);

} // namespace fusebench

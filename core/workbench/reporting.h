// Files for people who do not have Fusebench: a report, and a drawing of a graph.
#pragma once

#include "core/catalog/request.h"
#include "core/support/job.h"

namespace fusebench {

/// One HTML file on each model of the request. It has no script, and loads nothing.
void writeReport(const Request& request, const Path& file, const Job& job);

struct DrawOptions {
    Path file; ///< Ends in .svg or .dot.
    bool unfolded = false;
    bool beforeFusion = false;
};

/// Throws InputError unless the request names one graph.
void writeDrawing(const Request& request, const DrawOptions& options, const Job& job);

/// One model's median step, as a trace that Perfetto opens. Throws InputError if it has no profile.
void writeTimeline(const Request& request, const Path& file, const Job& job);

} // namespace fusebench

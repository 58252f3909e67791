#include "core/workbench/comparing.h"

#include "core/support/containers.h"

namespace fusebench {

CompareReport compareRuns(Request request, const CompareOptions& options) {
    const Database database(request.database, Database::Access::Read);
    const auto plansOf = [&](const std::string& run) {
        request.run = run;
        return filtered(reportsOn(database, request, false, 1), std::mem_fn(&PlanReport::hasPlan));
    };
    return compareReports({plansOf(options.before), plansOf(options.after)}, options,
                          !request.graphs.empty());
}

} // namespace fusebench

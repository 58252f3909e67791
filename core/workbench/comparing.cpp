#include "core/workbench/comparing.h"

#include "core/support/containers.h"

namespace fusebench {

CompareReport compareRuns(Request request, const CompareOptions& options) {
    const Database database(request.database, Database::Access::Read);
    const auto plansOf = [&](const std::string& run) {
        request.run = run;
        return filtered(reportsOn(database, request, false, 1), [](const PlanReport& report) {
            const bool isOfModelAlone = report.graph.id == 0;
            return report.hasPlan() || (isOfModelAlone && std::ranges::count(*report.imported, "steps",
                                                                             &ImportedTable::name) > 0);
        });
    };
    return compareReports({plansOf(options.before), plansOf(options.after)}, options,
                          !request.graphs.empty());
}

} // namespace fusebench

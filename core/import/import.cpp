#include "core/import/import.h"

#include "core/import/storing.h"
#include "core/support/containers.h"

namespace fusebench {

ImportReport importPaths(const Request& request, const Job& job,
                         const std::function<void(const Database&, const ImportReport&)>& check) {
    checkNames(request);
    std::vector<SourceModel> models;
    {
        const Database stored(request.database, Database::Access::Read);
        models = readSources(request.paths, request.modelName, job);
        adoptStrays(models, stored, request.wantsNewRun ? std::nullopt : runToAddTo(stored, request));
    }
    Database database(request.database, Database::Access::Write);
    ImportReport report;
    database.transaction([&] {
        const RunRecord run = ensureRun(database, request.wantsNewRun ? newRunLabel(database) : request.run);
        for (const SourceModel& model : models) {
            ModelMerge merge(database, run, model);
            append(report.graphs, storeModel(database, run, merge, report.changed, job));
        }
        check(database, report);
    });
    return report;
}

} // namespace fusebench

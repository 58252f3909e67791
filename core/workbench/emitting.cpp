#include "core/workbench/emitting.h"

#include "core/handoff/package_folder.h"

namespace fusebench {

EmitReport emitPackage(const Request& request, const EmitOptions& options, const Job& job) {
    if (!options.folder || options.folder->empty()) {
        throw InputError("emit takes -o DIR, the folder of the package");
    }
    if (options.arch && (options.device || !options.arch->starts_with("sm_"))) {
        throw InputError("--arch takes an architecture such as sm_90, and cannot go with --device");
    }
    const Path folder = (std::filesystem::absolute(*options.folder) / "").lexically_normal().parent_path();
    checkPackageFolder(folder, job);
    Batch batch(request, job);
    batch.compile(Batch::Inputs::OrEarlier);
    batch.store();
    return emitBatch(batch, options, request.launcher, folder, job);
}

} // namespace fusebench

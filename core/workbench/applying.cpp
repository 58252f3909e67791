#include "core/workbench/applying.h"

#include "core/handoff/forcing.h"
#include "core/handoff/inductor_cache.h"
#include "core/support/text.h"
#include "core/workbench/explaining.h"

namespace fusebench {

ApplyReport applyWinners(const Request& request, const ApplyOptions& options, const Job& job) {
    const bool onCache = options.bestConfig || options.undo;
    if (options.folder.has_value() == onCache || (options.cache && !onCache)) {
        throw InputError(
            "apply takes either -o DIR, for a Python module, or --best-config [--cache-dir DIR] [--undo]");
    }
    if (onCache &&
        (!request.launcher.command.empty() || !Address::parse(options.device.value_or("")).host.empty())) {
        throw InputError(
            "--best-config changes a cache on this host; for another, write a module with -o DIR");
    }
    if (!request.inputs.fuse.empty()) {
        if (!options.folder) {
            throw InputError("apply --fuse writes a Python module, so it needs -o DIR");
        }
        Request imported = request;
        imported.origin = Origin::Inductor;
        return applyFusions(request, plansToExplain(imported, job), *options.folder);
    }
    if (options.folder) {
        return writeWinnersModule(request, options, *options.folder, job);
    }
    const Path cache = options.cache ? *options.cache : defaultInductorCache();
    if (std::error_code ignored; !std::filesystem::is_directory(cache, ignored)) {
        throw InputError(cache.string(), 0,
                         "there is no cache of Inductor's here; give yours with --cache-dir");
    }
    if (options.undo) {
        return {.done =
                    fmt::format("Put {} of {} back as before.",
                                counted(restoreInductorCache(cache), ".best_config file"), cache.string())};
    }
    return writeWinnersToCache(request, options, cache, job);
}

} // namespace fusebench

#include "core/workbench/winners.h"

#include "core/support/containers.h"

namespace fusebench {
namespace {

std::optional<Measured<Outcome>> bestSuited(const Database& database, const Kernel& kernel,
                                            const GraphRecord& graph,
                                            const std::vector<DeviceInfo>& targets) {
    std::optional<Measured<Outcome>> latest;
    std::optional<Measured<Outcome>> suited;
    for (const auto& outcome : listOutcomes(database, {kernel.key(), graph.run.id, std::nullopt})) {
        const std::string& model = outcome.setup.deviceModel;
        const bool isTarget = targets.empty()
                                  ? graph.captureGpu == model
                                  : std::ranges::find(targets, model, &DeviceInfo::model) != targets.end();
        auto& kept = isTarget ? suited : latest;
        const bool isCutShort =
            kept && kept->result.complete && !outcome.result.complete && kept->setup == outcome.setup;
        if (outcome.result.wasSearched() && !isCutShort) {
            kept = outcome;
        }
    }
    return suited ? suited : latest;
}

bool holdsOnlyBlocks(const Config& config) {
    return std::ranges::all_of(config.entries(), [](const Config::Entry& entry) {
        return entry.first.find("BLOCK") != std::string::npos || entry.first == "num_warps" ||
               entry.first == "num_stages";
    });
}

/// A table's entry is the only candidate, so on a GPU where it cannot run, Inductor would fail.
bool runsOnAnyGpu(const Config& config, const KernelReport& report) {
    constexpr int64_t leastSharedBytes = int64_t{48} << 10;
    return std::ranges::none_of(report.trials, [&](const Measured<Trial>& trial) {
        return trial.result.config == config && trial.result.resources.sharedBytes > leastSharedBytes;
    });
}

} // namespace

bool Winner::lostInModel() const {
    return verification && verification->launched == config && config != outcome.result.start &&
           verification->change && verification->change->verdict == Change::Verdict::Slower;
}

std::vector<DeviceInfo> targetGpus(const std::optional<Desk>& desk) {
    auto devices = desk ? std::vector{desk->device} : listDevices().devices;
    std::erase_if(devices, [](const DeviceInfo& each) { return each.target.isCpu(); });
    return devices;
}

std::vector<Winner> findWinners(const Database& database, const Request& request,
                                const std::vector<DeviceInfo>& targets, bool mayBeNone) {
    Request imported = request;
    imported.origin = Origin::Inductor;
    std::vector<Winner> winners;
    std::map<std::string, std::vector<std::string>> typesByLookupKey;
    for (const PlanReport& report : reportsOn(database, imported)) {
        for (size_t i = 0; i < report.plan.kernels.size(); ++i) {
            const Kernel& kernel = report.plan.kernels[i];
            if (!kernel.isTriton()) {
                continue;
            }
            KernelModule module = readTritonModule(kernel.source);
            module.name = kernel.name;
            addOnce(typesByLookupKey[module.lookupKey], module.types);
            // A running model knows a kernel by no more than this.
            const auto same = std::ranges::find_if(winners, [&](const Winner& other) {
                return other.module.lookupKey == module.lookupKey && other.module.types == module.types;
            });
            if (same != winners.end()) {
                same->graphs.push_back(report.graph);
            } else if (const auto outcome = bestSuited(database, kernel, report.graph, targets);
                       outcome && matchesAny(request.kernels, kernel.name)) {
                const Config best = outcome->result.best.value();
                winners.push_back({kernel.key(),
                                   std::move(module),
                                   {report.graph},
                                   *outcome,
                                   best,
                                   runsOnAnyGpu(best, report.kernels[i]),
                                   report.kernels[i].verification});
            }
        }
    }
    if (winners.empty() && !mayBeNone) {
        throw InputError(
            "no kernel of Inductor's has been tuned in this run; `tune --origin inductor` does that");
    }
    for (Winner& winner : winners) {
        winner.fitsTable = winner.fitsTable && holdsOnlyBlocks(winner.config) &&
                           typesByLookupKey[winner.module.lookupKey].size() == 1 &&
                           winner.module.function.find("_fused_") != std::string::npos;
    }
    return winners;
}

} // namespace fusebench

#include "core/handoff/winners.h"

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

} // namespace

bool Winner::lostInModel() const {
    return outcome.result.verdict == Outcome::Verdict::LostInModel ||
           (verification && verification->launched == config && verification->change &&
            verification->change->verdict == Change::Verdict::Slower);
}

std::string Winner::whyUnproven() const {
    if (outcome.result.hasZeroIndices) {
        return "timed with indices that were all 0";
    }
    return lostInModel() ? "slower inside the model when verified" : "";
}

std::vector<DeviceInfo> targetGpus(const std::optional<DeviceLease>& lease) {
    auto devices = lease ? std::vector{lease->device} : listDevices().devices;
    std::erase_if(devices, [](const DeviceInfo& each) { return each.target.isCpu(); });
    return devices;
}

std::vector<Winner> findWinners(const Database& database, const Request& request,
                                const std::vector<DeviceInfo>& targets, bool mayBeNone) {
    Request imported = request;
    imported.origin = Origin::Inductor;
    std::vector<Winner> winners;
    for (const PlanReport& report : reportsOn(database, imported, false, 1)) {
        for (size_t i = 0; i < report.plan.kernels.size(); ++i) {
            const Kernel& kernel = report.plan.kernels[i];
            if (kernel.triton() == nullptr) {
                continue;
            }
            KernelModule module = readTritonModule(kernel.triton()->source);
            module.name = kernel.name;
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

                                   report.kernels[i].verification});
            }
        }
    }
    if (winners.empty() && !mayBeNone) {
        throw InputError(
            "no kernel of Inductor's has been tuned in this run; `tune --origin inductor` does that");
    }
    return winners;
}

} // namespace fusebench

#include "core/store/run_copy.h"

#include "core/store/dumps.h"
#include "core/store/plans.h"
#include "core/store/regions.h"
#include "core/store/results.h"

#include <ranges>

namespace fusebench {
namespace {

class RunCopy {
public:
    RunCopy(const Database& from, RunRecord source, Database& to, const std::string& label)
        : from_(from), source_(std::move(source)), to_(to), target_(ensureRun(to, label)) {
        for (const GraphRecord& graph : listGraphs(to_, target_)) {
            graphIds_[{graph.model, graph.name}] = graph.id;
        }
    }

    void copyGraph(const GraphRecord& graph) {
        GraphRecord copy = graph;
        copy.id = graphIds_[{graph.model, graph.name}];
        copy.modelId = ensureModel(to_, target_, graph.model);
        saveGraphRecord(to_, copy);
        const Dump dump = loadDump(from_, graph);
        const auto parts = std::views::keys(dump.parts);
        saveDumpParts(to_, copy.id, dump, {parts.begin(), parts.end()});
        for (const RegionRecord& region : listRegions(from_, graph.id)) {
            saveRegion(to_, copy.id, region);
        }
        for (const PlanRecord& record : listPlans(from_, graph.id)) {
            if (record.isCurrent) {
                copyPlan(loadPlan(from_, record), copy.id);
            }
        }
    }

private:
    void copyPlan(const Plan& plan, RowId graph) {
        savePlan(to_, graph, plan);
        for (const Kernel& kernel : plan.kernels) {
            if (copiedKernels_.insert(kernel.key()).second) {
                copySearch(kernel.key());
            }
        }
    }

    void copySearch(const std::string& key) {
        const auto known = listTrials(to_, {key});
        for (auto& [setup, trial] : listTrials(from_, {key, source_.id})) {
            const auto twin = std::ranges::find_if(known, [&](const Measured<Trial>& each) {
                return each.setup == setup && each.result.config == trial.config &&
                       each.result.measuredAt == trial.measuredAt && each.result.samplesUs == trial.samplesUs;
            });
            trial.id = twin != known.end() ? twin->result.id : 0;
            saveTrial(to_, target_.id, key, setup, trial);
            copyRateOf(setup.deviceModel, trial.deviceUuid);
        }
        if (const auto outcomes = listOutcomes(from_, {key, source_.id}); !outcomes.empty()) {
            saveOutcome(to_, target_.id, key, outcomes.back().setup, outcomes.back().result);
        }
    }

    void copyRateOf(const std::string& deviceModel, const std::string& deviceUuid) {
        if (latestCopyRate(to_, deviceModel, deviceUuid)) {
            return;
        }
        if (const auto rate = latestCopyRate(from_, deviceModel, deviceUuid)) {
            saveCopyRate(to_, *rate);
        }
    }

    const Database& from_;
    RunRecord source_;
    Database& to_;
    RunRecord target_;
    std::map<std::pair<std::string, std::string>, RowId> graphIds_; ///< In the target, by model and name.
    std::set<std::string> copiedKernels_;
};

} // namespace

void copyRun(const Database& from, const RunRecord& run, Database& to, const std::string& label) {
    to.transaction([&] {
        RunCopy copy(from, run, to, label);
        for (const GraphRecord& graph : listGraphs(from, run)) {
            copy.copyGraph(graph);
        }
    });
}

} // namespace fusebench

#include "core/workbench/region_board.h"

#include "core/analysis/step/described_plan.h"
#include "core/support/cells.h"
#include "core/support/text.h"
#include "core/tables/tables.h"

namespace fusebench {
namespace {

struct Entry {
    std::optional<RegionRecord> verdict;
    Phase phase = Phase::Unknown;
    std::optional<Call> largest; ///< The native call that moves most.
    int64_t trials = 0;
    std::optional<int64_t> spillBytes;
    double tuningSavedUs = 0; ///< On Inductor's kernels.

    void addSearches(const PlanReport& report) {
        const bool isNative = report.plan.origin == Origin::Native;
        for (const Call& call :
             filtered(report.plan.calls, [](const Call& each) { return each.kernel.has_value(); })) {
            const KernelReport& results = report.kernels[call.kernel.value()];
            const auto start = results.baseline();
            const auto best = results.best();
            if (!isNative && start && best) {
                tuningSavedUs += start->medianUs - best->medianUs;
            }
            if (isNative && (!largest || call.bytesMoved() > largest->bytesMoved())) {
                largest = call;
            }
        }
        for (const KernelReport& results : report.kernels) {
            trials += results.trialCount;
            spillBytes = std::max(spillBytes, results.resources().spillStoreBytes);
        }
    }

    /// In the user's words, such as "layers.0.mlp: matmul + SiLU".
    std::string title(const std::string& region) const {
        const RegionRecord record = verdict.value_or(RegionRecord());
        std::string work = largest ? titleOf(*largest, phase) : record.nodes;
        if (!isRegion(region)) {
            work = replaceAll(region.substr(0, region.rfind('_')), "_", " ");
        }
        return record.module.empty() ? work : record.module + ": " + work;
    }

    std::optional<double> savedUs() const {
        if (!verdict || verdict->kept != Origin::Native || !verdict->inductorUs || !verdict->nativeUs) {
            return std::nullopt;
        }
        return (*verdict->inductorUs - *verdict->nativeUs) * verdict->repeats;
    }

    std::string state() const {
        if (!verdict) {
            return "searching";
        }
        const std::string kept = verdict->kept == Origin::Native ? "ours" : "Inductor's";
        return verdict->isFinal ? kept : kept + ", so far";
    }
};

} // namespace

bool isRegion(const std::string& key) {
    return key.starts_with("region_");
}

Table regionBoardOf(const Database& database, const RunRecord& run) {
    std::map<std::string, Entry> entries;
    for (const PlanReport& report : reportsOn(database, listGraphs(database, run), std::nullopt, false, 1)) {
        for (const RegionRecord& record : report.regions) {
            entries[record.region].verdict = record;
            entries[record.region].phase = report.graph.phase;
        }
        if (isRegion(report.graph.name)) {
            entries[report.graph.name].addSearches(report);
        }
    }
    Table board = tableWith("region what phase state saved_us repeats untuned_estimate_us inductor_us "
                            "native_us trials spill_bytes reason");
    for (const auto& [region, entry] : entries) {
        const RegionRecord verdict = entry.verdict.value_or(RegionRecord());
        const auto phase = entry.phase != Phase::Unknown ? std::optional(entry.phase) : std::nullopt;
        const auto repeats = entry.verdict ? std::optional(verdict.repeats) : std::nullopt;
        const auto untunedUs =
            verdict.inductorUs ? std::optional(*verdict.inductorUs + entry.tuningSavedUs) : std::nullopt;
        board.rows.push_back(row(region, entry.title(region), phase, entry.state(), entry.savedUs(), repeats,
                                 untunedUs, verdict.inductorUs, verdict.nativeUs, entry.trials,
                                 entry.spillBytes, verdict.reason));
    }
    return board;
}

} // namespace fusebench

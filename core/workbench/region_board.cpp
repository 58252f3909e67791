#include "core/workbench/region_board.h"

#include "core/support/cells.h"
#include "core/tables/tables.h"

namespace fusebench {
namespace {

struct Entry {
    std::optional<RegionRecord> verdict;
    std::optional<Phase> phase;
    std::string kernel; ///< The native one that moves most.
    int64_t trials = 0;
    std::optional<int64_t> spillBytes;
    double tuningSavedUs = 0; ///< On Inductor's kernels.

    void addSearches(const PlanReport& report) {
        const bool isNative = report.plan.origin == Origin::Native;
        int64_t mostBytes = -1;
        for (const Call& call :
             filtered(report.plan.calls, [](const Call& each) { return each.kernel.has_value(); })) {
            const KernelReport& results = report.kernels[call.kernel.value()];
            const auto start = results.baseline();
            const auto best = results.best();
            if (!isNative && start && best) {
                tuningSavedUs += start->medianUs - best->medianUs;
            }
            if (isNative && call.bytesMoved().value_or(0) > mostBytes) {
                mostBytes = call.bytesMoved().value_or(0);
                kernel = call.name;
            }
        }
        for (const KernelReport& results : report.kernels) {
            trials += results.trialCount;
            spillBytes = std::max(spillBytes, results.resources().spillStoreBytes);
        }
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
    Table board = tableWith("region module phase what state repeats untuned_estimate_us inductor_us "
                            "native_us trials spill_bytes reason");
    for (const auto& [region, entry] : entries) {
        const RegionRecord verdict = entry.verdict.value_or(RegionRecord());
        const std::string what = isRegion(region) ? entry.kernel : region.substr(0, region.rfind('_'));
        const auto repeats = entry.verdict ? std::optional(verdict.repeats) : std::nullopt;
        const auto untunedUs =
            verdict.inductorUs ? std::optional(*verdict.inductorUs + entry.tuningSavedUs) : std::nullopt;
        board.rows.push_back(row(region, verdict.module, entry.phase, what.empty() ? verdict.nodes : what,
                                 entry.state(), repeats, untunedUs, verdict.inductorUs, verdict.nativeUs,
                                 entry.trials, entry.spillBytes, verdict.reason));
    }
    return board;
}

} // namespace fusebench

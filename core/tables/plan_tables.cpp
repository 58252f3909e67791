#include "core/analysis/headroom.h"
#include "core/analysis/what_if.h"
#include "core/plan/memory.h"
#include "core/plan/verdicts.h"
#include "core/support/text.h"
#include "core/tables/plan_table.h"

namespace fusebench {
namespace {

using enum Unit;

struct GraphRow {
    const GraphRecord& graph;
    const Plan& plan;
    bool hasCalls;
    PlanHeadroom room;
};

struct CallRow {
    int position;
    const Call& call;
    const PlanReport& report;
    std::optional<double> profileUs;
    const std::vector<std::string>& schedulerNodes;
};

struct MemoryRow {
    size_t position;
    const Call& call;
    std::optional<int64_t> liveBytes;
};

struct MissedRow {
    const RankedFusion& finding;
    const Call& first;
    const Call& second;
};

std::optional<double> timeOf(const Cost& cost) {
    return cost.failure.empty() ? std::optional(cost.timeUs) : std::nullopt;
}

Columns<Decision> ruleColumns() {
    return {{"class", None, "`illegal`, `heuristic`, `measured` or `forced`", GET(it.basis)},
            {"rule", None, "A stable name for what decided", GET(it.rule)},
            {"reason", None, "In words", GET(it.reason)},
            {"setting", None, "That governs the rule", GET(it.setting)},
            {"derived", None, "1 if it was worked out from the plan, and not logged", GET(it.derived)}};
}

} // namespace

PlanTable graphsTable() {
    const Columns<GraphRow> columns{
        {"phase", None, "`forward`, `backward` or `inference`", GET(it.graph.phase)},
        {"nodes", None, "Ops, without placeholders and the output", GET(it.graph.ops)},
        {"kernel_launches", None, "In one run of the graph", GET_IF(it.hasCalls, it.plan.kernelLaunches())},
        {"library_calls", None, "In one run of the graph", GET_IF(it.hasCalls, it.plan.libraryCalls())},
        {"peak_bytes", Bytes, "Computed: the most that is live", GET_IF(it.hasCalls, peakBytes(it.plan))},
        {"kernels", None, "Distinct ones",
         GET_IF(it.hasCalls || !it.plan.kernels.empty(), it.plan.kernels.size())},
        {"settings", None, "Of a native plan", GET(it.plan.inputs)},
        {"compile_id", None, "Dynamo's", GET(it.graph.compileId)},
        {"rank", None, "Of the process", GET(it.graph.rank)},
        {"gaps", None, "What the files lack", GET(join(it.plan.facts.gaps, " "))},
        {"floor_bytes", Bytes, "Each input and output, once", GET(it.room.floorBytes)},
        {"floor_us", Us, "Computed: those bytes at the copy rate", GET(it.room.floorUs)},
        {"kernels_us", Us, "All launches but those of matmuls", GET(it.room.kernelsUs)},
        {"kernels_floor_us", Us, "Computed: their bytes at the copy rate", GET(it.room.kernelsFloorUs)},
        {"copy_rate_gb_s", Rate, "Measured",
         GET_IF(it.room.copyRate, gigabytesPerSecond(it.room.copyRate->bytesPerUs))},
        {"copy_rate_device_model", None, "Where", GET_IF(it.room.copyRate, it.room.copyRate->deviceModel)},
    };
    return planTable("graphs", "plan, or graph without one", "", columns,
                     [](const PlanReport& report, const Patterns&, const auto& add) {
                         add({report.graph, report.plan, report.hasPlan() && report.plan.facts.callsKnown,
                              headroomOf(report)});
                     });
}

PlanTable decisionsTable() {
    // Estimates are only in the reason, where they are called that.
    const Columns<Contest> measured{
        {"first_us", Us, "Where times settled it: the first alone", GET(timeOf(it.costs[0]))},
        {"second_us", Us, "The second alone", GET(timeOf(it.costs[1]))},
        {"fused_us", Us, "Both in one kernel", GET(timeOf(it.costs[2]))},
        {"fused_spill_bytes", Bytes, "Of that kernel", GET(it.costs[2].spillBytes)},
        {"measured_on", None, "The setup of those times", GET(it.measuredOn)},
    };
    const Columns<Decision> rule = ruleColumns();
    const auto columns =
        Columns<Decision>{
            {"kind", None, "What is decided, such as `fuse` or `reinplace`", GET(it.kind)},
            {"first", None, "An FX node, buffer or scheduler node", GET(it.first)},
            {"second", None, "The other party", GET(it.second)},
            {"verdict", None, "`accepted` or `refused`", GET(it.verdict)},
            rule[0],
            rule[2],
            rule[1],
            {"estimated_bytes_saved", Bytes, "The traffic that accepting saves", GET(it.bytesSaved)},
            {"round", None, "Of fusion; 0 for inlining", GET(it.round)},
            {"overturned", None, "1 if it was refused, but fused later", GET(it.overturned)},
            rule[4],
            {"logged", None, "Inductor's own words", GET(it.logged)},
            rule[3],
            {"first_step", None, "The call in which the first ended up", GET(it.firstCall)},
            {"second_step", None, "That of the second", GET(it.secondCall)},
        }
            .with(measured, PART(it.contest && !it.contest->measuredOn.empty() ? &*it.contest : nullptr));
    return planTable("decisions", "acceptance or refusal", "", columns,
                     [](const PlanReport& report, const Patterns&, const auto& add) {
                         std::ranges::for_each(report.plan.decisions, add);
                     });
}

PlanTable memoryTable() {
    const Columns<MemoryRow> columns{
        {"step", None, "The call's position in the plan", GET(it.position)},
        {"name", None, "Its kernel or op", GET(it.call.name)},
        {"live_bytes", Bytes, "Computed, while it runs", GET(it.liveBytes)},
    };
    return planTable("memory", "call", "", columns,
                     [](const PlanReport& report, const Patterns&, const auto& add) {
                         const auto live = liveBytes(report.plan);
                         for (size_t position = 0; position < live.size(); ++position) {
                             add({position, report.plan.calls[position], live[position]});
                         }
                     });
}

PlanTable callsTable() {
    const Columns<CallRow> columns{
        {"step", None, "Its position in the plan", GET(it.position)},
        {"name", None, "Its kernel or op", GET(it.call.name)},
        {"kind", None, "The kernel's, or `library`",
         GET(it.call.kernel ? it.report.plan.kernels[*it.call.kernel].kind : "library")},
        {"bytes_moved", Bytes, "Computed: each element read or written, once", GET(it.call.bytesMoved())},
        {"profile_us", Us, "Imported from a profile", GET(it.profileUs)},
        {"profile_device_model", None, "Of that profile", GET_IF(it.profileUs, it.report.profiledOn)},
        {"nodes", None, "The FX nodes that it runs", GET(join(it.call.nodes, " "))},
        {"scheduler_nodes", None, "Inductor's", GET(join(it.schedulerNodes, " "))},
        {"ops", None, "What a native call runs after rewrites", GET(join(it.call.ops, " "))},
    };
    return planTable("calls", "call of a kernel or a library", "", columns,
                     [](const PlanReport& report, const Patterns& kernels, const auto& add) {
                         std::map<std::optional<int>, std::vector<std::string>> schedulerNodes;
                         for (const SchedulerNode& node : report.plan.schedulerNodes) {
                             schedulerNodes[node.call].push_back(node.name);
                         }
                         for (int position = 0; const Call& call : report.plan.calls) {
                             const auto time =
                                 report.callTimesUs.empty() ? std::nullopt : report.callTimesUs[position];
                             if (matchesAny(kernels, call.name)) {
                                 add({position, call, report, time, schedulerNodes[position]});
                             }
                             ++position;
                         }
                     });
}

PlanTable missedFusionsTable() {
    const auto columns =
        Columns<MissedRow>{
            {"first", None, "A kernel or op", GET(it.first.name)},
            {"second", None, "The one that it was not fused with", GET(it.second.name)},
            {"repeats", None, "How often the plan has this pair", GET(it.finding.repeats)},
            {"estimated_bytes_saved", Bytes, "Over all repeats", GET(it.finding.totalBytesSaved())},
        }
            .with(ruleColumns(), PART(&it.finding.decision))
            .then({
                {"first_step", None, "The first's call, in one repeat", GET(it.finding.example.first)},
                {"second_step", None, "The second's", GET(it.finding.example.second)},
            });
    return planTable("missed_fusions", "pair that could share a kernel", "", columns,
                     [](const PlanReport& report, const Patterns& kernels, const auto& add) {
                         for (const RankedFusion& finding : rankMissedFusions(report.plan)) {
                             const MissedRow missed{finding, report.plan.calls[finding.example.first],
                                                    report.plan.calls[finding.example.second]};
                             if (matchesAny(kernels, missed.first.name) ||
                                 matchesAny(kernels, missed.second.name)) {
                                 add(missed);
                             }
                         }
                     });
}

PlanTable whatIfsTable() {
    Columns<StoredWhatIf> columns;
    for (const auto& column : whatIfColumns()) {
        columns.emplace_back(column.name, column.note.unit, column.note.description, nullptr).get =
            [name = column.name](const StoredWhatIf& it) {
                return contains(it.totals.columns, name) ? it.totals.at(0, name) : Cell();
            };
    }
    columns.emplace_back("created_at", None, "In UTC", GET(it.createdAt));
    return planTable("what_ifs", "what-if that was tried",
                     "Fuse and Split give them, and so does compiling with other settings.", columns,
                     [](const PlanReport& report, const Patterns&, const auto& add) {
                         if (report.plan.origin == Origin::Native && report.record.isCurrent) {
                             std::ranges::for_each(report.whatIfs, add);
                         }
                     });
}

} // namespace fusebench

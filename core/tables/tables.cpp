#include "core/tables/tables.h"

#include "core/analysis/headroom.h"
#include "core/plan/memory.h"
#include "core/plan/verdicts.h"
#include "core/support/cells.h"
#include "core/support/text.h"
#include "core/tables/groupings.h"
#include "core/tables/model_tables.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Rows = std::vector<Row>;
using Patterns = std::vector<std::string>;

Row timingCells(const std::optional<Timing>& timing) {
    return timing ? row(timing->medianUs, timing->lowUs, timing->highUs) : Row(3);
}

Row setupCells(const Setup& setup) {
    return row(setup.deviceModel, setup.timer, setup.cache, setup.toolchain, setup.generator);
}

std::optional<double> gigabytesPerSecond(std::optional<double> bytesPerUs) {
    return bytesPerUs ? std::optional(*bytesPerUs / 1000) : std::nullopt;
}

Row headroomCells(const KernelHeadroom& headroom) {
    return row(gigabytesPerSecond(headroom.bytesPerUs), gigabytesPerSecond(headroom.copyBytesPerUs),
               headroom.share, headroom.floorUs);
}

Row headroomCells(const PlanHeadroom& headroom) {
    const auto& rate = headroom.copyRate;
    return row(headroom.floorBytes, headroom.floorUs, headroom.kernelsUs, headroom.kernelsFloorUs) +
           (rate ? row(gigabytesPerSecond(rate->bytesPerUs), rate->deviceModel) : Row(2));
}

Rows graphRows(const PlanReport& report, const Patterns& /*kernels*/) {
    const Plan& plan = report.plan;
    const GraphRecord& graph = report.graph;
    const bool hasSteps = report.hasPlan() && plan.facts.stepsKnown;
    return {row(graph.phase, graph.ops) +
            (hasSteps ? row(plan.kernelLaunches(), plan.libraryCalls(), peakBytes(plan)) : Row(3)) +
            (hasSteps || !plan.kernels.empty() ? row(plan.kernels.size()) : Row(1)) +
            row(plan.inputs, graph.compileId, graph.rank, join(plan.facts.gaps, " ")) +
            headroomCells(headroomOf(report))};
}

Rows kernelRows(const PlanReport& report, const Patterns& kernels) {
    Rows rows;
    for (int i = 0; i < count(report.kernels); ++i) {
        const Kernel& kernel = report.plan.kernels[i];
        const KernelReport& results = report.kernels[i];
        if (!matchesAny(kernels, kernel.name)) {
            continue;
        }
        const Resources r = results.resources();
        const Trial* best = results.bestTrial();
        Row outcome = Row(1) + row(kernel.chosenConfig) + Row(9);
        const auto steps =
            report.plan.facts.stepsKnown ? std::optional(report.plan.stepsOf(i)) : std::nullopt;
        const auto& profiled = results.profiled;
        if (const auto& measured = results.outcome) {
            const Outcome& o = measured->result;
            outcome = row(o.start, o.best, o.verdict, o.complete, results.trialCount, o.device) +
                      setupCells(measured->setup);
        }
        rows.push_back(
            row(kernel.name, kernel.kind, kernel.shape,
                steps ? std::optional(kernel.launchesPerStep * *steps) : std::nullopt, steps,
                kernel.bytesMoved, r.registers, r.spillStoreBytes, r.spillLoadBytes, r.stackBytes,
                r.sharedBytes, results.resourcesOf()) +
            (best != nullptr ? row(best->occupancy) : Row(1)) + timingCells(results.baseline()) +
            timingCells(results.best()) + outcome +
            row(kernel.identity,
                kernel.chosenConfig ? kernel.chosenConfig->toString() : profiled.value_or(Profiled()).config,
                kernel.path) +
            (profiled ? row(profiled->medianUs, profiled->deviceModel) : Row(2)) +
            (results.outcome ? row(results.outcome->result.note, results.outcome->setup.sizes,
                                   results.outcome->setup.isBitwise)
                             : Row(3)) +
            (best != nullptr ? row(best->peakBytes, best->tuningPeakBytes, best->hostBytes) : Row(3)) +
            headroomCells(headroomOf(report, i)));
    }
    return rows;
}

Row trialCells(const std::string& kernel, const Measured<Trial>& trial) {
    const auto& [setup, t] = trial;
    const Resources& r = t.resources;
    return row(kernel, t.device, t.config, t.status) + timingCells(t.timing) +
           row(t.samplesUs.size(), r.registers, r.spillStoreBytes, r.spillLoadBytes, r.stackBytes,
               r.sharedBytes, t.occupancy, t.peakBytes, t.message) +
           setupCells(setup) +
           row(t.deviceUuid, t.measuredAt, t.id, setup.sizes, setup.isBitwise, t.tuningPeakBytes, t.hostBytes,
               t.disturbance);
}

Rows trialRows(const PlanReport& report, const Patterns& kernels) {
    Rows rows;
    for (size_t i = 0; i < report.kernels.size(); ++i) {
        if (const std::string& name = report.plan.kernels[i].name; matchesAny(kernels, name)) {
            std::ranges::transform(report.kernels[i].trials, std::back_inserter(rows),
                                   [&](const auto& trial) { return trialCells(name, trial); });
        }
    }
    return rows;
}

Rows whatIfRows(const PlanReport& report, const Patterns& /*kernels*/) {
    return report.plan.origin == Origin::Native && report.record.isCurrent ? whatIfsOf(report).rows : Rows();
}

/// With the columns that every table of plans has.
Row framed(const PlanReport& report, const Row& cells) {
    const GraphRecord& graph = report.graph;
    return row(graph.model, graph.name) + (report.hasPlan() ? row(report.plan.origin) : Row(1)) + cells +
           row(graph.run.label, graph.torchVersion, graph.captureGpu) +
           (report.hasPlan() ? row(report.record.id) : Row(1));
}

/// Estimates are only in the reason, where they are called that.
Row contestCells(const std::optional<Contest>& contest) {
    if (!contest || contest->measuredOn.empty()) {
        return Row(5);
    }
    Row cells;
    for (const Cost& cost : contest->costs) {
        cells.push_back(cost.failure.empty() ? cell(cost.timeUs) : Cell());
    }
    return cells + row(contest->costs[2].spillBytes, contest->measuredOn);
}

Rows decisionRows(const PlanReport& report, const Patterns& /*kernels*/) {
    Rows rows;
    for (const Decision& d : report.plan.decisions) {
        rows.push_back(row(d.kind, d.first, d.second, d.verdict, d.basis, d.reason, d.rule, d.bytesSaved,
                           d.round, d.overturned, d.derived, d.logged, d.setting, d.firstStep, d.secondStep) +
                       contestCells(d.contest));
    }
    return rows;
}

Rows memoryRows(const PlanReport& report, const Patterns& /*kernels*/) {
    const auto live = liveBytes(report.plan);
    Rows rows;
    for (size_t step = 0; step < live.size(); ++step) {
        rows.push_back(row(step, report.plan.steps[step].name, live[step]));
    }
    return rows;
}

Rows callRows(const PlanReport& report, const Patterns& kernels) {
    const Plan& plan = report.plan;
    std::vector<std::vector<std::string>> schedulerNodes(plan.steps.size());
    for (const SchedulerNode& node : plan.schedulerNodes) {
        if (node.step) {
            schedulerNodes[*node.step].push_back(node.name);
        }
    }
    Rows rows;
    for (size_t position = 0; position < plan.steps.size(); ++position) {
        const Step& step = plan.steps[position];
        const auto time = report.stepTimesUs.empty() ? std::nullopt : report.stepTimesUs[position];
        if (matchesAny(kernels, step.name)) {
            rows.push_back(row(position, step.name, step.kernel ? plan.kernels[*step.kernel].kind : "library",
                               step.bytesMoved(), time, time ? report.profiledOn : "", join(step.nodes, " "),
                               join(schedulerNodes[position], " "), join(step.ops, " ")));
        }
    }
    return rows;
}

Rows missedFusionRows(const PlanReport& report, const Patterns& kernels) {
    Rows rows;
    for (const Finding& finding : rankMissedFusions(report.plan)) {
        const auto& [first, second, bytes, isEpilogue] = finding.example;
        const auto& steps = report.plan.steps;
        const Decision& d = finding.decision;
        if (matchesAny(kernels, steps[first].name) || matchesAny(kernels, steps[second].name)) {
            rows.push_back(row(steps[first].name, steps[second].name, finding.repeats,
                               finding.totalBytesSaved(), d.basis, d.rule, d.reason, d.setting, d.derived,
                               first, second));
        }
    }
    return rows;
}

Rows executionRows(const PlanReport& report, const Patterns& /*kernels*/) {
    Rows rows;
    for (const auto& [setup, execution] : report.executions) {
        const Comparison total = combine(execution.comparisons);
        rows.push_back(row(execution.device) + timingCells(execution.timing) + row(execution.peakBytes) +
                       (execution.comparisons.empty() ? Row(4)
                                                      : row(total.elements - total.unbounded, total.wrong,
                                                            total.unbounded, total.largestError)) +
                       setupCells(setup) + row(execution.measuredAt));
    }
    return rows;
}

Rows verificationRows(const PlanReport& report, const Patterns& kernels) {
    Rows rows;
    for (size_t i = 0; i < report.kernels.size(); ++i) {
        const std::string& name = report.plan.kernels[i].name;
        if (const auto& seen = report.kernels[i].verification; seen && matchesAny(kernels, name)) {
            rows.push_back(
                row(name, seen->status, seen->before, seen->expected, seen->launched, seen->benchmarks) +
                changeCells(seen->change) + row(seen->deviceModel, seen->measuredAt));
        }
    }
    return rows;
}

constexpr const char* whatIfColumns =
    "settings_before kernel_launches_before library_calls_before peak_bytes_before bytes_moved_before "
    "spill_bytes_before changed_us_before "
    "settings_after kernel_launches_after library_calls_after peak_bytes_after bytes_moved_after "
    "spill_bytes_after changed_us_after "
    "verdict measured_on created_at";

struct Definition {
    const char* name;
    const char* columns;
    Rows (*rows)(const PlanReport&, const Patterns&);
};

constexpr std::array definitions{
    Definition{"graphs",
               "phase nodes kernel_launches library_calls peak_bytes kernels settings compile_id rank gaps "
               "floor_bytes floor_us kernels_us kernels_floor_us copy_rate_gb_s copy_rate_device_model",
               graphRows},
    Definition{"kernels",
               "kernel_name kind shape launches steps bytes_moved num_regs spill_store_bytes "
               "spill_load_bytes stack_bytes shared_bytes "
               "resources_of occupancy baseline_us baseline_low_us baseline_high_us best_us best_low_us "
               "best_high_us baseline_config "
               "best_config verdict search_complete trials device device_model timer cache toolchain "
               "generator identity inductor_config kernel_path profile_us profile_device_model "
               "note timed_sizes bitwise steady_peak_bytes tuning_peak_bytes host_copy_bytes "
               "bandwidth_gb_s copy_rate_gb_s of_copy_rate floor_us",
               kernelRows},
    Definition{
        "trials",
        "kernel_name device config status time_us low_us high_us samples num_regs spill_store_bytes "
        "spill_load_bytes stack_bytes "
        "shared_bytes occupancy peak_bytes message device_model timer cache toolchain generator "
        "device_uuid measured_at trial timed_sizes bitwise tuning_peak_bytes host_copy_bytes disturbance",
        trialRows},
    Definition{
        "decisions",
        "kind first second verdict class reason rule estimated_bytes_saved round overturned derived logged "
        "setting first_step second_step first_us second_us fused_us fused_spill_bytes measured_on",
        decisionRows},
    Definition{"memory", "step name live_bytes", memoryRows},
    Definition{"calls",
               "step name kind bytes_moved profile_us profile_device_model nodes scheduler_nodes ops",
               callRows},
    Definition{
        "missed_fusions",
        "first second repeats estimated_bytes_saved class rule reason setting derived first_step second_step",
        missedFusionRows},
    Definition{"executions",
               "device time_us low_us high_us allocated_peak_bytes checked_elements wrong_elements "
               "unchecked_elements largest_error "
               "device_model timer cache toolchain generator measured_at",
               executionRows},
    Definition{
        "verifications",
        "kernel_name status before_config expected_config launched_config benchmarks before_us after_us "
        "change_us change_low_us change_high_us step_pairs verdict device_model measured_at",
        verificationRows},
    Definition{"what_ifs", whatIfColumns, whatIfRows},
};

} // namespace

std::vector<Cell> changeCells(const std::optional<Change>& change) {
    return change ? row(change->before.medianUs, change->after.medianUs) + timingCells(change->difference) +
                        row(change->pairs, change->verdict)
                  : Row(7);
}

Row trialRow(const PlanReport& report, const std::string& kernel, const Measured<Trial>& trial) {
    return framed(report, trialCells(kernel, trial));
}

Table whatIfsOf(const PlanReport& report) {
    Table table = tableWith(whatIfColumns);
    for (const StoredWhatIf& whatIf : report.whatIfs) {
        Row& cells = table.rows.emplace_back();
        for (const std::string& column : table.columns) {
            cells.push_back(contains(whatIf.totals.columns, column) ? whatIf.totals.at(0, column) : Cell());
        }
        cells[table.columnIndex("created_at")] = whatIf.createdAt;
    }
    return table;
}

std::vector<std::string> tableNames() {
    std::vector<std::string> names(definitions.size());
    std::transform(definitions.begin(), definitions.end(), names.begin(),
                   [](const Definition& each) { return each.name; });
    names.emplace_back("groupings");
    append(names, modelTableNames());
    return names;
}

Table makeTable(std::string_view name, std::span<const PlanReport> reports,
                const std::vector<std::string>& kernels) {
    if (contains(modelTableNames(), name)) {
        return makeModelTable(std::string(name), reports);
    }
    if (name == "groupings") {
        return groupingsTable(reports);
    }
    const auto* definition = std::find_if(definitions.begin(), definitions.end(),
                                          [&](const Definition& each) { return each.name == name; });
    if (definition == definitions.end()) {
        throwNoMatch("table", {std::string(name)}, tableNames());
    }
    Table table =
        tableWith(fmt::format("model_name graph origin {} run torch_version gpu plan", definition->columns));
    for (const PlanReport& report : reports) {
        for (const Row& cells : report.graph.name.empty() ? Rows() : definition->rows(report, kernels)) {
            table.rows.push_back(framed(report, cells));
            require(table.rows.back().size() == table.columns.size(), "a row does not fit its table");
        }
    }
    return table;
}

std::string howToGet(std::string_view name) {
    if (name == "steps" || name.starts_with("profile_")) {
        return "Capture gives a profile, and so does torch.profiler's export_chrome_trace().";
    }
    if (name.starts_with("snapshot_")) {
        return "Capture can give a snapshot, and so does torch.cuda.memory._dump_snapshot().";
    }
    if (name == "dynamo_events") {
        return "TORCH_TRACE=DIR gives graph breaks and recompilations.";
    }
    if (name == "graph_stats" || name == "kernel_metadata") {
        return "It is derived from the files of TORCH_COMPILE_DEBUG=1.";
    }
    if (contains(modelTableNames(), name)) {
        return fmt::format("TORCHINDUCTOR_ENABLED_METRIC_TABLES={} gives it.", name);
    }
    if (name == "groupings") {
        return "It needs both plans of a graph; `fusebench explain --side-by-side` makes the native one.";
    }
    if (name == "what_ifs") {
        return "Fuse and Split give them, and so does compiling with other settings.";
    }
    if (name == "verifications") {
        return "`fusebench verify` gives them.";
    }
    return name == "trials" || name == "executions" ? "Tune gives them." : "";
}

Table runsTable(const Database& database) {
    Table table = tableWith("run created_at torch_version gpu models graphs trials");
    for (const RunRecord& run : listRuns(database)) {
        const auto graphs = listGraphs(database, run);
        std::vector<std::string> models;
        std::vector<std::string> versions;
        std::vector<std::string> gpus;
        for (const GraphRecord& graph : graphs) {
            addOnce(models, graph.model);
            addOnce(versions, graph.torchVersion.value_or(""));
            addOnce(gpus, graph.captureGpu.value_or(""));
        }
        std::erase(versions, "");
        std::erase(gpus, "");
        table.rows.push_back(row(
            run.label, run.createdAt, join(versions, ", "), join(gpus, ", "), models.size(),
            std::count_if(graphs.begin(), graphs.end(), [](const GraphRecord& each) { return each.id != 0; }),
            countTrials(database, run.id)));
    }
    return table;
}

Table devicesTable(const std::vector<DeviceInfo>& devices) {
    Table table =
        tableWith("device model arch memory_bytes uuid toolchain used_bytes load processes throttled_by");
    for (const DeviceInfo& device : devices) {
        const bool isCpu = device.target.isCpu();
        table.rows.push_back(row(device.name, device.model, isCpu ? std::string() : device.target.arch,
                                 device.memoryBytes, isCpu ? std::string() : device.uuid, device.toolchain,
                                 device.state.usedBytes, device.state.load,
                                 join(device.state.processes, "; "), device.state.throttling));
    }
    return table;
}

} // namespace fusebench

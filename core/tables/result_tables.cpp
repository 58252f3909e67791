#include "core/analysis/headroom.h"
#include "core/tables/plan_table.h"

namespace fusebench {
namespace {

using enum Unit;

/// `stem` begins the names of the interval's ends.
Columns<Timing> timingColumns(const std::string& median, const std::string& stem,
                              const std::string& description) {
    return {{median, Us, description, GET(it.medianUs)},
            {stem + "low_us", Us, "The lower end of that median's 95% interval", GET(it.lowUs)},
            {stem + "high_us", Us, "Its upper end", GET(it.highUs)}};
}

Columns<Resources> resourceColumns() {
    return {{"num_regs", None, "Registers for each thread", GET(it.registers)},
            {"spill_store_bytes", Bytes, "As ptxas reports them", GET(it.spillStoreBytes)},
            {"spill_load_bytes", Bytes, "As ptxas reports them", GET(it.spillLoadBytes)},
            {"stack_bytes", Bytes, "With local memory that is no spill, such as a sine's table",
             GET(it.stackBytes)},
            {"shared_bytes", Bytes, "With what the launch asks for", GET(it.sharedBytes)}};
}

Columns<Setup> setupColumns() {
    return {{"device_model", None, "On which it was measured", GET(it.deviceModel)},
            {"timer", None, "`cupti`, `events` or `clock`", GET(it.timer)},
            {"cache", None, "`cold` or `warm`", GET(it.cache)},
            {"toolchain", None, "The compiler's and the driver's versions", GET(it.toolchain)},
            {"generator", None, "The version of our code generator, or of PyTorch", GET(it.generator)}};
}

Columns<Setup> searchColumns() {
    return {{"timed_sizes", None, "Of a Triton kernel's launch", GET(it.sizes)},
            {"bitwise", None, "1 if outputs had to have the start's bits", GET(it.isBitwise)}};
}

Columns<Trial> tuningMemoryColumns() {
    return {{"tuning_peak_bytes", Bytes, "With the copies that measuring needs", GET(it.tuningPeakBytes)},
            {"host_copy_bytes", Bytes, "Copies that were kept on the host instead", GET(it.hostBytes)}};
}

constexpr const char* occupancy = "The share of a multiprocessor's threads that can be resident";

struct KernelRow {
    const Kernel& kernel;
    const KernelReport& results;
    std::optional<int> calls;
    KernelHeadroom room;

    const Outcome* outcome() const { return results.outcome ? &results.outcome->result : nullptr; }
    const Setup* setup() const { return results.outcome ? &results.outcome->setup : nullptr; }
    Profiled profiled() const { return results.profiled.value_or(Profiled()); }
};

struct VerifiedRow {
    const std::string& name;
    const Verification& seen;
};

} // namespace

PlanTable kernelsTable() {
    const auto columns =
        Columns<KernelRow>{
            {"kernel_name", None, "As its compiler named it", GET(it.kernel.name)},
            {"kind", None, "Such as `pointwise` or `template`", GET(it.kernel.kind)},
            {"shape", None, "Its loops, in words", GET(it.kernel.shape)},
            {"launches", None, "In one run of the graph",
             GET_IF(it.calls, it.kernel.launchesPerCall * *it.calls)},
            {"steps", None, "The plan's calls of it. One that merges its blocks' results has two launches",
             GET(it.calls)},
            {"bytes_moved", Bytes, "Computed, for its largest call", GET(it.kernel.bytesMoved)},
        }
            .with(resourceColumns(), PART(std::optional(it.results.resources())))
            .then({
                {"resources_of", None, "The device and config that those describe",
                 GET(it.results.resourcesOf())},
                {"occupancy", Percent, occupancy,
                 GET_IF(it.results.bestTrial(), it.results.bestTrial()->occupancy)},
            })
            .with(timingColumns("baseline_us", "baseline_", "One call, with the starting config"),
                  PART(it.results.baseline()))
            .with(timingColumns("best_us", "best_", "One call, with the best config"),
                  PART(it.results.best()))
            .then({
                {"baseline_config", None, "Where the search started",
                 GET_IF(it.outcome(), it.outcome()->start)},
                {"best_config", None, "Until it is tuned, Inductor's choice",
                 GET(it.outcome() ? it.outcome()->best : it.kernel.chosenConfig())},
                {"verdict", None,
                 "`improved`, `start_kept`, `too_close_to_call`, `failed`, `not_tunable`, `baseline_only` or "
                 "`lost_in_model`",
                 GET_IF(it.outcome(), it.outcome()->verdict)},
                {"search_complete", None, "0 if it was cut short",
                 GET_IF(it.outcome(), it.outcome()->complete)},
                {"trials", None, "In this run", GET_IF(it.outcome(), it.results.trialCount)},
                {"device", None, "Of the latest search", GET_IF(it.outcome(), it.outcome()->device)},
            })
            .with(setupColumns(), PART(it.setup()))
            .then({
                {"identity", None, "A hash that survives renaming", GET(it.kernel.identity)},
                {"inductor_config", None, "By its cache, or else the profile",
                 GET(it.kernel.chosenConfig() ? cell(it.kernel.chosenConfig()) : cell(it.profiled().config))},
                {"kernel_path", None, "In Inductor's cache", GET(it.kernel.imported().path)},
                {"profile_us", Us, "Imported from a profile", GET(it.profiled().medianUs)},
                {"profile_device_model", None, "Of that profile", GET(it.profiled().deviceModel)},
                {"note", None, "Why it is not tunable, failed, or kept its start",
                 GET_IF(it.outcome(), it.outcome()->note)},
            })
            .with(searchColumns(), PART(it.setup()))
            .then({
                {"steady_peak_bytes", Bytes, "Its arguments and scratch",
                 GET_IF(it.results.bestTrial(), it.results.bestTrial()->peakBytes)},
            })
            .with(tuningMemoryColumns(), PART(it.results.bestTrial()))
            .then({
                {"bandwidth_gb_s", Rate, "By `best_us`, or else `profile_us`",
                 GET(gigabytesPerSecond(it.room.bytesPerUs))},
                {"copy_rate_gb_s", Rate, "Measured on the same model of GPU",
                 GET(gigabytesPerSecond(it.room.copyBytesPerUs))},
                {"of_copy_rate", Percent, "The first over the second", GET(it.room.share)},
                {"floor_us", Us, "Computed: its bytes at the copy rate", GET(it.room.floorUs)},
            });
    return planTable(
        "kernels", "distinct kernel of a plan", "", columns,
        [](const PlanReport& report, const Patterns& kernels, const auto& add) {
            for (int i = 0; i < count(report.kernels); ++i) {
                if (matchesAny(kernels, report.plan.kernels[i].name)) {
                    const auto calls =
                        report.plan.facts.callsKnown ? std::optional(report.plan.callsOf(i)) : std::nullopt;
                    add({report.plan.kernels[i], report.kernels[i], calls, headroomOf(report, i)});
                }
            }
        });
}

const Columns<KernelTrial>& trialColumns() {
    static const auto columns =
        Columns<KernelTrial>{
            {"kernel_name", None, "As its compiler named it", GET(it.kernel)},
            {"device", None, "As in `--device`", GET(it.trial.result.device)},
            {"config", None, "That was tried", GET(it.trial.result.config)},
            {"status", None,
             "`ok`, `compile_error`, `launch_error`, `fault`, `timeout`, `wrong_output`, `out_of_memory`, "
             "`timer_error` or `same_binary`",
             GET(it.trial.result.status)},
        }
            .with(timingColumns("time_us", "", "The median of its samples"), PART(it.trial.result.timing))
            .then({{"samples", None, "How many were taken", GET(it.trial.result.samplesUs.size())}})
            .with(resourceColumns(), PART(&it.trial.result.resources))
            .then({
                {"occupancy", Percent, occupancy, GET(it.trial.result.occupancy)},
                {"peak_bytes", Bytes, "Its arguments and scratch", GET(it.trial.result.peakBytes)},
                {"message", None, "The cause of a failure", GET(it.trial.result.message)},
            })
            .with(setupColumns(), PART(&it.trial.setup))
            .then({
                {"device_uuid", None, "Of the card", GET(it.trial.result.deviceUuid)},
                {"measured_at", None, "In UTC", GET(it.trial.result.measuredAt)},
                {"trial", None, "Its id", GET(it.trial.result.id)},
            })
            .with(searchColumns(), PART(&it.trial.setup))
            .with(tuningMemoryColumns(), PART(&it.trial.result))
            .then({{"disturbance", None, "That another program used its GPU, or heat throttled it",
                    GET(it.trial.result.disturbance)}});
    return columns;
}

PlanTable trialsTable() {
    return planTable("trials", "config that was tried", "Tune gives them.", trialColumns(),
                     [](const PlanReport& report, const Patterns& kernels, const auto& add) {
                         for (size_t i = 0; i < report.kernels.size(); ++i) {
                             if (const std::string& name = report.plan.kernels[i].name;
                                 matchesAny(kernels, name)) {
                                 std::ranges::for_each(report.kernels[i].trials,
                                                       [&](const auto& trial) { add({name, trial}); });
                             }
                         }
                     });
}

PlanTable executionsTable() {
    const Columns<Comparison> checked{
        {"checked_elements", None, "Against the fp64 reference", GET(it.elements - it.unbounded)},
        {"wrong_elements", None, "Outside their error bound", GET(it.wrong)},
        {"unchecked_elements", None, "With no finite bound", GET(it.unbounded)},
        {"largest_error", None, "Absolute", GET(it.largestError)},
    };
    const auto columns =
        Columns<Measured<Execution>>{{"device", None, "As in `--device`", GET(it.result.device)}}
            .with(timingColumns("time_us", "", "The sum over its launches"), PART(it.result.timing))
            .then({{"allocated_peak_bytes", Bytes, "It keeps all inputs and outputs throughout",
                    GET(it.result.peakBytes)}})
            .with(checked,
                  PART(it.result.comparisons.empty() ? std::nullopt
                                                     : std::optional(combine(it.result.comparisons))))
            .with(setupColumns(), PART(&it.setup))
            .then({{"measured_at", None, "In UTC", GET(it.result.measuredAt)}});
    return planTable("executions", "run of a whole plan", "Tune gives them.", columns,
                     [](const PlanReport& report, const Patterns&, const auto& add) {
                         std::ranges::for_each(report.executions, add);
                     });
}

const Columns<Change>& changeColumns() {
    static const auto columns =
        Columns<Change>{
            {"before_us", Us, "All its launches in a step, as a fresh compile has them",
             GET(it.before.medianUs)},
            {"after_us", Us, "The same with our config", GET(it.after.medianUs)},
        }
            .with(timingColumns("change_us", "change_", "After minus before, pair by pair"),
                  PART(&it.difference))
            .then({
                {"step_pairs", None, "How many were compared", GET(it.pairs)},
                {"verdict", None, "`faster`, `slower` or `too_close_to_call`", GET(it.verdict)},
            });
    return columns;
}

PlanTable verificationsTable() {
    const auto columns =
        Columns<VerifiedRow>{
            {"kernel_name", None, "As Inductor named it", GET(it.name)},
            {"status", None, "`took`, `other_config` or `not_launched`", GET(it.seen.status)},
            {"before_config", None, "A fresh compile's", GET(it.seen.before)},
            {"expected_config", None, "Our winner", GET(it.seen.expected)},
            {"launched_config", None, "What ran", GET(it.seen.launched)},
            {"benchmarks", None, "That PyTorch still ran", GET(it.seen.benchmarks)},
        }
            .with(changeColumns(), PART(it.seen.change))
            .then({
                {"device_model", None, "On which it was measured", GET(it.seen.deviceModel)},
                {"measured_at", None, "In UTC", GET(it.seen.measuredAt)},
            });
    return planTable("verifications", "kernel, as `verify` last saw it", "`fusebench verify` gives them.",
                     columns, [](const PlanReport& report, const Patterns& kernels, const auto& add) {
                         for (size_t i = 0; i < report.kernels.size(); ++i) {
                             const std::string& name = report.plan.kernels[i].name;
                             if (const auto& seen = report.kernels[i].verification;
                                 seen && matchesAny(kernels, name)) {
                                 add({name, *seen});
                             }
                         }
                     });
}

PlanTable regionsTable() {
    const Columns<RegionRecord> columns{
        {"region", None, "Its key, and the name of its own graph. That of a rewrite begins with its name.",
         GET(it.region)},
        {"nodes", None, "The FX nodes of one repeat", GET(it.nodes)},
        {"module", None, "That most of them come from", GET(it.module)},
        {"repeats", None, "In how many places of the graph its choice holds", GET(it.repeats)},
        {"inductor_us", Us, "All that Inductor runs for one repeat, with its kernels tuned",
         GET(it.inductorUs)},
        {"native_us", Us, "The same with native kernels, or with the rewrite", GET(it.nativeUs)},
        {"kept", None, "`inductor` or `native`", GET(it.kept)},
        {"reason", None, "In words", GET(it.reason)},
        {"search_complete", None, "0 if a later process goes on with it", GET(it.isFinal)},
        {"device_model", None, "On which it was measured", GET(it.deviceModel)},
    };
    return planTable("regions", "distinct region or rewrite of a graph that the backend compiled",
                     "torch.compile(backend=\"fusebench\") gives them.", columns,
                     [](const PlanReport& report, const Patterns&, const auto& add) {
                         std::ranges::for_each(report.regions, add);
                     });
}

} // namespace fusebench

#include "core/inductor/measurement_tables.h"

#include "core/formats/trace/secrets.h"
#include "core/support/text.h"

#include <cmath>

namespace fusebench {
namespace {

/// Profiles count nanoseconds. Further digits are left by our own arithmetic.
double rounded(double microseconds) {
    return std::round(microseconds * 1e4) / 1e4;
}

std::string describe(const StackFrame& frame) {
    return frame.file + ":" + std::to_string(frame.line) + " in " + frame.function;
}

std::string configOf(const ProfiledKernel& kernel) {
    std::string text = replaceAll(replaceAll(kernel.launch.kernelKwargs.value_or(""), " ", ""), ",", " ");
    text += kernel.launch.numWarps ? " num_warps=" + std::to_string(*kernel.launch.numWarps) : "";
    text += kernel.launch.numStages ? " num_stages=" + std::to_string(*kernel.launch.numStages) : "";
    return std::string(trim(text));
}

std::string describe(const std::vector<StackFrame>& stack) {
    std::vector<std::string> lines(stack.size());
    std::ranges::transform(stack, lines.begin(), [](const StackFrame& frame) { return describe(frame); });
    return join(lines, "\n");
}

/// An item of a file, with the whole that it is part of.
template <class Item, class Whole> struct Within {
    const Item& item;
    const Whole& whole;
    int position = 0;
};

struct RegionCall : Within<RegionLaunch, Profile> {
    const ProfiledRegion& region;
    int number = 0;
};

using enum Unit;

template <class Subject> Columns<Subject> placeColumns() {
    return {{"device_model", None, "The GPU, or `host` for the CPU's times",
             GET(it.whole.hostOnly ? "host" : it.whole.gpuName)},
            {"rank", None, "Of the process", GET(it.whole.rank)}};
}

using StepRow = Within<ProfiledStep, Profile>;
const auto stepColumns =
    Columns<StepRow>{
        {"step", None, "Its number; empty if the profile marks no steps", GET(it.item.number)},
        {"span_us", Us, "The sum of the parts that follow", GET(rounded(it.item.spanUs))},
        {"generated_us", Us, "In generated kernels", GET(rounded(it.item.generatedUs))},
        {"matmul_us", Us, "In matmuls, convolutions and templates", GET(rounded(it.item.matmulUs))},
        {"attention_us", Us, "In fused attention", GET(rounded(it.item.attentionUs))},
        {"communication_us", Us, "In collectives that nothing hides", GET(rounded(it.item.communicationUs))},
        {"eager_us", Us, "In other kernels", GET(rounded(it.item.eagerUs))},
        {"idle_us", Us, "With nothing running", GET(rounded(it.item.idleUs))},
    }
        .then(placeColumns<StepRow>());

using KernelRow = Within<ProfiledKernel, Profile>;
const auto kernelColumns =
    Columns<KernelRow>{
        {"kernel_name", None, "As the device knows it", GET(it.item.name)},
        {"op", None, "That launched it", GET(it.item.op)},
        {"category", None, "Its part of a step", GET(it.item.category)},
        {"calls", None, "In the whole profile", GET(it.item.count)},
        {"total_us", Us, "Over all calls", GET(rounded(it.item.totalUs))},
        {"median_us", Us, "Of one call", GET(rounded(it.item.medianUs))},
        {"min_us", Us, "The shortest call", GET(rounded(it.item.minimumUs))},
        {"max_us", Us, "The longest call", GET(rounded(it.item.maximumUs))},
        {"num_regs", None, "Registers for each thread", GET(it.item.launch.registers)},
        {"shared_bytes", Bytes, "For each block", GET(it.item.launch.sharedBytes)},
        {"grid", None, "In blocks", GET_IF(it.item.launch.grid, formatList(*it.item.launch.grid))},
        {"block", None, "In threads", GET_IF(it.item.launch.block, formatList(*it.item.launch.block))},
        {"config", None, "Of a Triton kernel", GET(configOf(it.item))},
        {"compile_id", None, "Of the graph that ran it", GET_IF(it.item.region, it.item.region->compileId)},
    }
        .then(placeColumns<KernelRow>())
        .then({
            {"low_us", Us, "The lower end of the median's 95% interval", GET(rounded(it.item.lowUs))},
            {"high_us", Us, "Its upper end", GET(rounded(it.item.highUs))},
        });

const auto regionColumns =
    Columns<RegionCall>{
        {"region", None, "Counts the profile's compiled graphs", GET(it.number)},
        {"compile_id", None, "Dynamo's", GET(it.region.name.compileId)},
        {"backward", None, "1 for a backward graph", GET(it.region.name.backward)},
        {"calls", None, "How often the graph ran", GET(it.region.calls)},
        {"position", None, "Within the graph", GET(it.position)},
        {"name", None, "Of the kernel or op", GET(it.item.name)},
        {"category", None, "Its part of a step", GET(it.item.category)},
        {"time_us", Us, "The median", GET(rounded(it.item.timeUs))},
    }
        .then(placeColumns<RegionCall>())
        .then({
            {"min_us", Us, "The shortest", GET(rounded(it.item.minimumUs))},
            {"max_us", Us, "The longest", GET(rounded(it.item.maximumUs))},
        });

const Columns<Within<double, StepTimes>> wallColumns{
    {"step", None, "Counts the timed steps", GET(it.position)},
    {"wall_us", Us, "By the clock", GET(rounded(it.item))},
    {"device_model", None, "The GPU, or `host`", GET(it.whole.deviceModel)},
    {"rank", None, "Of the process", GET(it.whole.rank)},
};

const Columns<Within<OptimizerMemory, StepTimes>> optimizerColumns{
    {"optimizer", None, "Its class", GET(it.item.name)},
    {"parameter_bytes", Bytes, "Of the parameters that it updates", GET(it.item.parameterBytes)},
    {"state_bytes", Bytes, "Of its own state, on their device", GET(it.item.stateBytes)},
    {"rank", None, "Of the process", GET(it.whole.rank)},
};

const Columns<Within<MemorySample, DeviceMemory>> timelineColumns{
    {"device", None, "The GPU's index", GET(it.whole.device)},
    {"event", None, "Its position in the allocator's history", GET(it.item.event)},
    {"time_us", Us, "When it happened", GET(it.item.timeUs)},
    {"allocated_bytes", Bytes, "Afterwards, as requested", GET(it.item.allocatedBytes)},
};

const Columns<Within<LiveBlock, DeviceMemory>> peakColumns{
    {"device", None, "The GPU's index", GET(it.whole.device)},
    {"peak_bytes", Bytes, "Of that GPU", GET(it.whole.peakBytes)},
    {"size_bytes", Bytes, "As requested", GET(it.item.bytes)},
    {"event", None, "That allocated it", GET(it.item.event)},
    {"user_frame", None, "In your code",
     GET_IF(!it.item.userFrames.empty(), describe(it.item.userFrames[0]))},
    {"wrapper_frame", None, "In Inductor's wrapper",
     GET_IF(it.item.wrapperFrame, describe(*it.item.wrapperFrame))},
    {"stack", None, "All frames", GET(describe(it.item.stack))},
};

std::string masked(const TraceEvent& event, const std::string& text) {
    return event.kind == TraceEvent::Kind::Recompile ? maskGuards(text) : maskVariables(text);
}

const Columns<Within<TraceEvent, TraceCompilation>> eventColumns{
    {"compile_id", None, "Dynamo's", GET(it.whole.compileId)},
    {"rank", None, "Of the process", GET(it.whole.rank)},
    {"kind", None, "A graph break or a recompilation", GET(it.item.kind)},
    {"reason", None, "Dynamo's, with your values masked", GET(masked(it.item, it.item.reason))},
    {"file", None, "Where it happened", GET(it.item.file)},
    {"line", None, "In that file", GET_IF(it.item.line > 0, it.item.line)},
    {"code", None, "On that line", GET(it.item.code)},
    {"detail", None, "The rest of what Dynamo says", GET(masked(it.item, it.item.detail))},
};

const Columns<Within<CompileTime, TraceCompilation>> compilationColumns{
    {"compile_id", None, "Dynamo's", GET(it.whole.compileId)},
    {"rank", None, "Of the process", GET(it.whole.rank)},
    {"stage", None, "`frame`, `backward` or `autotuning`", GET(it.item.stage)},
    {"time_us", Us, "By PyTorch's own clock", GET(it.item.timeUs)},
    {"function", None, "That was compiled", GET(it.item.function)},
    {"file", None, "Where it is defined", GET(it.item.file)},
    {"line", None, "In that file", GET_IF(it.item.line > 0, it.item.line)},
    {"failure", None, "The error that ended the compilation", GET(it.whole.failure)},
};

const Columns<NamedSettings::value_type> settingColumns{
    {"name", None, "A library, or a setting such as `inductor.max_autotune`", GET(it.first)},
    {"value", None, "Its version or value", GET(it.second)},
};

void addSettings(const NamedSettings& settings, NamedTables& tables) {
    Table& table = tables.try_emplace("torch_settings", settingColumns.heading()).first->second;
    for (const auto& setting : settings) {
        table.rows.push_back(settingColumns.rowOf(setting));
    }
}

template <class Item, class Whole>
void addRows(Table& table, const Columns<Within<Item, Whole>>& columns, const std::vector<Item>& items,
             const Whole& whole) {
    table.columns = columns.heading().columns;
    for (int position = 0; const Item& item : items) {
        table.rows.push_back(columns.rowOf({item, whole, position++}));
    }
}

} // namespace

std::vector<TableNote> measurementTables() {
    const char* profile = "Capture gives a profile, and so does torch.profiler's export_chrome_trace().";
    const char* snapshot = "Capture can give a snapshot, and so does torch.cuda.memory._dump_snapshot().";
    return {
        {"compilations", "stage of a compilation", "TORCH_TRACE=DIR gives them.",
         compilationColumns.heading()},
        {"dynamo_events", "graph break or recompilation",
         "TORCH_TRACE=DIR gives graph breaks and recompilations.", eventColumns.heading()},
        {"optimizers", "optimizer of the script", "Capture gives them.", optimizerColumns.heading()},
        {"profile_kernels", "device kernel and the op that launched it", profile, kernelColumns.heading()},
        {"profile_regions", "call within a compiled graph", profile, regionColumns.heading()},
        {"snapshot_peak", "block that is live at the peak", snapshot, peakColumns.heading()},
        {"snapshot_timeline", "allocation or free", snapshot, timelineColumns.heading()},
        {"steps", "profiled step", profile, stepColumns.heading()},
        {"torch_settings", "version or setting", "TORCH_TRACE=DIR gives them.", settingColumns.heading()},
        {"wall_steps", "step that was timed without a profiler", "Capture gives them.",
         wallColumns.heading()}};
}

NamedTables tablesOf(const Profile& profile) {
    NamedTables tables{{"profile_regions", regionColumns.heading()}};
    addRows(tables["steps"], stepColumns, profile.steps, profile);
    addRows(tables["profile_kernels"], kernelColumns, profile.kernels, profile);
    for (int number = 0; const ProfiledRegion& region : profile.regions) {
        for (int position = 0; const RegionLaunch& launch : region.launches) {
            tables["profile_regions"].rows.push_back(
                regionColumns.rowOf({{launch, profile, position++}, region, number}));
        }
        ++number;
    }
    return tables;
}

NamedTables tablesOf(const StepTimes& times) {
    NamedTables tables;
    addRows(tables["wall_steps"], wallColumns, times.wallUs, times);
    addRows(tables["optimizers"], optimizerColumns, times.optimizers, times);
    return tables;
}

NamedTables tablesOf(const MemorySnapshot& snapshot) {
    NamedTables tables;
    for (const DeviceMemory& device : snapshot.devices) {
        addRows(tables["snapshot_timeline"], timelineColumns, device.timeline, device);
        addRows(tables["snapshot_peak"], peakColumns, device.liveAtPeak, device);
    }
    return tables;
}

void addEvents(const TraceCompilation& compilation, NamedTables& tables) {
    addRows(tables["dynamo_events"], eventColumns, compilation.events, compilation);
    addRows(tables["compilations"], compilationColumns, compilation.times, compilation);
    addSettings(compilation.settings, tables);
}

NamedTables tablesOf(const NamedSettings& settings) {
    NamedTables tables;
    addSettings(settings, tables);
    return tables;
}

} // namespace fusebench

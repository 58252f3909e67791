#include "core/inductor/measurement_tables.h"

#include "core/formats/trace/secrets.h"
#include "core/support/cells.h"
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

} // namespace

NamedTables emptyMeasurementTables() {
    return {{"steps", tableWith("step span_us generated_us matmul_us attention_us communication_us eager_us "
                                "idle_us device_model rank")},
            {"profile_kernels",
             tableWith("kernel_name op category calls total_us median_us min_us max_us num_regs shared_bytes "
                       "grid block config compile_id device_model rank low_us high_us")},
            {"profile_regions", tableWith("region compile_id backward calls position name category time_us "
                                          "device_model rank min_us max_us")},
            {"wall_steps", tableWith("step wall_us device_model rank")},
            {"snapshot_timeline", tableWith("device event time_us allocated_bytes")},
            {"snapshot_peak", tableWith("device peak_bytes size_bytes event user_frame wrapper_frame stack")},
            {"dynamo_events", tableWith("compile_id rank kind reason file line code detail")}};
}

NamedTables tablesOf(const Profile& profile) {
    NamedTables tables = emptyMeasurementTables();
    const Row where =
        row(profile.hostOnly ? std::optional<std::string>("host") : profile.gpuName, profile.rank);
    for (const ProfiledStep& s : profile.steps) {
        tables["steps"].rows.push_back(
            row(s.number, rounded(s.spanUs), rounded(s.generatedUs), rounded(s.matmulUs),
                rounded(s.attentionUs), rounded(s.communicationUs), rounded(s.eagerUs), rounded(s.idleUs)) +
            where);
    }
    for (const ProfiledKernel& k : profile.kernels) {
        tables["profile_kernels"].rows.push_back(
            row(k.name, k.op, k.category, k.count, rounded(k.totalUs), rounded(k.medianUs),
                rounded(k.minimumUs), rounded(k.maximumUs), k.launch.registers, k.launch.sharedBytes,
                k.launch.grid ? formatList(*k.launch.grid) : "",
                k.launch.block ? formatList(*k.launch.block) : "", configOf(k),
                k.region ? k.region->compileId : "") +
            where + row(rounded(k.lowUs), rounded(k.highUs)));
    }
    for (int number = 0; const ProfiledRegion& region : profile.regions) {
        for (int position = 0; const RegionLaunch& launch : region.launches) {
            tables["profile_regions"].rows.push_back(
                row(number, region.name.compileId, region.name.backward, region.calls, position++,
                    launch.name, launch.category, rounded(launch.timeUs)) +
                where + row(rounded(launch.minimumUs), rounded(launch.maximumUs)));
        }
        ++number;
    }
    return tables;
}

NamedTables tablesOf(const StepTimes& times) {
    NamedTables tables = emptyMeasurementTables();
    for (int step = 0; const double wallUs : times.wallUs) {
        tables["wall_steps"].rows.push_back(row(step++, rounded(wallUs), times.deviceModel, times.rank));
    }
    return tables;
}

NamedTables tablesOf(const MemorySnapshot& snapshot) {
    NamedTables tables = emptyMeasurementTables();
    for (const DeviceMemory& device : snapshot.devices) {
        for (const MemorySample& sample : device.timeline) {
            tables["snapshot_timeline"].rows.push_back(
                row(device.device, sample.event, sample.timeUs, sample.allocatedBytes));
        }
        for (const LiveBlock& block : device.liveAtPeak) {
            std::vector<std::string> stack(block.stack.size());
            std::transform(block.stack.begin(), block.stack.end(), stack.begin(), describe);
            tables["snapshot_peak"].rows.push_back(
                row(device.device, device.peakBytes, block.bytes, block.event,
                    block.userFrames.empty() ? "" : describe(block.userFrames[0]),
                    block.wrapperFrame ? describe(*block.wrapperFrame) : "", join(stack, "\n")));
        }
    }
    return tables;
}

void addEvents(const TraceCompilation& compilation, NamedTables& tables) {
    for (const TraceEvent& event : compilation.events) {
        const auto mask = event.kind == TraceEvent::Kind::Recompile ? maskGuards : maskVariables;
        Table& table =
            tables.try_emplace("dynamo_events", emptyMeasurementTables().at("dynamo_events")).first->second;
        table.rows.push_back(row(compilation.compileId, compilation.rank, event.kind, mask(event.reason),
                                 event.file, event.line > 0 ? std::optional(event.line) : std::nullopt,
                                 event.code, mask(event.detail)));
    }
}

} // namespace fusebench

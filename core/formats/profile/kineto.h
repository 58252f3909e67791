// The traces of PyTorch's profiler (Kineto's Chrome JSON), reduced to what was measured for each
// kernel, step and compiled region.
#pragma once

#include "core/formats/files/input_file.h"
#include "core/formats/profile/timeline.h"
#include "core/support/job.h"

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

/// Which compiled graph was running. A trace may name either part, both or neither.
struct RegionName {
    std::string key;       ///< The FX graph cache key, from "## Call CompiledFxGraph <key> ##".
    std::string compileId; ///< "0/0". A backward graph has its forward's, where the trace links them.
    bool backward = false;

    auto operator<=>(const RegionName&) const = default;
};

/// What a trace says about how a kernel was launched.
struct LaunchDetails {
    std::optional<std::int64_t> registers;
    std::optional<std::int64_t> sharedBytes;
    std::optional<std::array<std::int64_t, 3>> grid;
    std::optional<std::array<std::int64_t, 3>> block;
    std::optional<std::int64_t> numWarps;
    std::optional<std::int64_t> numStages;
    std::optional<std::string> kernelKwargs; ///< "XBLOCK=1,R0_BLOCK=2048"
    std::optional<std::string> kernelHash;
    std::optional<std::string> kernelFile;
};

/// Every run of one kernel that one op launched in one region.
struct ProfiledKernel {
    std::string name;
    /// "aten::mm", or a generated kernel's name in its wrapper. In a region it is the call that the
    /// wrapper made, elsewhere the outermost operator. Empty if the trace does not tell.
    std::string op;
    std::optional<RegionName> region;
    WorkCategory category = WorkCategory::Eager;
    std::int64_t count = 0;
    double totalUs = 0;
    double medianUs = 0;
    double lowUs = 0; ///< The median's 95% interval.
    double highUs = 0;
    double minimumUs = 0;
    double maximumUs = 0;

    /// Each field is known only if the trace has it and it was the same in every run.
    LaunchDetails launch;
};

/// A step's time on the wall clock. The six parts add up to the span: each instant goes to the first
/// WorkCategory that is running then on any stream or device, or to idle. So communication is only
/// the part that nothing else hides.
///
/// Work belongs to the step that launched it. The span runs from the annotation's start, or from the
/// end of the previous step if its work was still running, to the later of the annotation's end and
/// the end of the step's work. So spans never overlap, though the host runs ahead of the device. The
/// exception is work that another stream starts while an earlier step still runs: until that step ends,
/// it counts there.
struct ProfiledStep {
    /// The N of "ProfilerStep#N". Nothing if the trace marks no steps: then this is the whole profile,
    /// from the first op to the end of the last work, and it may hold any number of iterations.
    /// Its idle time then includes the profiler's own start, which takes milliseconds.
    std::optional<std::int64_t> number;
    double spanUs = 0;
    double generatedUs = 0;
    double matmulUs = 0;
    double attentionUs = 0;
    double communicationUs = 0;
    double eagerUs = 0;
    double idleUs = 0;
};

/// One call that a wrapper made. Calls that gave the device no work, such as views, are left out.
struct RegionLaunch {
    std::string name; ///< A generated kernel's name, or an op such as "aten::mm".
    WorkCategory category = WorkCategory::Eager;
    double timeUs = 0; ///< The sum of the call's kernels, copies and fills; the median over the calls.
    double minimumUs = 0;
    double maximumUs = 0;
};

/// The calls of one compiled graph that made the same launches in the same order. Under CUDA graphs
/// the trace has no ops, so there is one launch for each device kernel, under that kernel's name.
struct ProfiledRegion {
    RegionName name;
    std::int64_t calls = 0;
    std::vector<RegionLaunch> launches;
};

struct Profile {
    std::optional<std::string> gpuName;
    std::optional<std::int64_t> rank;
    /// The trace has no device work, so the "kernels" are the host's outermost ops and the times are
    /// the host's. Generated C++ kernels have rows and launches only if Inductor's
    /// cpp.enable_kernel_profile was on. Without it, a step counts as generated all the time that a
    /// wrapper spends outside ops, the wrapper's own Python included.
    bool hostOnly = false;
    std::vector<ProfiledKernel> kernels; ///< The largest total first.
    std::vector<ProfiledStep> steps;     ///< In order of time.
    std::vector<ProfiledRegion> regions; ///< In order of their first call.
    std::optional<Timeline> timeline;
};

/// Whether a file that starts so is a profiler trace. Give it 64 KiB if the file has them: the list
/// of GPUs comes before the events.
bool isKinetoTrace(std::string_view head);

/// Streams the trace. A cut trace keeps its complete events, with a warning, but no step or call whose
/// kernels may be missing. Throws InputError if there is no complete event, and Stopped.
Profile readProfile(InputFile& file, const Job& job);

} // namespace fusebench

// What a front and a worker say to each other. Requests carry content, never paths, so a
// replacement worker, or one on another host, needs no history.
#pragma once

#include "core/plan/candidate.h"
#include "core/plan/counters.h"
#include "core/plan/trial.h"

#include <map>
#include <variant>

namespace fusebench {

/// Raise it with every change to this file's structs.
constexpr int protocolVersion = 8;

/// What NVML says of a GPU just now, as far as it does.
struct GpuState {
    std::optional<int64_t> usedBytes;
    std::optional<double> load; ///< The share of the last moment in which a kernel ran.
    std::vector<std::string> processes;
    std::string throttling; ///< Why its clocks are held down.
};

struct DeviceInfo {
    std::string name; ///< "cpu" or "cuda:0", after its host if that is another; see namesCpu().
    std::string uuid; ///< "cpu" or "cpu@HOST", or as CUDA_VISIBLE_DEVICES takes it.
    std::string model;
    Target target;
    std::string toolchain;
    int64_t memoryBytes = 0;
    GpuState state;
};

inline bool namesCpu(std::string_view deviceName) {
    return deviceName == "cpu" || deviceName.ends_with("/cpu");
}

struct ListRequest {
    bool withGpus = true; ///< Without, the CUDA driver is not loaded.
};

struct ListReply {
    std::vector<DeviceInfo> devices;
    std::string whyNoGpu;
    std::string whyNoCpu;
    bool hasUnusableGpu = false; ///< One is there, and not hidden on purpose, but whyNoGpu stands in the way.
};

struct BuildRequest {
    Target target;
    std::string source;
};

struct BuildReply {
    enum class Status : std::uint8_t {
        Built,
        Rejected,
        CutShort, ///< The host ran out of memory or disk, which says nothing about the source.
        UnknownTarget,
        NoCompiler,
    };

    Status status = Status::Built;
    std::string binary;
    std::string log;
    std::string compiler;
    std::map<std::string, Resources> resources; ///< By entry.
    std::string ptx;
};

constexpr auto enumNames(BuildReply::Status) {
    return std::array{"built", "rejected", "cut_short", "unknown_target", "no_compiler"};
}

enum class Probe : std::uint8_t { None, Counters, Stalls };

constexpr auto enumNames(Probe) {
    return std::array{"none", "counters", "stalls"};
}

struct Sampling {
    CachePolicy cache = CachePolicy::Cold;
    int fewest = 0; ///< 0 runs each candidate once, untimed.
    int most = 0;
    double seconds = 0; ///< Beyond `fewest`, sample only for this long.
    /// Stop after `fewest` if even the fastest sample is slower than this.
    std::optional<double> giveUpAboveUs;
    /// Takes the place of checking and timing. It leaves the worker unfit for those.
    Probe probe = Probe::None;
};

/// Runs each candidate once and checks it, then samples those that passed, interleaved. The worker
/// keeps the last workload's data, so a request with no candidates prepares for those that follow.
struct MeasureRequest {
    std::string deviceUuid;
    Workload workload;
    std::vector<Routine> candidates;
    Sampling sampling;
    bool returnMemory = false;
};

struct CandidateReport {
    std::vector<Comparison> comparisons; ///< For each written argument, if there is a reference.
    bool indexOutOfRange = false;
    std::vector<double> samplesUs;
    std::optional<double> occupancy; ///< Of the first launch.
    int64_t peakBytes = 0;
    std::optional<int64_t> tuningPeakBytes; ///< See Trial.
    int64_t hostBytes = 0;
    std::vector<std::string> memory; ///< Each argument after the checked run, if asked for.
    Counters counters;               ///< Of its longest launch.
    std::vector<StallSamples> stalls;
};

struct MeasureReply {
    TrialStatus status =
        TrialStatus::Ok; ///< Of the request as a whole. A wrong output shows in the comparisons.
    std::string message;
    std::string timer;
    std::vector<CandidateReport> reports;
    bool isIntact = true;    ///< False if the worker may be damaged, and must be replaced.
    std::string disturbance; ///< See GpuState.
};

using WorkerRequest = std::variant<ListRequest, BuildRequest, MeasureRequest>;
using WorkerReply = std::variant<ListReply, BuildReply, MeasureReply>;

/// As CBOR. Decoding throws WorkError for bytes that are no such message.
std::string encode(const WorkerRequest& request);
std::string encode(const WorkerReply& reply);
WorkerRequest decodeRequest(std::string_view bytes);
WorkerReply decodeReply(std::string_view bytes);

} // namespace fusebench

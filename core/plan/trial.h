// What was measured: one config of one kernel on one device, and the outcome of a search.
#pragma once

#include "core/plan/config.h"
#include "core/support/enum_names.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

namespace fusebench {

enum class CachePolicy : std::uint8_t { Cold, Warm };

constexpr auto enumNames(CachePolicy) {
    return std::array{"cold", "warm"};
}

/// The conditions of a measurement. Times are compared or reused only within one setup.
struct Setup {
    std::string deviceModel; ///< "NVIDIA H200"
    std::string toolchain;   ///< The compiler's and the driver's versions.
    std::string generator;   ///< The version of the code generator: ours, or PyTorch.
    std::string timer;       ///< "cupti", "events" or "clock".
    CachePolicy cache = CachePolicy::Cold;
    bool isBitwise = false; ///< Only outputs with the same bits as the start's count as right.
    std::string sizes;      ///< Of a Triton kernel's launch: "xnumel=1536 ks0=384".

    std::string describe() const {
        return deviceModel + ", " + timer + " timer, " + nameOf(cache) + " cache" +
               (isBitwise ? ", bitwise" : "");
    }
    auto operator<=>(const Setup&) const = default;
};

/// What the compiler reports. With several launches, each figure is that of the first: the one
/// that moves the data. A figure that a target does not have is empty.
struct Resources {
    std::optional<std::int64_t> registers;
    std::optional<std::int64_t> spillStoreBytes;
    std::optional<std::int64_t> spillLoadBytes;
    std::optional<std::int64_t> stackBytes; ///< Local memory that is no spill, such as sine's table.
    std::optional<std::int64_t> sharedBytes;

    /// Inductor too takes up to 16 registers for harmless: any sine spills a few, on a path that rarely runs.
    bool spillsMuch() const { return spillStoreBytes.value_or(0) > 64; }
};

/// A median with its 95% confidence interval.
struct Timing {
    double medianUs = 0;
    double lowUs = 0;
    double highUs = 0;

    bool operator==(const Timing&) const = default;
};

enum class TrialStatus : std::uint8_t {
    Ok,
    CompileError,
    LaunchError,
    Fault,
    Timeout,
    WrongOutput,
    OutOfMemory,
    TimerError,
    SameBinary, ///< As that of an earlier config, so it was not measured.
};

constexpr auto enumNames(TrialStatus) {
    return std::array{"ok",           "compile_error", "launch_error", "fault",      "timeout",
                      "wrong_output", "out_of_memory", "timer_error",  "same_binary"};
}

struct Trial {
    std::int64_t id = 0; ///< In the database; 0 until it is stored.
    Config config;
    std::string device; ///< "cpu" or "cuda:0"
    std::string deviceUuid;
    TrialStatus status = TrialStatus::Ok;
    std::string message; ///< The cause of a failure.
    std::optional<Timing> timing;
    std::vector<double> samplesUs;
    Resources resources;
    std::optional<double> occupancy;       ///< The share of a multiprocessor's threads that can be resident.
    std::optional<std::int64_t> peakBytes; ///< The steady peak: arguments and scratch, as allocated.
    /// With the copies and buffers that measuring needs, by the device's own count of its free memory.
    /// Unknown if something else changed that count meanwhile.
    std::optional<std::int64_t> tuningPeakBytes;
    std::optional<std::int64_t> hostBytes; ///< Copies that were kept in pinned host memory instead.
    std::string measuredAt;
    std::string disturbance; ///< That its GPU was shared or throttled, so that its time may be too high.
};

/// A config that was timed again at the end of a search, interleaved with the others.
struct Finalist {
    Config config;
    Timing timing;

    bool operator==(const Finalist&) const = default;
};

struct Outcome {
    enum class Verdict : std::uint8_t {
        Improved,  ///< A config beat the start beyond the noise, or the start failed.
        TooClose,  ///< Another config's median was lower, but within the noise. The start stays.
        StartKept, ///< Nothing was faster than the start.
        Failed,    ///< No config worked.
        NotTunable,
        BaselineOnly, ///< Only the compiler's own configs were asked for.
        LostInModel,  ///< The winner was slower inside the user's model, and was dropped.
    };

    Verdict verdict = Verdict::Failed;
    Config start;
    std::optional<Config> best;
    std::vector<Finalist> finalists;
    bool complete = true; ///< False if the search was stopped or ran out of budget.
    std::string device;
    std::string measuredAt;
    std::string note;            ///< Why it is not tunable, or failed, or kept its start.
    std::string otherLaunches;   ///< The launches with other sizes over which the best was judged.
    std::string arch;            ///< What its configs were built for.
    bool hasZeroIndices = false; ///< It may have done far less work than it does in the model.
    bool isDisturbed = false;    ///< At the final timing, twice.

    bool operator==(const Outcome&) const = default;

    void addNote(const std::string& text) { note += note.empty() || text.empty() ? text : "; " + text; }

    bool wasSearched() const {
        return best && verdict != Verdict::NotTunable && verdict != Verdict::BaselineOnly;
    }

    std::optional<Timing> timingOf(const std::optional<Config>& config) const {
        for (const Finalist& finalist : finalists) {
            if (finalist.config == config) {
                return finalist.timing;
            }
        }
        return std::nullopt;
    }
};

constexpr auto enumNames(Outcome::Verdict) {
    return std::array{"improved",    "too_close_to_call", "start_kept",   "failed",
                      "not_tunable", "baseline_only",     "lost_in_model"};
}

/// How an output compares with the reference.
struct Comparison {
    std::string name;
    std::int64_t elements = 0;
    std::int64_t wrong = 0;     ///< Outside their error bound.
    std::int64_t unbounded = 0; ///< With no finite bound, so not really checked.
    std::int64_t firstWrong = -1;
    double largestError = 0; ///< Absolute, over the finite elements.
};

inline bool anyWrong(const std::vector<Comparison>& comparisons) {
    return std::any_of(comparisons.begin(), comparisons.end(),
                       [](const Comparison& each) { return each.wrong > 0; });
}

/// The totals over several outputs.
inline Comparison combine(const std::vector<Comparison>& comparisons) {
    Comparison total;
    for (const Comparison& each : comparisons) {
        total.elements += each.elements;
        total.wrong += each.wrong;
        total.unbounded += each.unbounded;
        total.largestError = std::max(total.largestError, each.largestError);
    }
    return total;
}

/// One run of a whole plan.
struct Execution {
    std::string device;
    std::string configs;                 ///< Each kernel's config, a line each.
    std::vector<Comparison> comparisons; ///< Empty when it ran on the user's inputs.
    std::optional<Timing> timing;        ///< The sum over its launches.
    std::int64_t peakBytes = 0;          ///< The most that the worker had allocated for it.
    std::string measuredAt;
};

/// One thing's time inside the user's model: with PyTorch's configs, and with ours. Steps are paired.
struct Change {
    Timing before;
    Timing after;
    Timing difference; ///< After minus before, pair by pair.
    int pairs = 0;

    enum class Verdict : std::uint8_t { Faster, Slower, TooClose };
    Verdict verdict = Verdict::TooClose;
};

constexpr auto enumNames(Change::Verdict) {
    return std::array{"faster", "slower", "too_close_to_call"};
}

/// What a new process did with one kernel.
struct Verification {
    enum class Status : std::uint8_t { Took, OtherConfig, NotLaunched, GraphNotRun };

    Status status = Status::NotLaunched;
    Config before; ///< What a fresh compile chooses.
    Config expected;
    std::optional<Config> launched;
    int benchmarks = 0;           ///< How often PyTorch still timed a config of it.
    std::optional<Change> change; ///< Of all its launches in a step.
    std::string deviceModel;
    std::string measuredAt;
};

constexpr auto enumNames(Verification::Status) {
    return std::array{"took", "other_config", "not_launched", "graph_not_run"};
}

/// How fast one card copies memory, counting reads and writes.
struct CopyRate {
    std::string deviceModel;
    std::string deviceUuid;
    double bytesPerUs = 0;
    std::int64_t copiedBytes = 0;
    std::string measuredAt;

    double timeUs(std::int64_t bytes) const { return static_cast<double>(bytes) / bytesPerUs; }
};

/// What was measured before, under the same setup.
struct KnownResults {
    std::vector<Trial> trials; ///< Oldest first.
    std::optional<Outcome> outcome;
};

} // namespace fusebench

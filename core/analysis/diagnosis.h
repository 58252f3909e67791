// Why one call takes the time that it does, from its hardware counters or from what is known without them.
#pragma once

#include "core/analysis/summary.h"

namespace fusebench {

struct Diagnosis {
    enum class Cause : std::uint8_t {
        NoTime,
        TooLittleWork,
        ServedByCache,
        AtItsFloor,
        Spills,
        TooFewBlocks,
        Atomics,
        StridedAccess,
        LowOccupancy,
        NoTensorCores,
        UnalignedSizes,
        BankConflicts,
        Instructions,
        ExtraTraffic,
        Latency,
        Finding, ///< One of the summary's is about it.
        Unknown,
    };

    Whereabouts where;
    std::optional<double> timeUs; ///< Of one call.
    std::optional<double> floorUs;
    std::string floorIs; ///< "its bytes at the measured copy rate"
    Cause cause = Cause::Unknown;
    std::string why;
    std::string alternative;
    std::optional<int> finding;              ///< The first of the summary's that is about it.
    const CounterReading* reading = nullptr; ///< In the summary's reports.

    /// "133.1 µs against a floor of 47.0 µs (35%): its bytes at the measured copy rate."
    std::string describeTime() const;
};

constexpr auto enumNames(Diagnosis::Cause) {
    return std::array{"no_time",       "too_little_work", "served_by_cache", "at_its_floor",
                      "spills",        "too_few_blocks",  "atomics",         "strided_access",
                      "low_occupancy", "no_tensor_cores", "unaligned_sizes", "bank_conflicts",
                      "instructions",  "extra_traffic",   "latency",         "finding",
                      "unknown"};
}

/// See CounterReading::subject.
std::string subjectOf(const DescribedPlan& plan, int call);

Diagnosis diagnose(const Summary& summary, int plan, int call);

/// For each kernel, and each shape of a library call, whose name matches. The costliest first.
std::vector<Diagnosis> diagnose(const Summary& summary, const std::string& pattern);

} // namespace fusebench

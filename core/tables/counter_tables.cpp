#include "core/tables/plan_table.h"

namespace fusebench {
namespace {

using enum Unit;

constexpr const char* howToGet = "`explain KERNEL --device cuda:0` reads them.";

struct Counter {
    const CounterReading& reading;
    std::string name;
    double value = 0;
    const CounterKind* kind = nullptr; ///< Null for a share of the stalls.
};

struct Stall {
    const CounterReading& reading;
    const char* listing = nullptr;
    const StalledLine& line;
};

template <class Subject> Columns<Subject> ofReading() {
    return {{"kernel_name", None, "Or a library call's name and shape", GET(it.reading.kernelName)},
            {"config", None, "That was run", GET(it.reading.config.toString())}};
}

std::vector<const CounterReading*> readingsAmong(const PlanReport& report, const Patterns& kernels) {
    std::vector<const CounterReading*> readings;
    for (const CounterReading& reading : report.readings) {
        if (matchesAny(kernels, reading.kernelName)) {
            readings.push_back(&reading);
        }
    }
    return readings;
}

} // namespace

PlanTable countersTable() {
    const auto columns = ofReading<Counter>().then({
        {"metric", None, "See [Explaining](explain.md#counters)", GET(it.name)},
        {"value", None, "Of its longest launch", GET(it.value)},
        {"unit", None, "`%`, `B` or `ns`. Empty for a count.",
         GET(std::string(it.kind != nullptr ? it.kind->unit : "%"))},
        {"nsight_metric", None, "Its name in Nsight Compute",
         GET_IF(it.kind != nullptr, std::string(it.kind->metric))},
        {"cache", None, "`cold` or `warm`", GET(it.reading.cache)},
        {"device_model", None, "On which it was read", GET(it.reading.deviceModel)},
    });
    return planTable("counters", "hardware counter of a kernel", howToGet, columns,
                     [](const PlanReport& report, const Patterns& kernels, const auto& add) {
                         const auto& kinds = counterKinds();
                         for (const CounterReading* reading : readingsAmong(report, kernels)) {
                             for (const auto& [name, value] : reading->counters) {
                                 const auto kind = std::ranges::find(kinds, name, &CounterKind::name);
                                 add({*reading, name, value, kind == kinds.end() ? nullptr : &*kind});
                             }
                         }
                     });
}

PlanTable stallsTable() {
    const auto columns = ofReading<Stall>().then({
        {"listing", None, "`source` or `sass`", GET(std::string(it.listing))},
        {"line", None, "In that listing", GET(it.line.line)},
        {"text", None, "Of the line", GET(it.line.text)},
        {"share", Share, "Of the kernel's samples", GET(it.line.share)},
        {"reason", None, "The commonest there. With `selected`, the warp was issuing.", GET(it.line.reason)},
    });
    return planTable("stalls", "line of a kernel at which warps were sampled", howToGet, columns,
                     [](const PlanReport& report, const Patterns& kernels, const auto& add) {
                         for (const CounterReading* reading : readingsAmong(report, kernels)) {
                             std::ranges::for_each(reading->sourceStalls, [&](const StalledLine& line) {
                                 add({*reading, "source", line});
                             });
                             std::ranges::for_each(reading->sassStalls, [&](const StalledLine& line) {
                                 add({*reading, "sass", line});
                             });
                         }
                     });
}

} // namespace fusebench

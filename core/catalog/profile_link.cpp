#include "core/catalog/profile_link.h"

#include "core/plan/timing.h"
#include "core/plan/traffic.h"
#include "core/support/cells.h"

namespace fusebench {
namespace {

using Names = std::vector<std::string>;

bool isGenerated(const std::string& name) {
    return name.starts_with("triton_") || name.starts_with("cpp_");
}

Names generatedAmong(Names names) {
    std::erase_if(names, [](const std::string& name) { return !isGenerated(name); });
    return names;
}

/// Whether the row is from this graph's rank and compilation, as far as both say.
bool mayBeOf(const Table& table, size_t row, const GraphRecord& graph) {
    const auto rank = valueIn<int64_t>(table.at(row, "rank"));
    const auto id = valueIn<std::string>(table.at(row, "compile_id"));
    return (!rank || !graph.rank || rank == graph.rank) && (!id || !graph.compileId || id == graph.compileId);
}

bool isSurelyOf(const Table& table, size_t row, const GraphRecord& graph) {
    return graph.compileId && valueIn<std::string>(table.at(row, "compile_id")) == graph.compileId &&
           (!graph.rank || valueIn<int64_t>(table.at(row, "rank")) == graph.rank);
}

/// The median of two samples is their mean, which says nothing if one of them was disturbed.
std::optional<double> steadyTime(const Table& table, size_t row, const char* column) {
    constexpr double widestSpread = 1.25;
    constexpr double jitterUs = 1;
    const auto least = valueIn<double>(table.at(row, "min_us"));
    const auto most = valueIn<double>(table.at(row, "max_us"));
    const bool disagree =
        valueIn<int64_t>(table.at(row, "calls")) == 2 && least && most > *least * widestSpread + jitterUs;
    return disagree ? std::nullopt : valueIn<double>(table.at(row, column));
}

/// Between two generated kernels, library calls pair up only if the same ops come in the same order.
void takeRegion(const Table& regions, size_t first, const Names& launches, PlanReport& report) {
    const auto& calls = report.plan.calls;
    for (size_t call = 0, launch = 0; call < calls.size() && launch < launches.size(); ++call) {
        const bool isKernel = isGenerated(calls[call].name);
        while (isKernel && !isGenerated(launches[launch])) {
            ++launch;
        }
        const std::string op = libraryOp(calls[call]) == "bias_addmm" ? "addmm" : libraryOp(calls[call]);
        if (isKernel || launches[launch].ends_with("::" + op)) {
            report.callTimesUs[call] = steadyTime(regions, first + launch++, "time_us");
            report.unsteadyCalls += report.callTimesUs[call] ? 0 : 1;
            // A mix-order reduction's sum may end with a cast, in the same statement.
            if (report.callTimesUs[call] && op == "sum" && launch < launches.size() &&
                launches[launch] == "aten::to") {
                report.callTimesUs[call] =
                    report.callTimesUs[call].value_or(0) +
                    valueIn<double>(regions.at(first + launch++, "time_us")).value_or(0);
            }
            report.profiledOn = toString(regions.at(first, "device_model"));
            report.profiledCalls = valueIn<int64_t>(regions.at(first, "calls")).value_or(1);
        }
    }
}

void linkRegions(const Table& regions, const std::vector<Names>& others, PlanReport& report) {
    Names own;
    for (const Call& call : report.plan.calls) {
        own.push_back(call.name);
    }
    own = generatedAmong(own);
    const bool hasTwin = std::any_of(others.begin(), others.end(),
                                     [&](const Names& other) { return generatedAmong(other) == own; });
    for (size_t first = 0; first < regions.rows.size();) {
        Names launches;
        do {
            launches.push_back(toString(regions.at(first + launches.size(), "name")));
        } while (first + launches.size() < regions.rows.size() &&
                 valueIn<int64_t>(regions.at(first + launches.size(), "position")) != 0);
        const bool phaseFits =
            (valueIn<int64_t>(regions.at(first, "backward")) == 1) == (report.graph.phase == Phase::Backward);
        const bool isSure = isSurelyOf(regions, first, report.graph) && phaseFits;
        if (generatedAmong(launches) == own && mayBeOf(regions, first, report.graph) &&
            (isSure || (!hasTwin && !own.empty()))) {
            report.callTimesUs.assign(report.plan.calls.size(), std::nullopt);
            report.unsteadyCalls = 0;
            takeRegion(regions, first, launches, report);
        }
        first += launches.size();
    }
}

std::optional<Timing> timingIn(const Table& kernels, size_t row) {
    const auto figure = [&](const char* column) {
        return valueIn<double>(kernels.at(row, column)).value_or(0);
    };
    return valueIn<int64_t>(kernels.at(row, "calls")) >= fewestSamples
               ? std::optional(Timing{figure("median_us"), figure("low_us"), figure("high_us")})
               : std::nullopt;
}

void linkKernels(const Table& kernels, const std::vector<Names>& others, PlanReport& report) {
    for (size_t kernel = 0; kernel < report.kernels.size(); ++kernel) {
        const std::string& name = report.plan.kernels[kernel].name;
        const bool isShared = std::any_of(others.begin(), others.end(),
                                          [&](const Names& other) { return contains(other, name); });
        for (size_t row = 0; row < kernels.rows.size(); ++row) {
            const bool isNamed =
                toString(kernels.at(row, "kernel_name")) == name || toString(kernels.at(row, "op")) == name;
            if (isNamed && mayBeOf(kernels, row, report.graph) &&
                (!isShared || isSurelyOf(kernels, row, report.graph))) {
                report.kernels[kernel].profiled = {
                    steadyTime(kernels, row, "median_us"),
                    toString(kernels.at(row, "device_model")),
                    toString(kernels.at(row, "config")),
                    {.registers = valueIn<int64_t>(kernels.at(row, "num_regs")),
                     .sharedBytes = valueIn<int64_t>(kernels.at(row, "shared_bytes"))},
                    timingIn(kernels, row)};
            }
        }
    }
}

} // namespace

void linkProfile(const Database& database, PlanReport& report) {
    std::optional<std::vector<Names>> others;
    // Of several profiles, the latest counts.
    for (const ImportedTable& imported : *report.imported) {
        if (imported.name.starts_with("profile_")) {
            others = others ? others : callsOfOtherPlans(database, report.graph.modelId, report.record.id);
            (imported.name == "profile_regions" ? linkRegions : linkKernels)(imported.table, *others, report);
        }
    }
}

} // namespace fusebench

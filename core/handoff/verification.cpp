#include "core/handoff/verification.h"

#include "core/handoff/winners.h"
#include "core/support/containers.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "core/tuning/statistics.h"
#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

/// One for each process that launched a kernel, rank 0 first.
std::vector<Json> readReports(const Path& folder) {
    std::set<Path> files{std::filesystem::directory_iterator(folder), {}};
    std::vector<Json> reports;
    for (const Path& file : files) {
        if (file.filename().string().starts_with("report-")) {
            reports.push_back(Json::parse(readFile(file)));
        }
    }
    return reports;
}

/// Over neighbouring steps of opposite sides, where both have the figure.
std::optional<Change> changeOf(const Json& steps,
                               const std::function<std::optional<double>(const Json&)>& figure) {
    std::array<std::vector<double>, 2> sides;
    for (size_t i = 0; i + 1 < steps.size(); ++i) {
        const auto first = figure(steps[i]);
        const auto second = figure(steps[i + 1]);
        const bool isBefore = steps[i].at("isBefore");
        if (first && second && isBefore != steps[i + 1].at("isBefore")) {
            sides[0].push_back(isBefore ? *first : *second);
            sides[1].push_back(isBefore ? *second : *first);
            ++i;
        }
    }
    return sides[0].empty() ? std::nullopt : std::optional(compareInPairs(sides[0], sides[1]));
}

/// The time of a step's launches of one winner, or of all.
std::optional<double> launchesIn(const Json& step, std::optional<size_t> winner) {
    std::optional<double> total;
    for (const Json& launch : step.value("launches", Json::array())) {
        if (!winner || launch.at(0) == *winner) {
            total = total.value_or(0) + launch.at(1).get<double>();
        }
    }
    return total;
}

/// With the fields in the order of `like`.
Config configFrom(const Json& json, const Config& like) {
    Config config;
    for (const auto& entry : like.entries()) {
        config = json.contains(entry.first) ? config.with(entry.first, json[entry.first]) : config;
    }
    for (const auto& entry : json.items()) {
        config = entry.value().is_number_integer() ? config.with(entry.key(), entry.value()) : config;
    }
    return config;
}

/// It took only if it did in every process and every graph.
std::vector<Verification> whatWasLaunched(const std::vector<Winner>& winners,
                                          const std::vector<Json>& reports) {
    std::vector<Verification> seen;
    seen.reserve(winners.size());
    for (const Winner& winner : winners) {
        seen.push_back({.expected = winner.config, .measuredAt = timestamp()});
    }
    for (const Json& report : reports) {
        for (const Json& launched : report.at("launched")) {
            Verification& kernel = seen.at(launched.at("number"));
            kernel.benchmarks += launched.at("benchmarks").get<int>();
            kernel.deviceModel = report.at("gpu");
            if (kernel.before == Config()) {
                kernel.before = configFrom(launched.at("before"), kernel.expected);
            }
            if (kernel.status != Verification::Status::OtherConfig) {
                kernel.launched = configFrom(launched.at("config"), kernel.expected);
                kernel.status = kernel.launched == kernel.expected ? Verification::Status::Took
                                                                   : Verification::Status::OtherConfig;
            }
        }
    }
    return seen;
}

void addTimes(const std::vector<Json>& reports, std::vector<Verification>& seen, VerifyReport& report,
              const Job& job) {
    const auto most =
        std::ranges::max_element(reports, {}, [](const Json& each) { return each.at("steps").size(); });
    const Json steps = most == reports.end() ? Json::array() : most->at("steps");
    report.deviceModel = most == reports.end() ? "" : most->at("gpu").get<std::string>();
    for (size_t i = 0; i < seen.size(); ++i) {
        if (seen[i].status == Verification::Status::Took) {
            seen[i].change = changeOf(steps, [&](const Json& step) { return launchesIn(step, i); });
        }
        if (auto& change = seen[i].change; change && seen[i].before == seen[i].expected) {
            change->verdict =
                Change::Verdict::TooClose; // A config against itself ties, whatever its neighbours do to it.
        }
    }
    const auto member = [](const char* name) {
        return [name](const Json& step) {
            return step.contains(name) ? std::optional(step[name].get<double>()) : std::nullopt;
        };
    };
    for (const auto& [name, change] : {std::pair("step", changeOf(steps, member("wallUs"))),
                                       std::pair("gpu_work", changeOf(steps, member("gpuUs"))),
                                       std::pair("tuned_kernels", changeOf(steps, [](const Json& step) {
                                                     return launchesIn(step, std::nullopt);
                                                 }))}) {
        if (change) {
            report.totals.emplace_back(name, *change);
        }
    }
    if (most != reports.end() && most->value("isReplayed", false)) {
        job.warn("the steps replay CUDA graphs, in which no config can be changed, so no times are compared");
    } else if (!reports.empty() && count(steps) < 2 * fewestSamples) {
        job.warn(
            fmt::format("{} could be compared, and a verdict on times takes {}. That needs as many --steps, "
                        "and {} calls of the compiled function",
                        counted(count(steps), "warm step"), 2 * fewestSamples, 2 * fewestSamples + 5));
    }
}

} // namespace

std::vector<Verification> readVerifications(const Path& folder, const std::vector<Winner>& winners,
                                            VerifyReport& report, const Job& job) {
    std::vector<Verification> seen;
    try {
        const std::vector<Json> reports = readReports(folder);
        seen = whatWasLaunched(winners, reports);
        addTimes(reports, seen, report, job);
    } catch (const Json::exception& error) {
        throw WorkError(std::string("the command's report is malformed: ") + error.what());
    }
    return seen;
}

} // namespace fusebench

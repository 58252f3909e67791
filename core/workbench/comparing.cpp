#include "core/workbench/comparing.h"

#include "core/plan/matching.h"
#include "core/plan/timing.h"
#include "core/support/cells.h"
#include "core/support/text.h"
#include "core/workbench/catalog.h"

#include <cmath>
#include <fmt/core.h>
#include <numeric>

namespace fusebench {
namespace {

/// Of all the launches of some kernels in one step of the model.
struct Time {
    std::optional<Timing> timing = Timing();
    std::set<std::string> conditions;

    void add(const Time& other) {
        conditions.merge(std::set(other.conditions));
        timing = timing && other.timing && conditions.size() <= 1
                     ? std::optional(Timing{timing->medianUs + other.timing->medianUs,
                                            timing->lowUs + other.timing->lowUs,
                                            timing->highUs + other.timing->highUs})
                     : std::nullopt;
    }
};

/// One run's kernels of one phase.
struct Side {
    std::vector<KernelTraits> traits;
    std::vector<std::pair<const PlanReport*, int>> kernels;
};

Time timeOf(const PlanReport& report, int kernel, bool isTuned) {
    const KernelReport& results = report.kernels[kernel];
    const auto one = isTuned ? results.best() : results.profiled.value_or(Profiled()).timing;
    if (!one || !report.plan.facts.stepsKnown) {
        return {std::nullopt};
    }
    const double steps = report.plan.stepsOf(kernel);
    return {Timing{one->medianUs * steps, one->lowUs * steps, one->highUs * steps},
            {isTuned && results.outcome
                 ? results.outcome->setup.describe()
                 : "profiled on " + results.profiled.value_or(Profiled()).deviceModel}};
}

struct Difference {
    std::array<Time, 2> times;

    bool isComparable() const {
        const auto& [before, after] = times;
        return before.timing && after.timing &&
               (before.conditions == after.conditions || before.conditions.empty() ||
                after.conditions.empty());
    }
    Timing at(int side) const { return times.at(side).timing.value_or(Timing()); }
    double changeUs() const { return isComparable() ? at(1).medianUs - at(0).medianUs : 0; }
    std::optional<double> ratio() const {
        return isComparable() && at(0).medianUs > 0 && at(1).medianUs > 0
                   ? std::optional(at(1).medianUs / at(0).medianUs)
                   : std::nullopt;
    }
    std::optional<Change::Verdict> verdict() const {
        using enum Change::Verdict;
        return !ratio() ? std::nullopt
                        : std::optional(isClearlyFaster(at(1), at(0))
                                            ? Faster
                                            : (isClearlyFaster(at(0), at(1)) ? Slower : TooClose));
    }
    Row cells() const {
        Row all;
        for (const auto& [timing, conditions] : times) {
            append(all, timing && !conditions.empty()
                            ? row(timing->medianUs, timing->lowUs, timing->highUs, *conditions.begin())
                            : Row(4));
        }
        return all + row(ratio(), verdict());
    }
};

constexpr const char* timeColumns = "before_us before_low_us before_high_us before_measured after_us "
                                    "after_low_us after_high_us after_measured ratio verdict";

class Comparer {
public:
    Comparer(const Request& request, const CompareOptions& options)
        : options_(options), database_(request.database, Database::Access::Read) {
        for (const int side : {0, 1}) {
            Request own = request;
            own.run = side == 0 ? options.before : options.after;
            reports_.at(side) = reportsOn(database_, own);
            std::erase_if(reports_.at(side), [](const PlanReport& report) { return !report.hasPlan(); });
        }
    }

    CompareReport run() {
        std::array<std::vector<std::string>, 2> models;
        for (const int side : {0, 1}) {
            std::ranges::for_each(reports_.at(side), [&](const PlanReport& each) {
                addOnce(models.at(side), each.graph.model);
            });
        }
        const bool isOnePair = models[0].size() == 1 && models[1].size() == 1;
        for (const int side : {0, 1}) {
            for (const std::string& model : models.at(side)) {
                if (!isOnePair && !contains(models.at(1 - side), model)) {
                    report_.warnings.push_back(fmt::format("{} is only in run {}", model,
                                                           side == 0 ? options_.before : options_.after));
                } else if (side == 1) {
                    compareModel({isOnePair ? models[0][0] : model, model}, Origin::Inductor);
                    compareModel({isOnePair ? models[0][0] : model, model}, Origin::Native);
                }
            }
        }
        if (report_.totals.rows.empty()) {
            throw InputError(fmt::format("runs {} and {} have no model with plans of the same origin",
                                         options_.before, options_.after));
        }
        std::ranges::stable_sort(rows_, std::greater(), &std::pair<double, Row>::first);
        for (auto& entry : rows_) {
            report_.kernels.rows.push_back(std::move(entry.second));
        }
        return std::move(report_);
    }

private:
    void compareModel(const std::array<std::string, 2>& names, Origin origin) {
        std::map<Phase, std::array<Side, 2>> phases;
        std::array<int, 2> plans{};
        std::array<int, 2> libraryCalls{};
        std::array<bool, 2> hasTuned{};
        for (const int side : {0, 1}) {
            for (const PlanReport& report : reports_.at(side)) {
                if (report.graph.model != names.at(side) || report.plan.origin != origin) {
                    continue;
                }
                ++plans.at(side);
                libraryCalls.at(side) += report.plan.libraryCalls();
                Side& own = phases[report.graph.phase].at(side);
                append(own.traits, traitsOf(report.plan, graphOfPlan(database_, report)));
                for (int kernel = 0; kernel < count(report.kernels); ++kernel) {
                    own.kernels.emplace_back(&report, kernel);
                    hasTuned.at(side) = hasTuned.at(side) || report.kernels[kernel].best();
                }
            }
        }
        if (plans[0] == 0 || plans[1] == 0) {
            return;
        }
        Difference total;
        std::vector<double> logRatios;
        for (const auto& [phase, sides] : phases) {
            for (const KernelMatch& match : matchKernels({sides[0].traits, sides[1].traits})) {
                const Difference difference =
                    addMatch(row(names[1], origin, phase), match, sides, hasTuned[0] && hasTuned[1]);
                total.times[0].add(difference.times[0]);
                total.times[1].add(difference.times[1]);
                if (const auto ratio = difference.ratio()) {
                    logRatios.push_back(std::log(*ratio));
                }
            }
        }
        const double meanLog =
            std::accumulate(logRatios.begin(), logRatios.end(), 0.0) / std::max(count(logRatios), 1);
        report_.totals.rows.push_back(
            row(names[1], origin) + total.cells() + (logRatios.empty() ? Row(1) : row(std::exp(meanLog))) +
            row(logRatios.size(), libraryCalls[0], libraryCalls[1], options_.before, options_.after));
        judge(fmt::format("{} ({})", names[1], nameOf(origin)), total);
    }

    Difference addMatch(const Row& start, const KernelMatch& match, const std::array<Side, 2>& sides,
                        bool isTuned) {
        Difference difference;
        Row cells = start + row(match.relation);
        Row graphs(2);
        for (const int side : {0, 1}) {
            std::vector<std::string> names;
            int launches = 0;
            for (const int position : match.kernels.at(side)) {
                const auto [report, kernel] = sides.at(side).kernels[position];
                graphs[side] = names.empty() ? Cell(report->graph.name) : graphs[side];
                names.push_back(report->plan.kernels[kernel].name);
                launches += report->plan.stepsOf(kernel) * report->plan.kernels[kernel].launchesPerStep;
                difference.times.at(side).add(timeOf(*report, kernel, isTuned));
            }
            append(cells, row(join(names, " ")) + (launches > 0 ? row(launches) : Row(1)));
        }
        rows_.emplace_back(std::abs(difference.changeUs()),
                           cells + difference.cells() + row(options_.before, options_.after) + graphs);
        return difference;
    }

    void judge(const std::string& title, const Difference& total) {
        const auto limit = options_.failAbovePercent;
        const auto ratio = total.ratio();
        if (!ratio) {
            (limit ? report_.failures : report_.warnings)
                .push_back(title +
                           (total.times[0].timing && total.times[1].timing
                                ? " was not measured alike in both runs, so its totals are not compared"
                                : " has no total: every kernel needs a time of one kind, from tuning or from "
                                  "six launches in a profile"));
        } else if (limit && total.verdict() == Change::Verdict::Slower && 100 * (*ratio - 1) > *limit) {
            report_.failures.push_back(fmt::format(
                "{} is {:.1f}% slower: its kernels take {}, and took {}", title, 100 * (*ratio - 1),
                formatTime(total.at(1).medianUs), formatTime(total.at(0).medianUs)));
        }
    }

    const CompareOptions& options_;
    Database database_;
    std::array<std::vector<PlanReport>, 2> reports_;
    std::vector<std::pair<double, Row>> rows_;
    CompareReport report_{
        tableWith(fmt::format("model_name origin phase relation before_kernels before_launches after_kernels "
                              "after_launches {} before_run after_run before_graph after_graph",
                              timeColumns)),
        tableWith(fmt::format("model_name origin {} geometric_mean_ratio timed_matches before_library_calls "
                              "after_library_calls before_run after_run",
                              timeColumns))};
};

} // namespace

CompareReport compareRuns(const Request& request, const CompareOptions& options) {
    return Comparer(request, options).run();
}

} // namespace fusebench

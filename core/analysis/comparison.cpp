#include "core/analysis/comparison.h"

#include "core/analysis/step_totals.h"
#include "core/catalog/catalog.h"
#include "core/plan/matching.h"
#include "core/plan/timing.h"
#include "core/support/cells.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <cmath>
#include <fmt/core.h>
#include <numeric>

namespace fusebench {
namespace {

/// Of all the launches of some kernels in one step of the model.
struct Time {
    std::optional<Timing> timing = Timing();
    std::set<std::string> conditions;
    bool hasInterval = true; ///< If not, `timing` has the range of too few samples for one.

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
    if (!one || !report.plan.facts.callsKnown) {
        return {std::nullopt};
    }
    const double calls = report.plan.callsOf(kernel);
    return {Timing{one->medianUs * calls, one->lowUs * calls, one->highUs * calls},
            {isTuned && results.outcome
                 ? results.outcome->setup.describe()
                 : "profiled on " + results.profiled.value_or(Profiled()).deviceModel}};
}

/// Ranges of four samples each lie apart by chance in under 3% of cases, so they still give a verdict.
Time timeOf(const StepSamples& steps, const std::string& how) {
    constexpr size_t fewestSteps = 4;
    if (steps.samplesUs.size() < fewestSteps) {
        return {std::nullopt};
    }
    return {summarize(steps.samplesUs),
            {how + " on " + steps.deviceModel},
            count(steps.samplesUs) >= fewestSamples};
}

/// Equal where two plans make the same library calls on the same amounts of data.
std::vector<std::string> libraryCallsOf(const Plan& plan) {
    std::vector<std::string> calls;
    for (const Call& call : plan.calls) {
        if (!call.kernel) {
            calls.push_back(fmt::format("{} {}", call.name, call.bytesMoved().value_or(-1)));
        }
    }
    return calls;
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
        return ratio() ? std::optional(verdictOn(at(0), at(1))) : std::nullopt;
    }

    Row cells() const {
        Row all;
        for (const auto& [timing, conditions, hasInterval] : times) {
            if (!timing || conditions.empty()) {
                append(all, Row(4));
                continue;
            }
            const Row interval = hasInterval ? row(timing->lowUs, timing->highUs) : Row(2);
            append(all, row(timing->medianUs) + interval + row(*conditions.begin()));
        }
        return all + row(ratio(), verdict());
    }
};

double percentOf(const Difference& difference) {
    return 100 * (difference.ratio().value_or(1) - 1);
}

constexpr const char* timeColumns = "before_us before_low_us before_high_us before_measured after_us "
                                    "after_low_us after_high_us after_measured ratio verdict";

class Comparer {
public:
    Comparer(const RunReports& reports, const CompareOptions& options, bool isNarrowed)
        : options_(options), isNarrowed_(isNarrowed), reports_(reports) {}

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
    /// What one run has of a model and an origin.
    struct Model {
        std::vector<const PlanReport*> plans;
        std::vector<std::string> libraryCalls; ///< Sorted.
        StepTotals steps;
        bool isTuned = false;
    };

    Model modelOf(int side, const std::string& name, Origin origin) const {
        Model model;
        for (const PlanReport& report : reports_.at(side)) {
            if (report.graph.model == name &&
                (report.hasPlan() ? report.plan.origin : Origin::Inductor) == origin) {
                model.plans.push_back(&report);
                append(model.libraryCalls, libraryCallsOf(report.plan));
                model.isTuned |= std::ranges::any_of(
                    report.kernels, [](const auto& each) { return each.best().has_value(); });
            }
        }
        std::ranges::sort(model.libraryCalls);
        // A profile is of Inductor's plan, and of the whole step.
        if (origin == Origin::Inductor && !model.plans.empty() && !isNarrowed_) {
            model.steps = stepTotalsOf(*model.plans[0]->imported);
        }
        return model;
    }

    /// Adds a row for each match. Returns their total, and the logarithms of their ratios.
    std::pair<Difference, std::vector<double>> compareKernels(const Row& start,
                                                              const std::array<Model, 2>& models) {
        std::map<Phase, std::array<Side, 2>> phases;
        for (const int side : {0, 1}) {
            for (const PlanReport* report : models.at(side).plans) {
                if (!report->hasPlan()) {
                    continue;
                }
                Side& own = phases[report->graph.phase].at(side);
                append(own.traits, traitsOf(report->plan, report->loadGraph()));
                for (int kernel = 0; kernel < count(report->kernels); ++kernel) {
                    own.kernels.emplace_back(report, kernel);
                }
            }
        }
        Difference total;
        std::vector<double> logRatios;
        for (const auto& [phase, sides] : phases) {
            for (const KernelMatch& match : matchKernels({sides[0].traits, sides[1].traits})) {
                const Difference difference =
                    addMatch(start + row(phase), match, sides, models[0].isTuned && models[1].isTuned);
                total.times[0].add(difference.times[0]);
                total.times[1].add(difference.times[1]);
                if (const auto ratio = difference.ratio()) {
                    logRatios.push_back(std::log(*ratio));
                }
            }
        }
        return {total, logRatios};
    }

    /// Adds a row for each category. Returns words on the one that grew most.
    std::string compareWork(const std::string& model, const StepTotals& before, const StepTotals& after) {
        std::pair<double, std::string> most;
        for (const auto& [category, samples] : before.parts) {
            const Difference part{{timeOf(samples, profiled), timeOf(after.parts.at(category), profiled)}};
            if (part.at(0).medianUs > 0 || part.at(1).medianUs > 0) {
                report_.work.rows.push_back(row(model, category) + part.cells());
                most = std::max(most, {part.changeUs(), category});
            }
        }
        return most.first > 0
                   ? fmt::format(", of which {} more is in {} kernels", formatTime(most.first), most.second)
                   : "";
    }

    /// A process speeds up over its first steps, so the same steps of both runs are taken.
    static Difference compareWallTimes(StepSamples before, StepSamples after) {
        if (const size_t shared = std::min(before.samplesUs.size(), after.samplesUs.size()); shared > 0) {
            before.samplesUs.resize(shared);
            after.samplesUs.resize(shared);
        }
        return {{timeOf(before, clocked), timeOf(after, clocked)}};
    }

    void compareModel(const std::array<std::string, 2>& names, Origin origin) {
        const std::array models{modelOf(0, names[0], origin), modelOf(1, names[1], origin)};
        const auto& [before, after] = models;
        if (before.plans.empty() || after.plans.empty()) {
            return;
        }
        const auto [kernels, logRatios] = compareKernels(row(names[1], origin), models);
        const Difference work{{timeOf(before.steps.busy, profiled), timeOf(after.steps.busy, profiled)}};
        const Difference wall = compareWallTimes(before.steps.wall, after.steps.wall);
        // Two tunings of one import have the same profile, which says nothing of either.
        const bool sharesProfile =
            before.isTuned && after.isTuned && before.steps.busy.samplesUs == after.steps.busy.samplesUs;
        const bool coversAll = work.times[0].timing && work.times[1].timing && !sharesProfile;
        const Difference& total = coversAll ? work : kernels;

        const double meanLog =
            std::accumulate(logRatios.begin(), logRatios.end(), 0.0) / std::max(count(logRatios), 1);
        report_.totals.rows.push_back(
            row(names[1], origin) + total.cells() + (logRatios.empty() ? Row(1) : row(std::exp(meanLog))) +
            row(logRatios.size(), before.libraryCalls.size(), after.libraryCalls.size(), options_.before,
                options_.after, std::string(coversAll ? "gpu_work" : "generated_kernels")) +
            wall.cells());

        if (origin == Origin::Inductor && !isNarrowed_) {
            addCauses(before, after);
        }
        const std::string title = fmt::format("{} ({})", names[1], nameOf(origin));
        const std::string cause = coversAll ? compareWork(names[1], before.steps, after.steps) : "";
        judge(title, coversAll ? "GPU work takes" : "kernels take", total, cause);
        judge(title, "step takes", wall, " by the clock");
        const bool wallPasses =
            wall.ratio() && options_.failAbovePercent && percentOf(wall) <= *options_.failAbovePercent;
        if (options_.failAbovePercent && wall.verdict() == Change::Verdict::TooClose && !wallPasses) {
            report_.warnings.push_back(
                fmt::format("{} is {:.1f}% slower by the clock, but its steps vary too much to be sure",
                            title, percentOf(wall)));
        }
        if (!wallPasses) {
            complainOfGaps(title, total, coversAll || before.libraryCalls == after.libraryCalls);
        }
    }

    void addCauses(const Model& before, const Model& after) {
        const auto summaryOf = [](const Model& model) {
            std::vector<PlanReport> reports;
            std::ranges::transform(model.plans, std::back_inserter(reports),
                                   [](const PlanReport* each) { return *each; });
            return summarize(std::move(reports));
        };
        if (std::string cause = report_.changes.add(summaryOf(before), summaryOf(after)); !cause.empty()) {
            report_.causes.push_back(std::move(cause));
        }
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
                launches += report->plan.callsOf(kernel) * report->plan.kernels[kernel].launchesPerCall;
                difference.times.at(side).add(timeOf(*report, kernel, isTuned));
            }
            append(cells, row(join(names, " ")) + (launches > 0 ? row(launches) : Row(1)));
        }
        rows_.emplace_back(std::abs(difference.changeUs()),
                           cells + difference.cells() + row(options_.before, options_.after) + graphs);
        return difference;
    }

    void judge(const std::string& title, const char* what, const Difference& total,
               const std::string& remark) {
        const double percent = percentOf(total);
        if (options_.failAbovePercent && total.verdict() == Change::Verdict::Slower &&
            percent > *options_.failAbovePercent) {
            report_.failures.push_back(fmt::format("{} is {:.1f}% slower: its {} {}, and took {}{}", title,
                                                   percent, what, formatTime(total.at(1).medianUs),
                                                   formatTime(total.at(0).medianUs), remark));
        }
    }

    /// A gate must not pass what it could not see.
    void complainOfGaps(const std::string& title, const Difference& total, bool accountsForLibraryCalls) {
        auto& complaints = options_.failAbovePercent ? report_.failures : report_.warnings;
        if (!total.ratio() && total.times[0].timing && total.times[1].timing) {
            complaints.push_back(title +
                                 " was not measured alike in both runs, so its totals are not compared");
        } else if (!total.ratio()) {
            complaints.push_back(
                title +
                " has no total: that takes four profiled steps in each run, or a time for every kernel");
        } else if (!accountsForLibraryCalls) {
            complaints.push_back(
                title +
                " makes other library calls than before, and only profiles of both runs could time those");
        }
    }

    static constexpr const char* profiled = "all work of a step, profiled";
    static constexpr const char* clocked = "by the clock";

    const CompareOptions& options_;
    bool isNarrowed_;
    const RunReports& reports_;
    std::vector<std::pair<double, Row>> rows_;
    CompareReport report_{
        tableWith(fmt::format("model_name origin phase relation before_kernels before_launches after_kernels "
                              "after_launches {} before_run after_run before_graph after_graph",
                              timeColumns)),
        tableWith(fmt::format("model_name origin {} geometric_mean_ratio timed_matches before_library_calls "
                              "after_library_calls before_run after_run covers wall_{}",
                              timeColumns, replaceAll(timeColumns, " ", " wall_"))),
        tableWith(fmt::format("model_name category {}", timeColumns))};
};

} // namespace

CompareReport compareReports(const RunReports& reports, const CompareOptions& options, bool isNarrowed) {
    return Comparer(reports, options, isNarrowed).run();
}

} // namespace fusebench

#include "core/analysis/step/alignment.h"

#include "core/analysis/step/ops.h"
#include "core/plan/traffic.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <numeric>

namespace fusebench {
namespace {

/// The kernels of one op or, with no op, one kernel.
struct Launch {
    const DeviceSpan* first = nullptr;
    std::vector<size_t> spans;

    bool hasOp() const { return !first->op.empty() && !first->isReplayed; }
    const std::string& name() const { return hasOp() ? first->op : first->name; }
};

using Launches = std::span<const Launch>;

struct Spot {
    int call = 0;
    bool isExact = false;
};

bool mentions(const std::string& name, std::string_view word) {
    return name.find(word) != std::string::npos;
}

bool isFill(const Launch& launch) {
    return launch.name().starts_with("Memset") || launch.name().starts_with("memset");
}

/// It prepares or finishes the work of a library's main kernel.
bool isHelper(const Launch& launch) {
    return isFill(launch) || mentions(launch.name(), "splitKreduce") ||
           mentions(launch.name(), "nchwToNhwc") || mentions(launch.name(), "nhwcToNchw") ||
           mentions(launch.name(), "globalKernel");
}

WorkCategory categoryOf(const Call& call) {
    const std::string op = libraryOp(call);
    if (isMatmul(op) || isConvolution(op)) {
        return WorkCategory::Matmul;
    }
    return isAttention(op) ? WorkCategory::Attention : WorkCategory::Eager;
}

bool launchesCall(const Launch& launch, const Call& call) {
    if (call.kernel) {
        return call.name == launch.name() || call.name.starts_with(launch.name() + "_");
    }
    return launch.name().ends_with("::" + replaceAll(libraryOp(call), "bias_addmm", "addmm"));
}

/// Generated kernels have the same name in the wrapper and in the profile, so all else is placed between
/// them.
class Anchors {
public:
    explicit Anchors(const Timeline& timeline)
        : timesCpp_(std::ranges::any_of(
              timeline.work, [](const DeviceSpan& span) { return span.name.starts_with("cpp_"); })) {}

    bool is(const std::string& name) const {
        return name.starts_with("triton_") || (timesCpp_ && name.starts_with("cpp_"));
    }

    std::vector<int> in(const Plan& plan) const {
        std::vector<int> positions;
        for (int call = 0; call < count(plan.calls); ++call) {
            positions.insert(positions.end(), is(plan.calls[call].name) ? 1 : 0, call);
        }
        return positions;
    }

private:
    bool timesCpp_;
};

/// Aligns one run of a graph with its plan.
class Aligner {
public:
    Aligner(const Plan& plan, Launches launches)
        : calls_(plan.calls), launches_(launches), spots_(launches.size()) {}

    /// Nothing if the plan's generated kernels are not those that ran.
    std::optional<std::vector<Spot>> run(const Anchors& anchors, const std::vector<int>& anchorCalls) {
        auto anchor = anchorCalls.begin();
        int firstLaunch = 0;
        int firstCall = 0;
        for (int launch = 0; launch < count(launches_); ++launch) {
            if (!anchors.is(launches_[launch].name())) {
                continue;
            }
            if (anchor == anchorCalls.end() || calls_[*anchor].name != launches_[launch].name()) {
                return std::nullopt;
            }
            placeByOps(firstLaunch, launch, firstCall, *anchor);
            spots_[launch] = {*anchor, true};
            firstLaunch = launch + 1;
            firstCall = *anchor++ + 1;
        }
        placeByOps(firstLaunch, count(launches_), firstCall, count(calls_));
        return anchor == anchorCalls.end() ? std::optional(std::move(spots_)) : std::nullopt;
    }

private:
    void placeByOps(int firstLaunch, int endLaunch, int firstCall, int endCall) {
        std::vector<int> unnamed;
        for (int launch = firstLaunch; launch < endLaunch; ++launch) {
            const auto isIt = [&](const Call& call) { return launchesCall(launches_[launch], call); };
            const auto call = static_cast<int>(
                std::find_if(&calls_[0] + firstCall, &calls_[0] + endCall, isIt) - &calls_[0]);
            if (!launches_[launch].hasOp()) {
                unnamed.push_back(launch);
            } else if (call < endCall) {
                placeByOrder(std::exchange(unnamed, {}), firstCall, call);
                spots_[launch] = {call, true};
                firstCall = call + 1;
            } else {
                spots_[launch] = {std::max(firstCall - 1, 0)};
            }
        }
        placeByOrder(unnamed, firstCall, endCall);
    }

    void placeByOrder(const std::vector<int>& launches, int firstCall, int endCall) {
        std::vector<int> calls(endCall - firstCall);
        std::iota(calls.begin(), calls.end(), firstCall);
        std::erase_if(calls, [&](int call) { return calls_[call].bytesMoved() == 0; });
        if (launches.empty() || placeWrapperTime(launches, calls) || placeLibraryKernels(launches, calls)) {
            return;
        }
        for (size_t i = 0; i < launches.size(); ++i) {
            const int nearest = std::min(firstCall, count(calls_) - 1);
            spots_[launches[i]] = {calls.empty() ? nearest : calls[i * calls.size() / launches.size()]};
        }
    }

    /// On the CPU, generated kernels run in the wrapper's time between two ops.
    bool placeWrapperTime(const std::vector<int>& launches, std::vector<int> calls) {
        std::erase_if(calls, [&](int call) { return !calls_[call].kernel; });
        if (!launches_[launches[0]].name().empty() || calls.empty()) {
            return false;
        }
        const int largest = std::ranges::max(calls, {}, [&](int call) { return calls_[call].bytesMoved(); });
        for (const int launch : launches) {
            spots_[launch] = {largest, true};
        }
        return true;
    }

    /// Whether a kernel that follows the call's main one is still that call's.
    bool continues(const Launch& launch, const Call& call, const Call* next) const {
        const WorkCategory category = launch.first->category;
        if (isHelper(launch) || next == nullptr || category != categoryOf(*next)) {
            return true;
        }
        return category == categoryOf(call) && category == WorkCategory::Attention;
    }

    /// False unless each call gets a kernel, and each matmul exactly one main kernel.
    bool placeLibraryKernels(const std::vector<int>& launches, const std::vector<int>& calls) {
        if (calls.empty() || launches_[launches[0]].name().empty()) {
            return false;
        }
        size_t current = 0;
        int mains = 0;
        for (const int position : launches) {
            const Launch& launch = launches_[position];
            const Call* next = current + 1 < calls.size() ? &calls_[calls[current + 1]] : nullptr;
            if (mains > 0 && !continues(launch, calls_[calls[current]], next)) {
                ++current;
                mains = 0;
            }
            const Call& call = calls_[calls[current]];
            mains += !isHelper(launch) && launch.first->category == categoryOf(call) ? 1 : 0;
            if (mains > 1 && isMatmul(libraryOp(call)) && calls.size() > 1) {
                return false;
            }
            spots_[position] = {calls[current], true};
        }
        // A fill clears the workspace of the kernel after it.
        for (size_t i = launches.size() - 1; i > 0; --i) {
            spots_[launches[i - 1]] = spots_[launches[isFill(launches_[launches[i - 1]]) ? i : i - 1]];
        }
        return current + 1 == calls.size();
    }

    const std::vector<Call>& calls_;
    Launches launches_;
    std::vector<Spot> spots_;
};

class Placer {
public:
    Placer(const Timeline& timeline, std::span<const PlanReport> reports)
        : timeline_(timeline), reports_(reports), anchors_(timeline), runs_(reports.size()),
          placements_(timeline.work.size()) {
        for (const PlanReport& report : reports) {
            anchorCalls_.push_back(anchors_.in(report.plan));
        }
    }

    std::vector<std::optional<Placement>> run() {
        std::map<int, std::map<int, Launch>> byGraphCall;
        for (size_t span = 0; span < timeline_.work.size(); ++span) {
            const DeviceSpan& each = timeline_.work[span];
            Launch& launch = byGraphCall[each.graphCall][each.launch];
            launch.first = launch.first == nullptr ? &each : launch.first;
            launch.spans.push_back(span);
        }
        for (auto& [graphCall, byOrder] : byGraphCall) {
            std::vector<Launch> launches;
            for (auto& entry : byOrder) {
                launches.push_back(std::move(entry.second));
            }
            if (graphCall < 0 || !placeRun(launches)) {
                findRuns(launches);
            }
        }
        return std::move(placements_);
    }

private:
    bool mayHaveRun(const PlanReport& report, const DeviceSpan& span) const {
        const GraphRecord& graph = report.graph;
        const bool phaseFits = span.graphCall < 0 || graph.phase == Phase::Unknown ||
                               (graph.phase == Phase::Backward) == (span.phase == StepPhase::Backward);
        return report.hasPlan() && report.plan.origin == Origin::Inductor && !report.plan.calls.empty() &&
               phaseFits &&
               graph.rank.value_or(0) == (graph.rank ? timeline_.rank.value_or(*graph.rank) : 0) &&
               (span.compileId.empty() || graph.compileId.value_or(span.compileId) == span.compileId);
    }

    /// Graphs with equal kernels, such as DDP makes, take turns: in order, and in reverse for the backward
    /// pass.
    bool placeRun(Launches launches) {
        const DeviceSpan& first = *launches[0].first;
        std::optional<std::tuple<int64_t, int, int>> bestScore;
        std::pair<int, std::vector<Spot>> best;
        for (int report = 0; report < count(reports_); ++report) {
            const auto spots =
                mayHaveRun(reports_[report], first)
                    ? Aligner(reports_[report].plan, launches).run(anchors_, anchorCalls_[report])
                    : std::nullopt;
            if (!spots) {
                continue;
            }
            const bool isNamed = !first.compileId.empty() && reports_[report].graph.compileId;
            const auto score = std::tuple(std::ranges::count(*spots, true, &Spot::isExact), -runs_[report],
                                          first.phase == StepPhase::Backward ? report : -report);
            const bool isSure = isNamed || !anchorCalls_[report].empty() || hasEveryOp(launches, *spots);
            if (isSure && score > bestScore) {
                bestScore = score;
                best = {report, *spots};
            }
        }
        for (size_t i = 0; bestScore && i < launches.size(); ++i) {
            for (const size_t span : launches[i].spans) {
                placements_[span] = {best.first, placedRuns_, best.second[i].call, best.second[i].isExact};
            }
        }
        if (bestScore) {
            ++runs_[best.first];
            ++placedRuns_;
        }
        return bestScore.has_value();
    }

    static bool hasEveryOp(Launches launches, const std::vector<Spot>& spots) {
        for (size_t i = 0; i < launches.size(); ++i) {
            if (launches[i].hasOp() && !spots[i].isExact) {
                return false;
            }
        }
        return true;
    }

    /// With no marks around them, as in a CUDA graph of the whole step, runs are found by their generated
    /// kernels.
    void findRuns(Launches launches) {
        std::vector<int> named;
        for (int launch = 0; launch < count(launches); ++launch) {
            named.insert(named.end(), anchors_.is(launches[launch].name()) ? 1 : 0, launch);
        }
        int claimed = 0;
        for (size_t next = 0; next < named.size();) {
            const auto report = longestPlanAt(launches, std::span(named).subspan(next));
            if (!report) {
                ++next;
                continue;
            }
            const std::vector<int>& anchors = anchorCalls_[*report];
            const int trailing = count(reports_[*report].plan.calls) - anchors.back() - 1;
            const int first = reach(launches, named[next], -1, anchors.front(), claimed - 1);
            next += anchors.size();
            claimed = reach(launches, named[next - 1], 1, trailing, count(launches)) + 1;
            placeRun(launches.subspan(first, claimed - first));
        }
    }

    std::optional<int> longestPlanAt(Launches launches, std::span<const int> named) const {
        std::optional<int> longest;
        for (int report = 0; report < count(reports_); ++report) {
            const std::vector<int>& anchors = anchorCalls_[report];
            const auto isSame = [&](int call, int launch) {
                return reports_[report].plan.calls[call].name == launches[launch].name();
            };
            const bool fits = !anchors.empty() && anchors.size() <= named.size() &&
                              std::equal(anchors.begin(), anchors.end(), named.begin(), isSame);
            longest = fits && (!longest || anchors.size() > anchorCalls_[*longest].size()) ? report : longest;
        }
        return longest;
    }

    /// The farthest launch in that direction that one of so many library calls can have made.
    int reach(Launches launches, int from, int direction, int calls, int bound) const {
        while (calls > 0 && from + direction != bound && !anchors_.is(launches[from + direction].name())) {
            from += direction;
            calls -= isHelper(launches[from]) ? 0 : 1;
        }
        return from;
    }

    const Timeline& timeline_;
    std::span<const PlanReport> reports_;
    Anchors anchors_;
    std::vector<std::vector<int>> anchorCalls_; ///< For each report.
    std::vector<int> runs_;
    int placedRuns_ = 0;
    std::vector<std::optional<Placement>> placements_;
};

} // namespace

std::vector<std::optional<Placement>> placeWork(const Timeline& timeline,
                                                std::span<const PlanReport> reports) {
    return Placer(timeline, reports).run();
}

} // namespace fusebench

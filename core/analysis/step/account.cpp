#include "core/analysis/step/account.h"

#include "core/analysis/step/alignment.h"
#include "core/analysis/step/idle.h"
#include "core/analysis/step_totals.h"
#include "core/plan/timing.h"
#include "core/plan/traffic.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::string kindOf(const Plan& plan, const Call& call) {
    if (call.kernel) {
        const std::string& kind = plan.kernels[*call.kernel].kind;
        return (kind.find("reduction") != std::string::npos ? "reduction" : replaceAll(kind, "_", " ")) +
               " kernels";
    }
    const std::string op = libraryOp(call);
    if (isMatmul(op)) {
        return "matmuls";
    }
    if (isAttention(op)) {
        return "attention";
    }
    return isConvolution(op) ? "convolutions" : "other library calls";
}

std::string kindOf(const DeviceSpan& span) {
    constexpr std::array kinds{"matmuls", "attention", "generated kernels", "eager ops", "communication"};
    if (span.name.empty()) {
        return "the wrapper";
    }
    return span.category == WorkCategory::Matmul && span.op.find("conv") != std::string::npos
               ? "convolutions"
               : kinds.at(static_cast<size_t>(span.category));
}

WorkCategory categoryOf(const std::string& kind) {
    if (kind == "matmuls" || kind == "convolutions") {
        return WorkCategory::Matmul;
    }
    if (kind == "attention") {
        return WorkCategory::Attention;
    }
    return kind.ends_with("kernels") ? WorkCategory::Generated : WorkCategory::Eager;
}

StepPhase phaseOf(Phase phase) {
    constexpr std::array phases{StepPhase::Other, StepPhase::Inference, StepPhase::Forward,
                                StepPhase::Backward};
    return phases.at(static_cast<size_t>(phase));
}

/// Gives the item what is known of the surroundings of a call, or with `isExact` of that call itself.
void describe(Item& item, const std::vector<DescribedPlan>& plans, int plan, int call, bool isExact) {
    const CallFacts& facts = plans[plan].calls[call];
    const Phase phase = plans[plan].report->graph.phase;
    item.module = facts.module;
    item.place = facts.place.file.empty() ? item.place : facts.place;
    if (facts.isOptimizers) {
        item.phase = StepPhase::Optimizer;
    } else if (item.phase != StepPhase::Optimizer && phase != Phase::Unknown) {
        item.phase = phaseOf(phase);
    }
    if (isExact) {
        const Plan& whole = plans[plan].plan();
        item.name = whole.calls[call].name;
        item.title = facts.title;
        item.kind = kindOf(whole, whole.calls[call]);
        item.arithmetic = facts.arithmetic;
        item.plan = plan;
        item.call = call;
    }
}

void listCalls(const std::vector<DescribedPlan>& plans, Account& account) {
    const Costs& costs = account.costs;
    double reached = 0;
    for (int plan = 0; plan < count(plans); ++plan) {
        for (int call = 0; costs.runs[plan] > 0 && call < count(plans[plan].calls); ++call) {
            Item& item = account.items.emplace_back(Item{.calls = costs.runs[plan]});
            describe(item, plans, plan, call, true);
            item.category = categoryOf(item.kind);
            if (const auto cost = costs.ofCalls[plan][call]) {
                item.cost = *cost * costs.runs[plan];
            }
            item.when = {reached, item.cost.value_or(0)};
            reached = item.when.endUs();
        }
    }
    if (costs.outsideUs > 0) {
        const char* outside = "outside these plans";
        account.items.push_back({{reached, costs.outsideUs}, costs.outsideUs, 0, outside, outside, outside});
    }
}

Item itemOf(const DeviceSpan& span) {
    const std::string name = span.op.empty() || span.isReplayed ? span.name : span.op;
    const std::string title = name.empty() ? "Python and generated code" : replaceAll(name, "aten::", "");
    return {.when = span.when,
            .name = name.empty() ? title : name,
            .title = title,
            .kind = kindOf(span),
            .category = span.category,
            .phase = span.phase,
            .stream = span.stream,
            .module = span.module,
            .place = span.place,
            .arithmetic = span.inputSizes.empty() ? Arithmetic()
                                                  : arithmeticOf(span.op, span.inputSizes, span.inputType)};
}

/// A call's time is its mean over its runs in the step.
Costs costsOfStep(std::span<const PlanReport> reports, const Timeline& timeline,
                  const std::vector<std::optional<Placement>>& placements) {
    Costs costs{Costs::Basis::Profile, timeline.deviceModel};
    std::vector<std::set<int>> runs(reports.size());
    for (const PlanReport& report : reports) {
        costs.ofCalls.emplace_back(report.plan.calls.size());
    }
    for (size_t i = 0; i < placements.size(); ++i) {
        if (const auto& placed = placements[i]; placed && placed->isExact) {
            auto& total = costs.ofCalls[placed->report][placed->call];
            total = total.value_or(0) + timeline.work[i].when.timeUs;
            runs[placed->report].insert(placed->run);
        }
    }
    for (size_t report = 0; report < reports.size(); ++report) {
        costs.runs.push_back(count(runs[report]));
        for (auto& time : costs.ofCalls[report]) {
            time = time ? std::optional(*time / costs.runs.back()) : std::nullopt;
        }
    }
    return costs;
}

void listWork(std::span<const PlanReport> reports, const std::vector<DescribedPlan>& plans,
              Account& account) {
    const Timeline& timeline = account.timelines[0];
    const auto placements = placeWork(timeline, reports);
    account.costs = costsOfStep(reports, timeline, placements);
    std::set<std::pair<int, int>> begun;
    double busyUntilUs = 0;
    for (size_t i = 0; i < timeline.work.size(); ++i) {
        const DeviceSpan& span = timeline.work[i];
        Item& item = account.items.emplace_back(itemOf(span));
        const auto& placed = placements[i];
        if (placed) {
            describe(item, plans, placed->report, placed->call, placed->isExact);
        }
        const auto call = item.call ? std::pair(placed.value().run, *item.call) : std::pair(-1, span.launch);
        item.calls = begun.insert(call).second ? 1 : 0;
        if (span.category != WorkCategory::Communication) {
            item.cost = std::clamp(span.when.endUs() - busyUntilUs, 0.0, span.when.timeUs);
            busyUntilUs = std::max(busyUntilUs, span.when.endUs());
            account.busyUs += *item.cost;
        }
    }
}

void foldModules(const std::vector<DescribedPlan>& plans, Account& account) {
    std::set<std::string> paths{""};
    for (const DescribedPlan& plan : plans) {
        paths.insert(plan.modules.begin(), plan.modules.end());
    }
    for (Item& item : account.items) {
        item.module = item.phase == StepPhase::Optimizer ? "optimizer" : item.module;
        paths.insert(item.module);
    }
    account.foldedModules = foldLayers(paths);
}

std::string describeMethod(const Account& account, size_t clockedSteps) {
    const Timeline& timeline = account.timelines[0];
    constexpr std::array bounds{
        "", " It marks no steps, so they are taken to end with the optimizer's.",
        " It marks no steps, so they are taken to begin with each call of its rarest graph.",
        " It marks no steps, so this is all of it, with the profiler's own start."};
    const std::string device = timeline.deviceModel.empty() ? "a GPU" : timeline.deviceModel;
    std::string text = fmt::format(
        "Times are imported from a profile on {}{}{}.{}", timeline.isOfHost() ? "the CPU" : device,
        account.timelines.size() > 1 ? fmt::format(", rank {}", timeline.rank.value_or(0)) : "",
        timeline.steps > 1 ? fmt::format(", by the median of {} steps", timeline.steps) : "",
        bounds.at(static_cast<size_t>(timeline.bounds)));
    if (account.clockedUs) {
        return text +
               fmt::format(
                   " The wall time is the median of {} without the profiler, and idle time is fitted to it.",
                   counted(static_cast<int64_t>(clockedSteps), "step"));
    }
    return text + (account.estimatedUs
                       ? " No step was timed without the profiler, so the wall time and the idle time are "
                         "estimated, "
                         "for a host that launches twice as fast without it; `capture` times them."
                       : " No step was timed without the profiler; `capture` does that.");
}

} // namespace

double Account::idleUs(IdleCause cause) const {
    double total = 0;
    for (const IdleShare& share : idle) {
        total += share.cause == cause ? share.timeUs : 0;
    }
    return total;
}

Account accountOf(std::span<const PlanReport> reports, const std::vector<DescribedPlan>& plans) {
    Account account;
    // A profile is of Inductor's plans.
    const auto isNative = [](const PlanReport& each) {
        return each.hasPlan() && each.plan.origin == Origin::Native;
    };
    if (!reports.empty() && !std::ranges::all_of(reports, isNative)) {
        account.timelines = reports[0].loadTimelines();
    }
    const StepSamples clocked = reports.empty() ? StepSamples() : stepTotalsOf(*reports[0].imported).wall;
    const Timeline* timeline = account.timeline();
    const bool fits = timeline == nullptr || (timeline->bounds == Timeline::Bounds::Marked &&
                                              timeline->deviceModel == clocked.deviceModel);
    if (!clocked.samplesUs.empty() && fits) {
        account.clockedUs = summarize(clocked.samplesUs).medianUs;
    }
    if (timeline == nullptr) {
        account.costs = costsOf(reports);
        listCalls(plans, account);
    } else {
        listWork(reports, plans, account);
        account.estimatedUs = account.clockedUs ? std::nullopt : estimateWallTime(*timeline);
        account.idle = idleOf(account, *reports[0].imported);
        account.costs.total = std::max(account.wallUs(), account.busyUs);
        account.costs.description = describeMethod(account, clocked.samplesUs.size());
    }
    foldModules(plans, account);
    const CardLimits* limits = limitsOf(account.costs.deviceModel);
    for (Item& item : account.items) {
        if (item.plan && item.call) {
            item.bytesMoved = plans[*item.plan].plan().calls[*item.call].bytesMoved();
            item.floor = plans[*item.plan].floorOf(*item.call, account.costs.deviceModel);
        } else if (const auto& [shape, flops, dtype, bytes] = item.arithmetic;
                   limits != nullptr && bytes && dtype != DType::F32) {
            item.floor =
                limits->floorOf(*bytes, flops.value_or(0), dtype, false); // A profile does not tell of TF32.
        }
    }
    return account;
}

} // namespace fusebench

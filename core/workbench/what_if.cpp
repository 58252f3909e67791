#include "core/workbench/what_if.h"

#include "core/plan/memory.h"
#include "core/support/cells.h"

namespace fusebench {
namespace {

std::vector<ChangedSteps> stepsLacking(const Compilation& own, const Compilation& other) {
    std::map<std::string, int> spare;
    for (const Work& work : other.steps) {
        ++spare[work.identity];
    }
    std::vector<ChangedSteps> changed;
    for (size_t i = 0; i < own.steps.size(); ++i) {
        const Work& work = own.steps[i];
        if (!work.identity.empty() && spare[work.identity]-- <= 0) {
            const auto same = std::ranges::find(changed, work.identity,
                                                [](const ChangedSteps& each) { return each.work.identity; });
            ++(same != changed.end() ? *same
                                     : changed.emplace_back(ChangedSteps{work, own.plan.steps[i].name, 0,
                                                                         own.plan.steps[i].bytesMoved()}))
                  .times;
        }
    }
    return changed;
}

std::optional<int64_t> bytesMovedBy(const Plan& plan) {
    int64_t total = 0;
    for (const Step& step : plan.steps) {
        const auto bytes = step.bytesMoved();
        if (!bytes) {
            return std::nullopt;
        }
        total += *bytes;
    }
    return total;
}

/// The FX nodes that a name may stand for, each with its step.
std::vector<std::pair<std::string, int>> meaningsOf(const std::string& name, const Compilation& compilation) {
    const Plan& plan = compilation.plan;
    const Graph& graph = compilation.untouched->graph;
    if (graph.find(name)) {
        return {{name, plan.stepOfNode(name).value_or(0)}};
    }
    std::vector<std::pair<std::string, int>> meanings;
    for (int position = 0; position < count(plan.steps); ++position) {
        const Step& step = plan.steps[position];
        const auto isStored = [&](const std::string& node) {
            return std::ranges::any_of(
                step.transfers, [&](const Transfer& each) { return each.isWrite && each.name == node; });
        };
        if (step.kernel && step.name == name) {
            const auto stored = std::find_if(step.nodes.rbegin(), step.nodes.rend(), isStored);
            meanings.emplace_back(stored != step.nodes.rend() ? *stored : step.nodes.back(), position);
        }
    }
    return meanings;
}

} // namespace

std::optional<Timing> WhatIf::Side::timing() const {
    Timing total;
    for (const ChangedSteps& steps : changed) {
        const auto& timing = steps.time.timing;
        if (!timing) {
            return std::nullopt;
        }
        total = {total.medianUs + steps.times * timing->medianUs, total.lowUs + steps.times * timing->lowUs,
                 total.highUs + steps.times * timing->highUs};
    }
    return total;
}

std::optional<int64_t> WhatIf::Side::spillBytes() const {
    int64_t total = 0;
    for (const ChangedSteps& steps : changed) {
        const auto& spills = steps.time.resources.spillStoreBytes;
        if (steps.work.kernel && !spills) {
            return std::nullopt;
        }
        total += spills.value_or(0);
    }
    return total;
}

std::optional<Change::Verdict> WhatIf::verdict() const {
    const auto before = sides[0].timing();
    const auto after = sides[1].timing();
    if (measuredOn.empty() || !before || !after) {
        return std::nullopt;
    }
    return after->highUs < before->lowUs
               ? Change::Verdict::Faster
               : (after->lowUs > before->highUs ? Change::Verdict::Slower : Change::Verdict::TooClose);
}

WhatIf comparePlans(const GraphRecord& graph, const Compilation& before, const Compilation& after) {
    return {
        graph,
        {WhatIf::Side{before.plan, stepsLacking(before, after)}, {after.plan, stepsLacking(after, before)}}};
}

void measure(WhatIf& whatIf, StepTimer& timer) {
    std::vector<Work> steps;
    for (const WhatIf::Side& side : whatIf.sides) {
        std::ranges::transform(side.changed, std::back_inserter(steps), &ChangedSteps::work);
    }
    const auto times = timer.time(steps, whatIf.graph.run.id);
    for (size_t next = 0; WhatIf::Side & side : whatIf.sides) {
        std::ranges::for_each(side.changed, [&](ChangedSteps& each) { each.time = times[next++]; });
    }
    whatIf.measuredOn = timer.setup().describe();
}

Table whatIfTable(std::span<const WhatIf> whatIfs) {
    Table table = tableWith("model_name graph "
                            "settings_before kernel_launches_before library_calls_before peak_bytes_before "
                            "bytes_moved_before spill_bytes_before changed_us_before "
                            "settings_after kernel_launches_after library_calls_after peak_bytes_after "
                            "bytes_moved_after spill_bytes_after changed_us_after "
                            "verdict measured_on");
    for (const WhatIf& whatIf : whatIfs) {
        Row cells = row(whatIf.graph.model, whatIf.graph.name);
        const bool isTimed =
            !whatIf.measuredOn.empty() && whatIf.sides[0].changed.size() + whatIf.sides[1].changed.size() > 0;
        for (const WhatIf::Side& side : whatIf.sides) {
            const auto timing = isTimed ? side.timing() : std::nullopt;
            append(cells, row(side.plan.inputs, side.plan.kernelLaunches(), side.plan.libraryCalls(),
                              peakBytes(side.plan), bytesMovedBy(side.plan), side.spillBytes(),
                              timing ? std::optional(timing->medianUs) : std::nullopt));
        }
        table.rows.push_back(cells + (isTimed ? row(whatIf.verdict(), whatIf.measuredOn) : Row(2)));
    }
    return table;
}

Table changedStepsTable(std::span<const WhatIf> whatIfs) {
    Table table = tableWith("model_name graph change name steps bytes_moved num_regs spill_store_bytes "
                            "time_us low_us high_us config failure");
    for (const WhatIf& whatIf : whatIfs) {
        for (const WhatIf::Side& side : whatIf.sides) {
            for (const auto& [work, name, times, bytes, time] : side.changed) {
                table.rows.push_back(
                    row(whatIf.graph.model, whatIf.graph.name,
                        std::string(&side == whatIf.sides.data() ? "removed" : "added"), name, times, bytes,
                        time.resources.registers, time.resources.spillStoreBytes) +
                    (time.timing ? row(time.timing->medianUs, time.timing->lowUs, time.timing->highUs)
                                 : Row(3)) +
                    row(time.config, time.failure));
            }
        }
    }
    return table;
}

std::optional<NodePair> nodesFor(const NodePair& names, const Compilation& compilation) {
    std::optional<NodePair> best;
    int nearest = 0;
    for (const auto& [first, firstStep] : meaningsOf(names.first, compilation)) {
        for (const auto& [second, secondStep] : meaningsOf(names.second, compilation)) {
            // A kernel and itself means two of its launches.
            if (const int distance =
                    first == second ? count(compilation.plan.steps) : std::abs(firstStep - secondStep);
                !best || distance < nearest) {
                best = {first, second};
                nearest = distance;
            }
        }
    }
    return best;
}

} // namespace fusebench

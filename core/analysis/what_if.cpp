#include "core/analysis/what_if.h"

#include "core/plan/memory.h"
#include "core/plan/timing.h"
#include "core/support/cells.h"

namespace fusebench {
namespace {

std::vector<ChangedCalls> callsLacking(const Compilation& own, const Compilation& other) {
    std::map<std::string, int> spare;
    for (const Work& work : other.calls) {
        ++spare[work.identity];
    }
    std::vector<ChangedCalls> changed;
    for (size_t i = 0; i < own.calls.size(); ++i) {
        const Work& work = own.calls[i];
        if (!work.identity.empty() && spare[work.identity]-- <= 0) {
            const auto same = std::ranges::find(changed, work.identity,
                                                [](const ChangedCalls& each) { return each.work.identity; });
            ++(same != changed.end() ? *same
                                     : changed.emplace_back(ChangedCalls{work, own.plan.calls[i].name, 0,
                                                                         own.plan.calls[i].bytesMoved()}))
                  .times;
        }
    }
    return changed;
}

std::optional<int64_t> bytesMovedBy(const Plan& plan) {
    int64_t total = 0;
    for (const Call& call : plan.calls) {
        const auto bytes = call.bytesMoved();
        if (!bytes) {
            return std::nullopt;
        }
        total += *bytes;
    }
    return total;
}

bool isTimed(const WhatIf& whatIf) {
    return !whatIf.measuredOn.empty() && whatIf.sides[0].changed.size() + whatIf.sides[1].changed.size() > 0;
}

/// The FX nodes that a name may stand for, each with its call.
std::vector<std::pair<std::string, int>> meaningsOf(const std::string& name, const Compilation& compilation) {
    const Plan& plan = compilation.plan;
    const Graph& graph = compilation.untouched->graph;
    if (graph.find(name)) {
        return {{name, plan.callOfNode(name).value_or(0)}};
    }
    std::vector<std::pair<std::string, int>> meanings;
    for (int position = 0; position < count(plan.calls); ++position) {
        const Call& call = plan.calls[position];
        const auto isStored = [&](const std::string& node) {
            return std::ranges::any_of(
                call.transfers, [&](const Transfer& each) { return each.isWrite && each.name == node; });
        };
        if (call.kernel && call.name == name) {
            const auto stored = std::find_if(call.nodes.rbegin(), call.nodes.rend(), isStored);
            meanings.emplace_back(stored != call.nodes.rend() ? *stored : call.nodes.back(), position);
        }
    }
    return meanings;
}

} // namespace

std::optional<Timing> WhatIf::Side::timing() const {
    Timing total;
    for (const ChangedCalls& calls : changed) {
        const auto& timing = calls.time.timing;
        if (!timing) {
            return std::nullopt;
        }
        total = {total.medianUs + calls.times * timing->medianUs, total.lowUs + calls.times * timing->lowUs,
                 total.highUs + calls.times * timing->highUs};
    }
    return total;
}

std::optional<int64_t> WhatIf::Side::spillBytes() const {
    int64_t total = 0;
    for (const ChangedCalls& calls : changed) {
        const auto& spills = calls.time.resources.spillStoreBytes;
        if (calls.work.kernel && !spills) {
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
    return verdictOn(*before, *after);
}

WhatIf comparePlans(const GraphRecord& graph, const Compilation& before, const Compilation& after) {
    return {
        graph,
        {WhatIf::Side{before.plan, callsLacking(before, after)}, {after.plan, callsLacking(after, before)}}};
}

const Columns<WhatIf>& whatIfColumns() {
    using enum Unit;
    struct Side {
        const WhatIf::Side& side;
        bool isTimed;
    };
    const auto sideColumns = [](const std::string& when) -> Columns<Side> {
        return {{"settings_" + when, None, "Of the plan " + when, GET(it.side.plan.inputs)},
                {"kernel_launches_" + when, None, "In one run of it", GET(it.side.plan.kernelLaunches())},
                {"library_calls_" + when, None, "In one run of it", GET(it.side.plan.libraryCalls())},
                {"peak_bytes_" + when, Bytes, "Computed", GET(peakBytes(it.side.plan))},
                {"bytes_moved_" + when, Bytes, "Computed", GET(bytesMovedBy(it.side.plan))},
                {"spill_bytes_" + when, Bytes, "Of the calls that changed", GET(it.side.spillBytes())},
                {"changed_us_" + when, Us, "Of those calls",
                 GET_IF(it.isTimed && it.side.timing(), it.side.timing().value_or(Timing()).medianUs)}};
    };
    static const auto columns =
        Columns<WhatIf>()
            .with(sideColumns("before"), PART(std::optional(Side{it.sides[0], isTimed(it)})))
            .with(sideColumns("after"), PART(std::optional(Side{it.sides[1], isTimed(it)})))
            .then({{"verdict", None, "`faster`, `slower` or `too_close_to_call`",
                    GET_IF(isTimed(it), it.verdict())},
                   {"measured_on", None, "The setup of the times", GET_IF(isTimed(it), it.measuredOn)}});
    return columns;
}

Table whatIfTable(std::span<const WhatIf> whatIfs) {
    Table table = sideBySide({tableWith("model_name graph"), whatIfColumns().heading()});
    for (const WhatIf& whatIf : whatIfs) {
        table.rows.push_back(row(whatIf.graph.model, whatIf.graph.name) + whatIfColumns().rowOf(whatIf));
    }
    return table;
}

Table changedCallsTable(std::span<const WhatIf> whatIfs) {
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
    for (const auto& [first, firstCall] : meaningsOf(names.first, compilation)) {
        for (const auto& [second, secondCall] : meaningsOf(names.second, compilation)) {
            // A kernel and itself means two of its launches.
            if (const int distance =
                    first == second ? count(compilation.plan.calls) : std::abs(firstCall - secondCall);
                !best || distance < nearest) {
                best = {first, second};
                nearest = distance;
            }
        }
    }
    return best;
}

} // namespace fusebench

#include "core/compiler/schedule/overrides.h"

#include "core/support/containers.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

NodeId resolve(const Program& program, const std::vector<std::vector<ValueId>>& results,
               const std::string& name) {
    const auto node = program.graph.find(name);
    if (!node || results[*node].empty()) {
        throw InputError(fmt::format("the graph has no op '{}'", name));
    }
    const ValueId id = results[*node][0];
    const Value& base = program[program.baseOf(id)];
    if (base.kind == Value::Kind::Input) {
        throw InputError(fmt::format("{} is {}an input of the graph, so no kernel computes it", name,
                                     program[id].isView ? "a view of " : ""));
    }
    return !program[id].isView ? *node : (base.aliases.empty() ? base.node : base.aliases[0]);
}

} // namespace

bool Overrides::spans(const std::vector<Pair>& pairs, const Group& a, const Group& b) {
    return std::ranges::any_of(pairs, [&](const Pair& pair) {
        return (a.runs(pair.first) && b.runs(pair.second)) || (a.runs(pair.second) && b.runs(pair.first));
    });
}

Overrides resolveOverrides(const Program& program, const PlanInputs& inputs) {
    Overrides overrides;
    const auto results =
        inputs.hasOverrides() ? program.resultsByNode() : std::vector<std::vector<ValueId>>();
    for (const bool fuses : {true, false}) {
        for (const auto& [a, b] : fuses ? inputs.fuse : inputs.split) {
            const Overrides::Pair pair =
                std::minmax({resolve(program, results, a), resolve(program, results, b)});
            const auto isPart = [&](ValueId value) { return contains(results[pair.second], value); };
            if (std::ranges::any_of(results[pair.first], isPart)) {
                throw InputError(fmt::format("{} and {} are the same op, or views of it", a, b));
            }
            if (!fuses && contains(overrides.fuse, pair)) {
                throw InputError(fmt::format("{} and {} cannot be both fused and split", a, b));
            }
            addOnce(fuses ? overrides.fuse : overrides.split, pair);
        }
    }
    return overrides;
}

} // namespace fusebench

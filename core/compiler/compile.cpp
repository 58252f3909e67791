#include "core/compiler/compile.h"

#include "core/compiler/passes/decode.h"
#include "core/compiler/passes/reinplace.h"
#include "core/compiler/passes/rewrite.h"
#include "core/compiler/passes/shapes.h"
#include "core/compiler/plan_builder.h"
#include "core/graph/bind.h"
#include "core/support/containers.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// Whether the caller could not tell the two programs apart, by their outputs' strides or by what can be run.
bool looksAlike(const Program& before, const Program& after) {
    const auto libraryCalls = [](const Program& program) {
        return std::ranges::count(program.values, Value::Kind::Library, &Value::kind);
    };
    return libraryCalls(before) == libraryCalls(after) &&
           before.assertions.size() == after.assertions.size() &&
           std::ranges::equal(before.outputs, after.outputs,
                              [&](const ProgramOutput& a, const ProgramOutput& b) {
                                  if (!a.value || !b.value) {
                                      return a.value == b.value;
                                  }
                                  const Value& old = before[*a.value];
                                  const Value& now = after[*b.value];
                                  return liesAlike(old.layout, now.layout) &&
                                         before.storageBytes(old.storage) == after.storageBytes(now.storage);
                              });
}

/// Takes the changed program, or else withdraws the decisions that led to it.
void adopt(Program changed, std::vector<Decision>& decisions, Compilation& compilation) {
    if (looksAlike(*compilation.program, changed)) {
        compilation.program = std::make_shared<const Program>(std::move(changed));
        return;
    }
    for (Decision& decision : decisions) {
        if (decision.verdict == Decision::Verdict::Accepted) {
            decision.verdict = Decision::Verdict::Refused;
            decision.basis = Decision::Class::Illegal;
            decision.reason =
                "Withdrawn: with the others of its kind, it would change the strides of an output. " +
                decision.reason;
        }
    }
}

std::vector<Decision> rewrite(Compilation& compilation, const Settings& settings, const PlanInputs& inputs) {
    std::set<std::string> named;
    for (const auto* pairs : {&inputs.fuse, &inputs.split}) {
        for (const auto& [first, second] : *pairs) {
            named.insert({first, second});
        }
    }
    Rewriting rewriting = rewritePatterns(*compilation.program, settings.rewritesOff, named);
    if (rewriting.graph) {
        adopt(decode(std::move(*rewriting.graph)), rewriting.decisions, compilation);
    }
    return rewriting.decisions;
}

bool hasOneUser(const Graph& graph, NodeId id) {
    const auto uses = [&](const Node& node) { return contains(node.inputs(), id); };
    const auto names = [&](const Term& output) {
        return output.is(Term::Kind::Node) && output.integer == id;
    };
    return std::ranges::count_if(graph.nodes, uses) == 1 && std::ranges::none_of(graph.outputs, names);
}

std::vector<Decision> reinplace(Compilation& compilation, const Settings& settings) {
    const auto functional = compilation.program;
    auto [inPlace, decisions] = checkScatters(*functional, settings.reinplace);
    if (!inPlace.empty()) {
        adopt(decode(functional->graph, inPlace), decisions, compilation);
    }
    const Program& program = *compilation.program;
    for (size_t i = 0; i < decisions.size(); ++i) {
        if (const auto outer = program.foldedScatters.find(functional->scatters[i].node);
            outer != program.foldedScatters.end() && hasOneUser(program.graph, outer->first)) {
            decisions[i].verdict = Decision::Verdict::Accepted;
            decisions[i].basis = Decision::Class::Heuristic;
            decisions[i].rule = "in_place";
            decisions[i].reason =
                fmt::format("In place as part of {}, which then writes only these elements.",
                            program.graph.nodes[outer->second].name);
        }
        if (const auto erased = program.erasedCopies.find(functional->scatters[i].node);
            erased != program.erasedCopies.end()) {
            decisions[i].reason += fmt::format(" {} is erased.", program.graph.nodes[erased->second].name);
        }
    }
    return decisions;
}

} // namespace

Compilation compile(const Graph& graph, const PlanInputs& inputs, const Job& job) {
    const Settings settings = Settings::parse(inputs.settings, graph.torch);
    Graph bound = bindSizes(graph, inputs.bindings);
    bound.torch = settings.torch;
    Compilation compilation;
    compilation.untouched = std::make_shared<const Program>(decode(std::move(bound)));
    compilation.program = compilation.untouched;
    Plan& plan = compilation.plan;
    plan.decisions = rewrite(compilation, settings, inputs);
    append(plan.decisions, reinplace(compilation, settings));

    plan.inputs = inputs;
    plan.inputs.costs.clear(); // The plan keeps only those that it asked for.
    std::set<std::string> asked;
    const auto costOf = [&](const Group& group) -> std::optional<Cost> {
        Work work = workOf(compilation.program, group, {}, settings);
        if (const auto known = inputs.costs.find(work.identity); known != inputs.costs.end()) {
            return plan.inputs.costs[work.identity] = known->second;
        }
        if (asked.insert(work.identity).second) {
            compilation.questions.push_back(std::move(work));
        }
        return std::nullopt;
    };
    const Program& program = *compilation.program;
    buildPlan(scheduleProgram(program, settings, resolveOverrides(program, inputs),
                              {costOf, inputs.measuredOn}, job),
              settings, compilation);
    plan.inputs.measuredOn = plan.inputs.costs.empty() ? "" : inputs.measuredOn;
    return compilation;
}

} // namespace fusebench

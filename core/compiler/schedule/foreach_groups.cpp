#include "core/compiler/schedule/foreach_groups.h"

#include "core/compiler/loops/shape.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// A kernel's parameters may take 32 KiB.
constexpr size_t mostPointers = 4000;

bool isForeach(const Node& node) {
    return node.target.starts_with("aten._foreach_");
}

size_t pointersOf(const Group& group) {
    size_t pointers = 0;
    for (const LoopNest& nest : group.nests) {
        pointers +=
            nest.stores.size() + std::ranges::count(nest.expressions(), Expr::Kind::Load, &Expr::kind);
    }
    return pointers;
}

/// Groups that are to share a launch. Their nests are moved together only at the end.
struct Bundle {
    GroupId group = 0;
    std::vector<LoopNest> nests;
    size_t pointers = 0;
};

} // namespace

bool runsForeach(const Program& program, const Group& group) {
    return std::ranges::any_of(group.nodes,
                               [&](NodeId node) { return isForeach(program.graph.nodes[node]); });
}

std::vector<Decision> groupForeach(const Program& program, GroupGraph& graph, const Overrides& overrides,
                                   bool isOn) {
    std::vector<Decision> decisions;
    std::vector<Bundle> bundles;
    for (GroupId id = 0; id < count(graph.groups()); ++id) {
        const Group& group = graph[id];
        if (group.isLibrary() || !runsForeach(program, group) ||
            !shapeOf(program, group.nest()).hasNoRows()) {
            continue;
        }
        const auto commonOp = [&](const Bundle& bundle) {
            return std::ranges::find_if(group.nodes, [&](NodeId node) {
                return isForeach(program.graph.nodes[node]) && graph[bundle.group].runs(node);
            });
        };
        const auto bundle = std::ranges::find_if(bundles, [&](const Bundle& each) {
            return commonOp(each) != group.nodes.end() && each.pointers + pointersOf(group) <= mostPointers &&
                   !overrides.separates(graph[each.group], group) && !graph.precedes(each.group, id) &&
                   !graph.precedes(id, each.group);
        });
        if (bundle == bundles.end()) {
            bundles.push_back({id, group.nests, pointersOf(group)});
            continue;
        }
        const std::string& op = program.graph.nodes[*commonOp(*bundle)].name;
        decisions.push_back({.first = program.nameOf(graph[bundle->group].members[0]),
                             .second = program.nameOf(group.members[0]),
                             .verdict = isOn ? Decision::Verdict::Accepted : Decision::Verdict::Refused,
                             .basis = isOn ? Decision::Class::Heuristic : Decision::Class::Forced,
                             .rule = "foreach",
                             .reason = isOn ? fmt::format("One launch runs {} of {}.",
                                                          counted(count(bundle->nests) + 1, "part"), op)
                                            : "Foreach kernels are switched off.",
                             .setting = "foreach"});
        if (isOn) {
            bundle->nests.push_back(group.nest());
            bundle->pointers += pointersOf(group);
            Group merged = combined(program, graph[bundle->group], group, {});
            merged.reads = graph[bundle->group].reads;
            append(merged.reads, group.reads);
            graph.merge(bundle->group, id, std::move(merged));
        }
    }
    for (Bundle& bundle : bundles) {
        graph.merge(bundle.group, bundle.group,
                    combined(program, graph[bundle.group], {}, std::move(bundle.nests)));
    }
    return decisions;
}

} // namespace fusebench

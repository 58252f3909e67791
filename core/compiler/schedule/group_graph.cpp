#include "core/compiler/schedule/group_graph.h"

#include "core/compiler/loops/lower.h"
#include "core/compiler/loops/normalize.h"
#include "core/support/containers.h"

#include <utility>

namespace fusebench {
namespace {

std::vector<ValueId> loadedValues(const LoopNest& nest) {
    std::vector<ValueId> values;
    for (const Expr& expression : nest.expressions()) {
        if (expression.kind == Expr::Kind::Load) {
            values.push_back(expression.value);
        }
    }
    sortUnique(values);
    return values;
}

Group libraryGroup(const Program& program, ValueId id) {
    Group group{std::nullopt, {id}, {}, {}};
    std::vector<NodeId> views;
    for (ValueId operand : program[id].operands) {
        for (; program[operand].isView; operand = program[operand].operands[0]) {
            views.push_back(program[operand].node);
            append(views, program[operand].aliases);
        }
        group.reads.push_back(operand);
    }
    sortUnique(group.reads);
    sortUnique(views);
    group.nodes = {program[id].node};
    append(group.nodes, views);
    return group;
}

} // namespace

GroupGraph::GroupGraph(const Program& program, const std::vector<bool>& stored)
    : makers_(program.values.size()), readers_(program.values.size()) {
    for (ValueId id = 0; id < count(program.values); ++id) {
        const Value& value = program[id];
        if (value.kind == Value::Kind::LibraryResult) {
            makers_[id] = makers_[value.operands[0]];
            groups_[makers_[id].value()].members.push_back(id);
            groups_[makers_[id].value()].nodes.push_back(value.node);
        } else if (value.kind == Value::Kind::Library ||
                   (stored[id] && value.kind != Value::Kind::Input && value.layout.elements() > 0)) {
            addGroup(program, stored, id);
        }
    }
    orderMutations(program);
}

void GroupGraph::addGroup(const Program& program, const std::vector<bool>& stored, ValueId id) {
    const GroupId group = count(groups_);
    if (program[id].kind == Value::Kind::Library) {
        groups_.push_back(libraryGroup(program, id));
    } else {
        const LoweredValue lowered = lowerValue(program, stored, id);
        const LoopNest nest = normalize(program, lowered.nest);
        groups_.push_back({nest, {id}, loadedValues(nest), lowered.nodes});
    }
    predecessors_.emplace_back();
    successors_.emplace_back();
    makers_[id] = group;
    for (const ValueId read : groups_[group].reads) {
        readers_[read].insert(group);
        if (const auto maker = makers_[read]) {
            addEdge(*maker, group);
        }
    }
}

void GroupGraph::addEdge(GroupId first, GroupId second) {
    if (first != second) {
        successors_[first].insert(second);
        predecessors_[second].insert(first);
    }
}

void GroupGraph::orderMutations(const Program& program) {
    std::map<ValueId, std::vector<GroupId>> earlierUsers; // By storage.
    for (ValueId id = 0; id < count(program.values); ++id) {
        const Value& value = program[id];
        auto& users = earlierUsers[value.storage];
        if (value.kind == Value::Kind::Input) {
            users.insert(users.end(), readers_[id].begin(), readers_[id].end());
        } else if (const auto writer = makers_[id]; writer && value.kind == Value::Kind::Mutation) {
            for (const GroupId user : users) {
                // Only a library call can use an input after it is overwritten.
                if (groups_[user].nest || user < *writer) {
                    addEdge(user, *writer);
                }
            }
            users.push_back(*writer);
        }
    }
}

std::optional<GroupId> GroupGraph::groupBetween(GroupId first, GroupId second) const {
    std::vector<bool> seen(groups_.size());
    seen[second] = true;
    std::vector<GroupId> waiting{first};
    for (size_t next = 0; next < waiting.size(); ++next) {
        for (const GroupId successor : successors_[waiting[next]]) {
            if (successor == second && next > 0) {
                return waiting[next];
            }
            if (!seen[successor]) {
                seen[successor] = true;
                waiting.push_back(successor);
            }
        }
    }
    return std::nullopt;
}

void GroupGraph::merge(GroupId first, GroupId second, LoopNest fused) {
    Group& kept = groups_[first];
    const Group gone = std::exchange(groups_[second], Group());
    for (const ValueId read : kept.reads) {
        readers_[read].erase(first);
    }
    for (const ValueId read : gone.reads) {
        readers_[read].erase(second);
    }
    kept.reads = loadedValues(fused);
    for (const ValueId read : kept.reads) {
        readers_[read].insert(first);
    }
    for (const ValueId member : gone.members) {
        makers_[member] = first;
    }
    kept.nest = std::move(fused);
    append(kept.members, gone.members);
    append(kept.nodes, gone.nodes);
    sortUnique(kept.members);
    sortUnique(kept.nodes);

    for (const GroupId predecessor : std::exchange(predecessors_[second], {})) {
        successors_[predecessor].erase(second);
        addEdge(predecessor, first);
    }
    for (const GroupId successor : std::exchange(successors_[second], {})) {
        predecessors_[successor].erase(second);
        addEdge(first, successor);
    }
}

std::vector<Group> GroupGraph::takeOrdered() {
    std::map<ValueId, GroupId> ready; // By last member.
    size_t total = 0;
    for (GroupId id = 0; id < count(groups_); ++id) {
        total += groups_[id].members.empty() ? 0 : 1;
        if (!groups_[id].members.empty() && predecessors_[id].empty()) {
            ready[groups_[id].members.back()] = id;
        }
    }
    std::vector<Group> ordered;
    while (!ready.empty()) {
        const GroupId id = ready.extract(ready.begin()).mapped();
        for (const GroupId successor : successors_[id]) {
            predecessors_[successor].erase(id);
            if (predecessors_[successor].empty()) {
                ready[groups_[successor].members.back()] = successor;
            }
        }
        ordered.push_back(std::move(groups_[id]));
    }
    require(ordered.size() == total, "the groups depend on each other in a cycle");
    return ordered;
}

} // namespace fusebench

#include "core/compiler/schedule/group_graph.h"

#include "core/compiler/loops/lower.h"
#include "core/compiler/loops/normalize.h"
#include "core/support/containers.h"

#include <unordered_set>
#include <utility>

namespace fusebench {
namespace {

std::vector<ValueId> readsOf(const Program& program, const std::vector<LoopNest>& nests) {
    std::vector<ValueId> values;
    for (const LoopNest& nest : nests) {
        for (const Expr& expression : nest.expressions()) {
            values.insert(values.end(), expression.kind == Expr::Kind::Load ? 1 : 0, expression.value);
        }
        for (const Store& store : nest.stores) {
            if (store.item) {
                values.push_back(program.baseOf(program[store.value].operands[0]));
            }
        }
    }
    sortUnique(values);
    return values;
}

Group libraryGroup(const Program& program, ValueId id) {
    Group group{.members = {id}, .nodes = {program[id].node}};
    for (ValueId operand : program[id].operands) {
        for (; program[operand].isView; operand = program[operand].operands[0]) {
            append(group.nodes, nodesRunFor(program, operand));
        }
        group.reads.push_back(operand);
    }
    sortUnique(group.reads);
    sortUnique(group.nodes);
    return group;
}

} // namespace

Group combined(const Program& program, const Group& first, const Group& second, std::vector<LoopNest> nests) {
    Group group{{}, first.members, readsOf(program, nests), first.nodes};
    group.nests = std::move(nests);
    append(group.members, second.members);
    append(group.nodes, second.nodes);
    sortUnique(group.members);
    sortUnique(group.nodes);
    return group;
}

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
    orderOverwrites(program);
    ranks_.resize(groups_.size());
    for (int rank = 0; const GroupId id : runningOrder()) {
        ranks_[id] = rank++;
    }
}

void GroupGraph::addGroup(const Program& program, const std::vector<bool>& stored, ValueId id) {
    const GroupId group = count(groups_);
    if (program[id].isExternal()) {
        groups_.push_back(libraryGroup(program, id));
    } else {
        const LoweredValue lowered = lowerValue(program, stored, id);
        groups_.push_back(combined(program, {.members = {id}, .nodes = lowered.nodes}, {},
                                   {normalize(program, lowered.nest)}));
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

void GroupGraph::orderOverwrites(const Program& program) {
    std::vector<std::vector<GroupId>> earlierUsers(program.values.size()); // By storage.
    for (ValueId id = 0; id < count(program.values); ++id) {
        auto& users = earlierUsers[program[id].storage];
        if (const auto writer = makers_[id]; writer && program[id].overwrites()) {
            for (const GroupId user : users) {
                // Only a library call can use an input after it is overwritten.
                if (!groups_[user].isLibrary() || user < *writer) {
                    addEdge(user, *writer);
                }
            }
            users = {*writer};
        }
        users.insert(users.end(), readers_[id].begin(), readers_[id].end());
    }
}

std::vector<GroupId> GroupGraph::reachable(GroupId start, GroupId end,
                                           const std::vector<std::set<GroupId>>& edges) const {
    const auto [low, high] = std::minmax(ranks_[start], ranks_[end]);
    std::vector<GroupId> found{start};
    std::unordered_set<GroupId> seen;
    for (size_t next = 0; next < found.size(); ++next) {
        for (const GroupId neighbour : edges[found[next]]) {
            if (ranks_[neighbour] > low && ranks_[neighbour] < high && seen.insert(neighbour).second) {
                found.push_back(neighbour);
            }
        }
    }
    found.erase(found.begin());
    return found;
}

std::optional<GroupId> GroupGraph::groupBetween(GroupId first, GroupId second) const {
    for (const GroupId group :
         ranks_[first] < ranks_[second] ? reachable(first, second, successors_) : std::vector<GroupId>()) {
        if (feeds(group, second)) {
            return group;
        }
    }
    return std::nullopt;
}

/// What the later one needs moves before the pair, and what needs the earlier one after it.
void GroupGraph::rankAsOne(GroupId first, GroupId second) {
    const auto byRank = [&](GroupId id) { return ranks_[id]; };
    const auto [earlier, later] = std::ranges::minmax({first, second}, {}, byRank);
    std::vector<GroupId> moving = reachable(later, earlier, predecessors_);
    std::vector<GroupId> after = reachable(earlier, later, successors_);
    std::ranges::sort(moving, {}, byRank);
    std::ranges::sort(after, {}, byRank);
    append(moving, {first, second});
    append(moving, after);
    std::vector<int> places(moving.size());
    std::ranges::transform(moving, places.begin(), byRank);
    std::ranges::sort(places);
    for (size_t i = 0; i < moving.size(); ++i) {
        ranks_[moving[i]] = places[i];
    }
}

void GroupGraph::merge(GroupId first, GroupId second, Group merged) {
    for (const GroupId id : {first, second}) {
        for (const ValueId read : std::exchange(groups_[id], Group()).reads) {
            readers_[read].erase(id);
        }
    }
    for (const ValueId read : merged.reads) {
        readers_[read].insert(first);
    }
    for (const ValueId member : merged.members) {
        makers_[member] = first;
    }
    groups_[first] = std::move(merged);
    if (first == second) {
        return;
    }
    rankAsOne(first, second);
    for (const GroupId predecessor : std::exchange(predecessors_[second], {})) {
        successors_[predecessor].erase(second);
        addEdge(predecessor, first);
    }
    for (const GroupId successor : std::exchange(successors_[second], {})) {
        predecessors_[successor].erase(second);
        addEdge(first, successor);
    }
}

std::vector<GroupId> GroupGraph::runningOrder() const {
    std::map<ValueId, GroupId> ready; // By last member.
    std::vector<size_t> waiting(groups_.size());
    size_t total = 0;
    for (GroupId id = 0; id < count(groups_); ++id) {
        total += groups_[id].members.empty() ? 0 : 1;
        waiting[id] = predecessors_[id].size();
        if (!groups_[id].members.empty() && waiting[id] == 0) {
            ready[groups_[id].members.back()] = id;
        }
    }
    std::vector<GroupId> order;
    while (!ready.empty()) {
        order.push_back(ready.extract(ready.begin()).mapped());
        for (const GroupId successor : successors_[order.back()]) {
            if (--waiting[successor] == 0) {
                ready[groups_[successor].members.back()] = successor;
            }
        }
    }
    require(order.size() == total, "the groups depend on each other in a cycle");
    return order;
}

OrderedGroups GroupGraph::takeOrdered() {
    OrderedGroups ordered;
    for (const GroupId id : runningOrder()) {
        ranks_[id] = count(ordered.groups);
        ordered.groups.push_back(std::move(groups_[id]));
        auto& before = ordered.predecessors.emplace_back();
        std::ranges::transform(predecessors_[id], std::back_inserter(before),
                               [&](GroupId other) { return ranks_[other]; });
    }
    return ordered;
}

} // namespace fusebench

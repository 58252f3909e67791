// The groups of a program and the order between them: a read after its write, and a write over an
// input or a scatter's target after every read of the old contents.
#pragma once

#include "core/compiler/schedule/group.h"

#include <set>

namespace fusebench {

/// Groups keep their number when others merge. A merged pair lives on under one of its two numbers.
using GroupId = int;

struct OrderedGroups {
    std::vector<Group> groups;
    std::vector<std::vector<int>> predecessors; ///< For each, the positions of those that it must wait for.
};

class GroupGraph {
public:
    /// One group for each library call, and for each stored value that has elements.
    GroupGraph(const Program& program, const std::vector<bool>& stored);

    /// Some of these are empty, since they were merged into others.
    const std::vector<Group>& groups() const { return groups_; }
    const Group& operator[](GroupId id) const { return groups_[id]; }
    /// Nothing for an input, or a value that no call makes.
    std::optional<GroupId> makerOf(ValueId value) const { return makers_[value]; }
    const std::set<GroupId>& readersOf(ValueId value) const { return readers_[value]; }

    /// Whether `second` must wait for `first`, with no other group between them on that path.
    bool feeds(GroupId first, GroupId second) const { return successors_[first].contains(second); }
    /// A group that must run after `first` and before `second`.
    std::optional<GroupId> groupBetween(GroupId first, GroupId second) const;
    bool precedes(GroupId first, GroupId second) const {
        return feeds(first, second) || groupBetween(first, second);
    }

    /// `second` becomes part of `first`, which may be the same group. Nothing may lie between them.
    void merge(GroupId first, GroupId second, Group merged);

    /// The groups in an order that can run, as near to the program's as it can be.
    OrderedGroups takeOrdered();

private:
    void addGroup(const Program& program, const std::vector<bool>& stored, ValueId id);
    void addEdge(GroupId first, GroupId second);
    void orderOverwrites(const Program& program);
    std::vector<GroupId> runningOrder() const;
    /// The groups that the edges lead to from `start`, as far as their ranks lie before that of `end`.
    std::vector<GroupId> reachable(GroupId start, GroupId end,
                                   const std::vector<std::set<GroupId>>& edges) const;
    void rankAsOne(GroupId first, GroupId second);

    std::vector<Group> groups_;
    std::vector<std::set<GroupId>> predecessors_;
    std::vector<std::set<GroupId>> successors_;
    /// Every edge leads to a higher rank, so a search for a path stays among the groups between its ends.
    std::vector<int> ranks_;
    std::vector<std::optional<GroupId>> makers_;
    std::vector<std::set<GroupId>> readers_;
};

/// The two as one group with these nests.
Group combined(const Program& program, const Group& first, const Group& second, std::vector<LoopNest> nests);

} // namespace fusebench

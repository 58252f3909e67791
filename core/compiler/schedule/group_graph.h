// The groups of a program and the order between them: a read after its write, and a write over an
// input after every read of it.
#pragma once

#include "core/compiler/schedule/group.h"

#include <set>

namespace fusebench {

/// Groups keep their number when others merge. A merged pair lives on under one of its two numbers.
using GroupId = int;

class GroupGraph {
public:
    /// One group for each library call, and for each stored value that has elements.
    GroupGraph(const Program& program, const std::vector<bool>& stored);

    const Group& operator[](GroupId id) const { return groups_[id]; }
    /// Nothing for an input, or a value that no step makes.
    std::optional<GroupId> makerOf(ValueId value) const { return makers_[value]; }
    const std::set<GroupId>& readersOf(ValueId value) const { return readers_[value]; }

    /// Whether `second` must wait for `first`, with no other group between them on that path.
    bool feeds(GroupId first, GroupId second) const { return successors_[first].contains(second); }
    /// A group that must run after `first` and before `second`.
    std::optional<GroupId> groupBetween(GroupId first, GroupId second) const;

    /// `second` becomes part of `first`.
    void merge(GroupId first, GroupId second, LoopNest fused);

    /// The groups in an order that can run, as near to the program's as it can be.
    std::vector<Group> takeOrdered();

private:
    void addGroup(const Program& program, const std::vector<bool>& stored, ValueId id);
    void addEdge(GroupId first, GroupId second);
    void orderMutations(const Program& program);

    std::vector<Group> groups_;
    std::vector<std::set<GroupId>> predecessors_;
    std::vector<std::set<GroupId>> successors_;
    std::vector<std::optional<GroupId>> makers_;
    std::vector<std::set<GroupId>> readers_;
};

} // namespace fusebench

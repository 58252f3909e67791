// The pairs of groups that are worth judging: those that touch a common tensor.
#pragma once

#include "core/compiler/schedule/group_graph.h"

namespace fusebench {

/// Two groups, each named by a member so that the pair outlives merges.
struct Candidate {
    ValueId first = 0;
    ValueId second = 0;
    int64_t sharedBytes = 0;
};

/// Those that share most come first. A matmul and its readers are left to the choice of templates.
/// Of the readers of a tensor that are not near each other, only neighbours are paired, for the record.
std::vector<Candidate> findCandidates(const Program& program, const GroupGraph& graph,
                                      const std::function<bool(const Candidate&)>& isNear);

/// The member of a group that stands for it where it reads `value`: the first one made after that.
ValueId readerIn(const Group& group, ValueId value);

} // namespace fusebench

// Names of scheduler nodes, and the groups that they ended up in.
#pragma once

#include "core/inductor/evidence.h"

namespace fusebench {

/// "op1" and "op2" for "op1_op2".
std::vector<std::string> membersOf(std::string_view name);

/// The final groups in order: from the IR after fusion or, lacking that, from the log's fusions.
std::vector<std::vector<std::string>> finalGroups(const Evidence& evidence);

/// The node that makes a buffer. Without IR, that is taken to be the one with the buffer's number.
std::string makerOf(const Evidence& evidence, const std::string& buffer);

} // namespace fusebench

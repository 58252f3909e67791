// A library call allocates all its results, but dumps give the types of only those that are used.
#pragma once

#include "core/graph/view.h"

#include <map>
#include <string_view>

namespace fusebench {

/// The bytes of each result of `op`, by position, as far as they follow from its first operand's dtype and
/// the sizes of the result at position `known`.
std::map<int, int64_t> resultBytes(std::string_view op, DType operand, int known, const Sizes& sizes);

} // namespace fusebench

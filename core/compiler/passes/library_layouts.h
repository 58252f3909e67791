// The strides that PyTorch's own kernels give their results, which a readable graph does not show. With the
// wrong ones, a view of such a result would seem to need a copy.
#pragma once

#include "core/compiler/passes/program.h"

namespace fusebench {

/// For result number `position` of an opaque call. `operands` are the layouts of its positional arguments,
/// where those are tensors. For an op that is not known to do otherwise, it is `contiguous`.
View libraryLayout(const Node& call, int64_t position, const std::vector<const View*>& operands,
                   const View& contiguous);

} // namespace fusebench

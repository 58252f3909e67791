// How a loop nest touches memory.
#pragma once

#include "core/compiler/loops/loop_nest.h"

namespace fusebench {

struct Access {
    ValueId value = -1;
    Index address;
    Mask mask;
    bool isStore = false;
    DType dtype = DType::F32;
    /// The distinct bytes that it can reach: the extents of the axes that it follows, within the value's
    /// size.
    int64_t bytes = 0;
    std::vector<int> indirectAxes; ///< Those along which a loaded value in its address varies.
};

/// The stores, then the loads.
std::vector<Access> accessesOf(const Program& program, const LoopNest& nest);

/// For each expression, the axes that it varies along, in ascending order.
std::vector<std::vector<int>> axesOfExpressions(const LoopNest& nest);

/// See Access::indirectAxes. `axesOf` is what axesOfExpressions() gives.
std::vector<int> indirectAxesOf(const Index& address, const std::vector<std::vector<int>>& axesOf);

/// For each axis, the bytes of the accesses that are contiguous along it.
std::vector<int64_t> contiguousBytes(const std::vector<Access>& accesses, int axisCount);

/// Each element that the nest reads, and each that it writes, counted once.
int64_t bytesMoved(const Program& program, const LoopNest& nest);

} // namespace fusebench

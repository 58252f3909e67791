// Runs a program on the host, a whole tensor at a time, in fp64, rounding each value to its dtype.
// It uses no loops, layouts or generated code, so on small cases it checks all of those, the
// reference kernels included.
#pragma once

#include "core/compiler/passes/program.h"
#include "core/formats/files/safetensors.h"
#include <array>

namespace fusebench {

/// Returns the same tensors as a run of the plan does (see tensors.h). Throws WorkError for a library call.
NamedTensors interpret(const Program& program, const NamedTensors& inputs);

/// One value that depends on no input, with only what it needs.
HostTensor interpretConstant(const Program& program, ValueId value);

Scalar applyOp(const PointwiseOp& op, const std::array<Scalar, 3>& operands, bool onReals);

} // namespace fusebench

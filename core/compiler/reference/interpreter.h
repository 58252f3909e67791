// Runs a program on the host, a whole tensor at a time, in fp64, rounding each value to its dtype.
// It uses no loops, layouts or generated code, so on small cases it checks all of those, the
// reference kernels included.
#pragma once

#include "core/compiler/passes/program.h"
#include "core/formats/files/safetensors.h"

namespace fusebench {

/// Returns the same tensors as a run of the plan does (see tensors.h). Throws WorkError for a library call.
NamedTensors interpret(const Program& program, const NamedTensors& inputs);

} // namespace fusebench

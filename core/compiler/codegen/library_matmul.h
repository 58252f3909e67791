// A matmul as a call of the device's library.
#pragma once

#include "core/compiler/codegen/generate.h"
#include "core/compiler/codegen/signature.h"
#include "core/plan/candidate.h"

namespace fusebench {

/// The result, then the operands.
Signature matmulSignature(const Program& program, ValueId matmul);
/// Its buffers are the signature's.
Routine matmulRoutine(const Program& program, ValueId matmul);
/// Equal for matmuls that ask the same of the library.
std::string matmulIdentity(const Program& program, ValueId matmul);

/// The same matmul as a kernel, whose config is the library's algorithm.
KernelSpec asLibraryKernel(KernelSpec bareTemplate, ValueId matmul);
TuningSpace librarySpace();
Routine libraryKernelRoutine(const KernelSpec& kernel, const Config& config);

} // namespace fusebench

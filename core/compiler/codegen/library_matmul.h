// A matmul as a call of the device's library.
#pragma once

#include "core/compiler/codegen/signature.h"
#include "core/plan/candidate.h"

namespace fusebench {

/// The result, then the operands.
Signature matmulSignature(const Program& program, ValueId matmul);
/// Its buffers are the signature's.
Routine matmulRoutine(const Program& program, ValueId matmul);
/// Equal for matmuls that ask the same of the library.
std::string matmulIdentity(const Program& program, ValueId matmul);

} // namespace fusebench

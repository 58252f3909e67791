// What the generators of the different kinds of CUDA kernel take from each other.
#pragma once

#include "core/compiler/codegen/generate.h"

namespace fusebench {

/// The device code that every kernel starts with.
std::string cudaPrelude();

/// A pointwise kernel's constants, and its body as the function `run`, whose first parameter is its block's
/// number.
std::string cudaPointwiseFunction(const KernelSpec& kernel, const Config& config, const std::string& prefix);

Routine generateCudaForeach(const KernelSpec& kernel, const Config& config);

TuningSpace cudaTemplateSpace(const KernelSpec& kernel);
Routine generateCudaTemplate(const KernelSpec& kernel, const Config& config);

} // namespace fusebench

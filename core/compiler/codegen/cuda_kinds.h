// What the generators of the different kinds of CUDA kernel take from each other.
#pragma once

#include "core/compiler/codegen/generate.h"

namespace fusebench {

/// The device code that every kernel starts with.
std::string cudaPrelude();

/// One part of a foreach kernel: its constants, and its body as the function `run`, whose first parameter is
/// its block's number. If it makes totals, its last ones are its temporaries, and one block of `finish`
/// merges them.
Routine cudaPartFunctions(const KernelSpec& kernel, const Config& config, const std::string& prefix);

constexpr int partFinishThreads = 128;

Routine generateCudaRows(const KernelSpec& kernel, const Config& config);
/// As a part, which needs no second launch and no cluster.
Routine cudaRowsFunction(const KernelSpec& kernel, const Config& config, const std::string& prefix);
Routine generateCudaForeach(const KernelSpec& kernel, const Config& config);

TuningSpace portableTemplateSpace(const KernelSpec& kernel);
Routine generatePortableTemplate(const KernelSpec& kernel, const Config& config);

TuningSpace fewRowsTemplateSpace(const KernelSpec& kernel);
Routine generateFewRowsTemplate(const KernelSpec& kernel, const Config& config);

/// Whether it fills a tile, and adds at most a bias before it rounds.
bool suitsHopperTemplate(const KernelSpec& kernel);
TuningSpace hopperTemplateSpace(const KernelSpec& kernel);
Routine generateHopperTemplate(const KernelSpec& kernel, const Config& config);

} // namespace fusebench

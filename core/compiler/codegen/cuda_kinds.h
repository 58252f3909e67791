// What the generators of the different kinds of CUDA kernel take from each other.
#pragma once

#include "core/compiler/codegen/generate.h"

namespace fusebench {

/// The device code that every kernel starts with.
std::string cudaPrelude();

struct PartForm {
    std::string prefix;          ///< Of its functions' declarations.
    int64_t prefetchedBytes = 0; ///< Its share of what a launch may ask for early.
};

/// One part of a foreach kernel: its constants, and its body as the function `run`, whose first parameter is
/// its block's number. If it makes totals, its last ones are its temporaries, and one block of `finish`
/// merges them. After a prologue, the last parameter is a function that runs it.
Routine cudaPartFunctions(const KernelSpec& kernel, const Config& config, const PartForm& form);

constexpr int partFinishThreads = 128;

Routine generateCudaRows(const KernelSpec& kernel, const Config& config);
/// As a part, which needs no second launch and no cluster.
Routine cudaRowsFunction(const KernelSpec& kernel, const Config& config, const PartForm& form);
/// A prologue has the threads of its launch, and holds its one row.
Config prologueConfig(const Config& launch);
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

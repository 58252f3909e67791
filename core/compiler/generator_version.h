// Which trials still hold: those whose kernels would be generated and built the same today.
#pragma once

#include "core/compiler/compile.h"

namespace fusebench {

/// A hash of the build flags, and of the code, launches and starting configs that the probes get, comments
/// aside. So it follows what is generated, and not how the generator is written. There is one for cpu and one
/// for all GPUs.
std::string generatorVersion(const Target& target);

/// The graphs of resources/generator, compiled. They have every kind of kernel, and every way to write a
/// value.
std::vector<Compilation> compileProbes();

/// What the hash takes of a source.
std::string withoutComments(std::string_view source);

} // namespace fusebench

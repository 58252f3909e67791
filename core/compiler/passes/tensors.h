// The named tensors that go into a run of a program, and those that come out.
#pragma once

#include "core/compiler/passes/program.h"
#include "core/formats/files/safetensors.h"

namespace fusebench {

/// Lays tensors, keyed by placeholder name, into the memory of each input storage.
/// Throws InputError naming `file` if one is missing or has another type.
std::map<ValueId, std::string> inputMemory(const Program& program, const NamedTensors& tensors,
                                           const std::string& file);

/// "output_0", "output_1", ... and every input under its own name. An output that is None leaves
/// its number out; one that is a number becomes a scalar. `read` gives a value as it stands after the run.
NamedTensors resultTensors(const Program& program, const std::function<HostTensor(ValueId)>& read);

} // namespace fusebench

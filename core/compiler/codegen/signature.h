// A loop nest's interface: the pointers that it takes, and an identity that ignores names and numbering.
#pragma once

#include "core/compiler/loops/loop_nest.h"

namespace fusebench {

struct Parameter {
    ValueId value = -1; ///< The pointer is to the start of this value's storage.
    bool isWritten = false;
    bool mayAlias = false; ///< Another parameter reaches the same memory, and one of them is written.
    ValueId memory = -1;   ///< The value's storage, or the one that it is written over.
};

struct Signature {
    std::vector<Parameter> parameters; ///< Loads in order of first use, then stores.
    bool checksIndices = false;        ///< The fault flag follows the parameters.
    bool needsWideIndices = false;     ///< Some index does not fit in 32 bits.
    /// See Launch. Then no pointer is `__restrict__`, which would let a load pass the wait.
    bool overlapsEarlier = false;

    int positionOf(ValueId value) const;
    /// 0, 1, ... for the parameters, and the next number for the fault flag if there is one.
    std::vector<int> buffers() const;
    const char* indexType() const { return needsWideIndices ? "i64" : "int"; }
};

/// For the storages that a kernel writes over one that it reads: which one.
using Overwrites = std::map<ValueId, ValueId>;

Signature signatureOf(const Program& program, const LoopNest& nest, const Overwrites& overwrites = {});

/// Equal for nests that do the same to their parameters, in whatever graph or layer.
std::string canonicalText(const Program& program, const LoopNest& nest, const Signature& signature);

} // namespace fusebench

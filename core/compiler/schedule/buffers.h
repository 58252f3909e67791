// Gives stored values their memory. A kernel writes over an input that it is the last to need, and a later
// call takes over a buffer that has fallen free. Of the graph's inputs, only donated ones serve for either.
#pragma once

#include "core/compiler/codegen/signature.h"
#include "core/compiler/schedule/group.h"
#include "core/compiler/schedule/settings.h"

namespace fusebench {

/// The storages that a group touches. It does not depend on the order of the calls.
struct Footprint {
    /// An output and an input of the same type and size.
    struct Pairing {
        ValueId output = 0;
        ValueId input = 0;
        std::string obstacle; ///< Why the kernel itself cannot write the one over the other.
    };

    std::vector<ValueId> reads;
    std::vector<ValueId> made; ///< Those that begin with it.
    std::vector<Pairing> pairings;
    bool choosesItsMemory = false; ///< As an opaque library call does.
};

Footprint footprintOf(const Program& program, const Group& group);

struct Allocation {
    std::vector<ValueId> homes;         ///< For each storage, the first one in its buffer.
    std::vector<Overwrites> overwrites; ///< For each call.
    std::vector<Decision> decisions;
    int64_t peakBytes = 0;
    int peakCall = 0;
};

/// `order` has the positions of the footprints, as the calls run.
Allocation allocate(const Program& program, const std::vector<Footprint>& footprints,
                    const std::vector<int>& order, const Settings& settings);
/// Just Allocation::peakBytes.
int64_t peakOf(const Program& program, const std::vector<Footprint>& footprints,
               const std::vector<int>& order, const Settings& settings);

/// For each storage: whether it is needed after the graph has run.
std::vector<bool> keptStorages(const Program& program);

} // namespace fusebench

// What the tuner needs of a kernel, whichever compiler made it.
#pragma once

#include "core/catalog/catalog.h"
#include "core/tuning/bench.h"

namespace fusebench {

/// One distinct kernel, as the first graph that has it names it.
struct Task {
    std::string name;
    std::string key; ///< See Kernel::key().
    std::string graph;
    RowId run = 0;
    double cost = 0;   ///< Over all its launches in all the graphs, in a unit that all tasks share.
    std::string sizes; ///< See Setup.
    /// With `isTame`, every index is 0. Throws WorkError with the reason if the kernel cannot be run.
    std::function<Tunable(Bench& bench, bool isTame, const Job& job)> tunable;
};

/// Whether the originals of mutated arguments keep within the plan's peak. As in Inductor, a training
/// forward does not bother, since the backward's peak is higher.
inline bool optimizesMemory(std::optional<bool> wish, Phase phase) {
    return wish.value_or(phase != Phase::Forward);
}

} // namespace fusebench

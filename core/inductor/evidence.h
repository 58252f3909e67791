// A dump, parsed.
#pragma once

#include "core/formats/inductor/provenance.h"
#include "core/formats/inductor/scheduler_ir.h"
#include "core/formats/inductor/wrapper.h"
#include "core/inductor/dump.h"

namespace fusebench {

struct Evidence {
    std::optional<Graph> readable; ///< With layouts, module paths and donated inputs, where known.
    std::optional<Graph> transformed;
    std::optional<Wrapper> wrapper;
    std::optional<SchedulerIr> irBefore;
    std::optional<SchedulerIr> irAfter;
    std::optional<FusionLog> log;
    NodesByCall provenance;
    TraceFacts facts;
    Phase phase = Phase::Unknown;
    std::optional<std::string> torchVersion;
    std::optional<std::string> gpu;
    Bindings sizes;

    /// The graph whose nodes Inductor's plan names, or else the nearest to it. Null if there is none.
    const Graph* plannedGraph() const {
        return transformed ? &*transformed : (readable ? &*readable : nullptr);
    }
    const SchedulerIr* ir() const { return irAfter ? &*irAfter : (irBefore ? &*irBefore : nullptr); }
    bool tellsOfAPlan() const { return wrapper || irAfter || irBefore || log; }
};

/// A part that cannot be read is left out, with a warning. `bound` sizes replace the wrapper's own.
Evidence readEvidence(const Dump& dump, const Job& job, const Bindings& bound = {});

} // namespace fusebench

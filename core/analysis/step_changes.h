// What made the difference between two runs of a model: modules, ops, idle causes, versions and settings.
#pragma once

#include "core/analysis/summary.h"

namespace fusebench {

struct StepChanges {
    /// The largest first, by the two median steps. With no rows unless both are profiled on one kind of
    /// device.
    Table parts = tableWith("model_name by name phase before_us after_us change_us");
    Table settings = tableWith("model_name name before after");

    /// Adds the rows of one model. Returns a sentence on the largest, or nothing if there are none.
    std::string add(const Summary& before, const Summary& after);
};

} // namespace fusebench

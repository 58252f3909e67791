// The settings under which a model was compiled, so that no advice is to turn on what is on.
#pragma once

#include "core/catalog/catalog.h"
#include "core/formats/trace/torch_settings.h"

namespace fusebench {

/// What the model's files tell, over the defaults of those switches that govern fusion.
NamedSettings settingsOf(const PlanReport& report);

/// Takes a switch that is on out of the `setting` of Inductor's refusals, and says so in their reasons.
void dropSettingsThatAreOn(PlanReport& report);

/// Whether turning it on lets Inductor fuse more. Other settings are thresholds, or forbid something.
bool enablesFusion(const std::string& setting);

} // namespace fusebench

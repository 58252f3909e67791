// Gives the calls and kernels of Inductor's plan the times that an imported profile measured.
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

/// A time is given only where no other graph of the model could be meant.
void linkProfile(const Database& database, PlanReport& report);

} // namespace fusebench

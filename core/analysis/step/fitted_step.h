// The profiled step, drawn to the length that it has without the profiler.
#pragma once

#include "core/analysis/step/account.h"

namespace fusebench {

/// Each idle span is shortened as its cause is in the account, and what follows moves up. Kernels keep their
/// times. Nothing if that changes next to nothing, or if other ranks would no longer line up.
std::optional<Account> fittedToWallTime(const Account& account);

/// The sentence that must stand beside its picture.
std::string describeFitting(const Account& profiled);

} // namespace fusebench

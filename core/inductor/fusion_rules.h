// What Inductor's logged reasons mean.
#pragma once

#include "core/plan/plan.h"

namespace fusebench {

struct FusionRule {
    std::string_view words; ///< A part of the logged reason.
    std::string_view name;
    Decision::Class basis;
    std::string_view sentence;
    std::string_view setting; ///< Under torch._inductor.config. Empty if none governs it.
    bool showsIndices = false;
};

/// For words that we do not know, a rule that says so.
const FusionRule& ruleFor(std::string_view loggedReason);

} // namespace fusebench

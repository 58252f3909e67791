// What `explain` prints.
#pragma once

#include "core/workbench/explaining.h"

namespace fusebench {

struct Answer {
    std::string text;
    Table table; ///< The same, for --json.
};

Answer answerAbout(const std::vector<Explanation>& explanations, const std::string& a, const std::string& b);

/// The costliest `top` of all the plans together.
Answer answerWithMissedFusions(const std::vector<PlanReport>& reports,
                               const std::vector<std::string>& kernels, int top);

} // namespace fusebench

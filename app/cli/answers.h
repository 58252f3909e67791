// What `explain` prints.
#pragma once

#include "core/analysis/summary.h"
#include "core/workbench/explaining.h"

namespace fusebench {

struct Answer {
    std::string text;
    Table table; ///< The same, for --json.
};

Answer answerAbout(const std::vector<Explanation>& explanations, const std::string& a, const std::string& b);

/// Throws InputError if no call matches.
Answer answerAboutKernel(const std::vector<Summary>& summaries, const std::string& pattern, int top);

/// The costliest `top` of all the plans together.
Answer answerWithMissedFusions(const std::vector<PlanReport>& reports,
                               const std::vector<std::string>& kernels, int top);

} // namespace fusebench

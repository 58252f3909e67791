// The step of the open graph's model, as the window shows it.
#pragma once

#include "core/analysis/summary.h"
#include "core/layout/lanes.h"
#include "core/workbench/document.h"

namespace fusebench {

struct Step {
    explicit Step(Summary whole);

    Summary summary;
    std::optional<Account> fitted; ///< See fittedToWallTime().
    Lanes lanes;
    std::string trunk; ///< See trunkOf().

    /// The position of the document's plan. Nothing if the summary is of another.
    std::optional<int> planOf(const Document& document) const;
    /// The account whose times the lanes have.
    const Account& drawn() const { return fitted ? *fitted : summary.account; }
    /// A sentence on what the profiler added, and whether the lanes show it. Empty if hardly anything.
    std::string describeSlowing() const;
    /// Without the trunk.
    std::string shortModule(const std::string& module) const;
    /// The costliest launch of the folded module, or of those within it.
    std::optional<Whereabouts> costliestIn(const std::string& module) const;
    std::optional<int> findingOnIdle(IdleCause cause, const CodePlace& place) const;
    std::optional<int> findingOnIdleAt(double timeUs) const;
    /// Where the evidence for a place or a finding is shown best.
    const char* pageOf(const std::optional<Whereabouts>& where, std::optional<int> finding) const;
};

} // namespace fusebench

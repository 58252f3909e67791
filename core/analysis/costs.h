// What each call of some plans costs, all in one unit, by the best evidence that there is for all of them.
#pragma once

#include "core/catalog/catalog.h"

namespace fusebench {

struct Costs {
    enum class Basis : std::uint8_t {
        Profile,     ///< Every call's time in the user's model.
        KernelTimes, ///< Every generated kernel's, by trials or a profile. Library calls have none.
        Bytes,       ///< An estimate: the bytes that each call moves.
    };

    Basis basis = Basis::Bytes;
    std::string deviceModel;
    /// For each report and each of its calls: microseconds or bytes, of one run.
    std::vector<std::vector<std::optional<double>>> ofCalls;
    /// How often each report's graph runs in one step of the model. Without a profile, once.
    std::vector<double> runs;
    double outsideUs = 0; ///< Other GPU work in a profiled step, such as an eager optimiser's.
    double total = 0;
    /// Says whether the figures are measured, imported or estimated, and what they leave out.
    std::string description;

    bool isTime() const { return basis != Basis::Bytes; }
    /// "1.20 ms" or "48.0 MiB"
    std::string format(double cost) const;
};

/// Forward and backward in one, before they are parted. It never runs.
bool isJoint(const GraphRecord& graph);

/// The reports are of one model. A kernel of Inductor's counts with the config that the model runs, and a
/// native one with its best.
Costs costsOf(std::span<const PlanReport> reports);

/// Over all its launches in one run of the graph. `costs` are those of the report alone.
std::vector<std::optional<double>> costsOfKernels(const PlanReport& report, const Costs& costs);
/// The plan must have a kernel.
int costliestKernel(const PlanReport& report);

} // namespace fusebench

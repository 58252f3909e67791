// Times single steps of native plans on one device, for the choices and the what-ifs that depend on them.
// Each is checked against the reference, and stored as a trial, so that no step is measured twice.
#pragma once

#include "core/compiler/compile.h"
#include "core/store/results.h"
#include "core/tuning/bench.h"

namespace fusebench {

struct StepTime {
    std::optional<Timing> timing;
    Config config;
    Resources resources;
    std::string failure; ///< If there is no timing.
};

class StepTimer {
public:
    /// The database must be open for writing. Throws WorkError if the device cannot be used.
    StepTimer(Database& database, Bench& bench, CachePolicy cache, const Job& job);

    const Setup& setup() const { return setup_; }

    /// A template is tuned, since its starting config says little. Any other kernel runs with its starting
    /// config.
    std::vector<StepTime> time(const std::vector<Work>& steps, RowId run);

    /// Measures the open questions and compiles again, until there are none. What was measured elsewhere is
    /// dropped.
    Compilation settle(const Graph& graph, PlanInputs inputs, RowId run);

private:
    StepTime timeStart(const Tunable& step, const std::vector<Trial>& known, RowId run);
    StepTime tune(const Tunable& step, const KnownResults& known, RowId run);
    void keep(const Trial& trial, const Tunable& step, RowId run);

    Database& database_;
    Bench& bench_;
    const Job& job_;
    Setup setup_;
    bool hasWarned_ = false;
};

} // namespace fusebench

// Times single calls of native plans on one device, for the choices and the what-ifs that depend on them.
// Each is checked against the reference, and stored as a trial, so that no call is measured twice.
#pragma once

#include "core/analysis/what_if.h"
#include "core/compiler/compile.h"
#include "core/store/results.h"
#include "core/tuning/bench.h"

namespace fusebench {

class CallTimer {
public:
    /// The database must be open for writing. Throws WorkError if the device cannot be used.
    CallTimer(Database& database, Bench& bench, CachePolicy cache, const Job& job);

    const Setup& setup() const { return setup_; }

    /// A template is tuned, since its starting config says little. Any other kernel runs with its starting
    /// config.
    std::vector<CallTime> time(const std::vector<Work>& calls, RowId run);

    /// Measures the open questions and compiles again, until there are none. What was measured elsewhere is
    /// dropped.
    Compilation settle(const Graph& graph, PlanInputs inputs, RowId run);

    /// Times the changed calls of both sides.
    void measure(WhatIf& whatIf);

private:
    CallTime timeStart(const Tunable& call, const std::vector<Trial>& known, RowId run);
    CallTime tune(const Tunable& call, const KnownResults& known, RowId run);
    void keep(const Trial& trial, const Tunable& call, RowId run);

    Database& database_;
    Bench& bench_;
    const Job& job_;
    Setup setup_;
    bool hasWarned_ = false;
};

} // namespace fusebench

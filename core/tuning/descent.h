// Coordinate descent, by Inductor's rules, as a pure function over an Evaluator.
#pragma once

#include "core/plan/config.h"

namespace fusebench {

class Evaluator {
public:
    virtual ~Evaluator() = default;
    /// The config's cost, or nothing if it failed. No config is asked for twice in one search.
    virtual std::optional<double> evaluate(const Config& config) = 0;
    /// These may be asked for soon, likeliest first. It replaces what was said before.
    virtual void prefetch(const std::vector<Config>& /*configs*/) {}
    /// What follows if the config that is evaluated next should win. Most do not.
    virtual void speculate(const Config& /*config*/) {}
    virtual bool shouldStop() const { return false; }
};

struct DescentOptions {
    /// When a sweep stalls, try every combination of values within `radius` steps.
    bool allDirections = false;
    int radius = 1;
    /// A neighbour must cost less than this share of the best. The default is Inductor's.
    double gainingRatio = 0.999;
};

struct DescentResult {
    Config best;
    std::optional<double> cost; ///< Nothing if every config failed.
    bool complete = true;       ///< False if the evaluator asked to stop.
};

/// Starts from the cheapest of `starts`; the first is evaluated whatever happens. Changes one field
/// at a time, moves as soon as a neighbour is more than 0.1% cheaper, and sweeps until none is.
/// Then it tries the `rivals`, and goes on from any that is cheaper still.
DescentResult descend(const Space& space, const std::vector<Config>& starts, Evaluator& evaluator,
                      const DescentOptions& options = {}, const std::vector<Config>& rivals = {});

/// In the order in which a sweep from that field meets them.
std::vector<Config> neighboursOf(const Space& space, const Config& config, size_t firstField = 0);

} // namespace fusebench

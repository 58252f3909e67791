#include "core/tuning/descent.h"

#include "core/support/containers.h"

#include <map>

namespace fusebench {
namespace {

/// The values within `radius` steps, upwards first.
std::vector<std::int64_t> neighbourValues(const Field& field, std::int64_t value, int radius) {
    const bool doubles = field.scale == Field::Scale::PowerOfTwo;
    const std::int64_t reach = field.scale == Field::Scale::Categorical ? field.maximum - field.minimum
                                                                        : std::max(radius, field.reach);
    std::vector<std::int64_t> values;
    for (const bool upwards : {true, false}) {
        std::int64_t next = value;
        for (std::int64_t step = 0; step < reach; ++step) {
            next =
                doubles ? (upwards ? next * 2 : next / 2) : next + (upwards ? field.stride : -field.stride);
            if (next < field.minimum || next > field.maximum) {
                break;
            }
            values.push_back(next);
        }
    }
    return values;
}

class Descent {
public:
    Descent(const Space& space, Evaluator& evaluator, const std::vector<Config>& rivals)
        : space_(space), evaluator_(evaluator), rivals_(rivals) {}

    DescentResult run(const std::vector<Config>& starts, const DescentOptions& options) {
        gainingRatio_ = options.gainingRatio;
        result_.best = starts.at(0);
        prefetchNeighbours(0, starts);
        result_.cost = costs_[starts[0]] = evaluator_.evaluate(starts[0]);
        for (const Config& start : starts) {
            tryConfig(start, 1);
        }
        while (sweep() || (options.allDirections && tryAllDirections(options.radius)) || tryAll(rivals_)) {
        }
        return result_;
    }

private:
    void prefetch(std::vector<Config> configs) {
        std::erase_if(
            configs, [&](const Config& config) { return costs_.contains(config) || !space_.allows(config); });
        if (result_.complete) {
            evaluator_.prefetch(configs);
        }
    }

    void prefetchNeighbours(size_t firstField, std::vector<Config> configs = {}) {
        append(configs, neighboursOf(space_, result_.best, firstField));
        append(configs, rivals_);
        prefetch(configs);
    }

    void speculatePast(const Config& config, size_t nextField) {
        const auto isNew = [&](const Config& each) { return !costs_.contains(each); };
        if (result_.complete && isNew(config) && space_.allows(config)) {
            const std::vector<Config> next = neighboursOf(space_, config, nextField);
            if (const auto first = std::ranges::find_if(next, isNew); first != next.end()) {
                evaluator_.speculate(*first);
            }
        }
    }

    /// Moves to the config if it costs less than `factor` times the best.
    bool tryConfig(const Config& config, double factor) {
        if (!costs_.contains(config)) {
            if (!space_.allows(config)) {
                return false;
            }
            result_.complete = result_.complete && !evaluator_.shouldStop();
            if (!result_.complete) {
                return false;
            }
            costs_[config] = evaluator_.evaluate(config);
        }
        const auto cost = costs_[config];
        if (!cost || (result_.cost && *cost >= *result_.cost * factor)) {
            return false;
        }
        result_.best = config;
        result_.cost = cost;
        return true;
    }

    bool sweep() {
        bool improved = false;
        for (size_t i = 0; i < space_.fields.size(); ++i) {
            const Field& field = space_.fields[i];
            prefetchNeighbours(i);
            // Both directions start from the value that the field had on entry.
            for (const std::int64_t value : neighbourValues(field, result_.best[field.name], 1)) {
                const Config config = result_.best.with(field.name, value);
                speculatePast(config, i + 1);
                improved = tryConfig(config, gainingRatio_) || improved;
            }
        }
        return improved;
    }

    bool tryAllDirections(int radius) {
        std::vector<Config> configs{result_.best};
        for (const Field& field : space_.fields) {
            const std::vector<Config> soFar = configs;
            for (const std::int64_t value : neighbourValues(field, result_.best[field.name], radius)) {
                for (const Config& config : soFar) {
                    configs.push_back(config.with(field.name, value));
                }
            }
        }
        return tryAll(configs);
    }

    bool tryAll(const std::vector<Config>& configs) {
        prefetch(configs);
        bool improved = false;
        for (const Config& config : configs) {
            improved = tryConfig(config, gainingRatio_) || improved;
        }
        return improved;
    }

    const Space& space_;
    Evaluator& evaluator_;
    const std::vector<Config>& rivals_;
    std::map<Config, std::optional<double>> costs_;
    double gainingRatio_ = 1;
    DescentResult result_;
};

} // namespace

std::vector<Config> neighboursOf(const Space& space, const Config& config, size_t firstField) {
    std::vector<Config> configs;
    for (size_t i = 0; i < space.fields.size(); ++i) {
        const Field& field = space.fields[(firstField + i) % space.fields.size()];
        for (const std::int64_t value : neighbourValues(field, config[field.name], 1)) {
            configs.push_back(config.with(field.name, value));
        }
    }
    return filtered(configs, [&](const Config& each) { return space.allows(each); });
}

DescentResult descend(const Space& space, const std::vector<Config>& starts, Evaluator& evaluator,
                      const DescentOptions& options, const std::vector<Config>& rivals) {
    return Descent(space, evaluator, rivals).run(starts, options);
}

} // namespace fusebench

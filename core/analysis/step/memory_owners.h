// Who owns a step's memory. All of it is computed from the plans, but for the optimizers' state.
#pragma once

#include "core/analysis/step/account.h"

namespace fusebench {

enum class Owner : std::uint8_t {
    Parameters,
    OptimizerState,
    Inputs,
    SavedActivations,
    Gradients,
    Temporaries
};

constexpr auto enumNames(Owner) {
    return std::array{"parameters",        "optimizer state", "inputs",
                      "saved activations", "gradients",       "temporaries"};
}

/// Tensors of one owner, folded module, type and line.
struct Possession {
    Owner owner = Owner::Parameters;
    std::string module;
    std::string shape;
    CodePlace place;
    int tensors = 0;
    int64_t bytes = 0;
};

/// What is live while one item of the account runs.
struct MemoryLevel {
    int item = 0;
    std::array<int64_t, enumNames(Owner()).size()> bytes{};

    int64_t& of(Owner owner) { return bytes.at(static_cast<size_t>(owner)); }
    int64_t of(Owner owner) const { return bytes.at(static_cast<size_t>(owner)); }
    int64_t total() const;
};

struct MemoryAccount {
    /// Of parameters, optimizer state and saved activations, the largest first.
    std::vector<Possession> possessions;
    std::vector<MemoryLevel> levels; ///< In order of time. A plan with a buffer of unknown size has none.

    /// Null without levels.
    const MemoryLevel* peak() const;
};

MemoryAccount memoryOf(const std::vector<DescribedPlan>& plans, const Account& account);

} // namespace fusebench

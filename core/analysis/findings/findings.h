// What to change in a model, ranked by the share of its step that would go. docs/findings.md has each kind's
// method.
#pragma once

#include "core/analysis/step/account.h"

namespace fusebench {

/// Where a row's evidence is.
struct Whereabouts {
    int plan = 0; ///< A position among the model's plans.
    int call = 0;
    std::optional<int> otherCall; ///< The earlier party of a missed fusion.
    std::optional<int> decision;
    std::optional<BufferId> buffer;
};

struct Finding {
    enum class Kind : std::uint8_t {
        HostBound,
        Sync,
        GraphBreak,
        Recompile,
        DataLoading,
        HostCode,
        Communication,
        LateRank,
        DenseCausalMask,
        RepeatedHeads,
        ConvolutionAsMatmul,
        LayoutCopies,
        MissedFusion,
        ScatterCopies,
        BelowCopyRate,
        Spills,
        FasterConfig,
    };
    /// What the advice asks for.
    enum class Action : std::uint8_t { Source, Setting, Backend, Apply };

    Kind kind = Kind::HostBound;
    std::string subject; ///< What is wrong, in a few words.
    std::string evidence;
    Action action = Action::Source;
    std::string advice;
    std::string setting;        ///< For that action, as `optimize --with` takes it.
    std::optional<double> gain; ///< In a step, in the unit of the costs.
    std::string how;            ///< Begins with "measured" or "estimated".
    CodePlace place;
    std::string module; ///< Folded.
    std::optional<Whereabouts> where;
};

constexpr auto enumNames(Finding::Kind) {
    return std::array{"host_bound",        "sync",           "graph_break",           "recompile",
                      "data_loading",      "host_code",      "communication",         "late_rank",
                      "dense_causal_mask", "repeated_heads", "convolution_as_matmul", "layout_copies",
                      "missed_fusion",     "scatter_copies", "below_copy_rate",       "spills",
                      "faster_config"};
}

constexpr auto enumNames(Finding::Action) {
    return std::array{"source", "setting", "backend", "apply"};
}

/// Those with no gain come last.
std::vector<Finding> rankFindings(const std::vector<DescribedPlan>& plans, const Account& account);

} // namespace fusebench

#include "core/inductor/fusion_rules.h"

namespace fusebench {
namespace {

constexpr auto illegal = Decision::Class::Illegal;
constexpr auto heuristic = Decision::Class::Heuristic;
constexpr auto measured = Decision::Class::Measured;

// The first that matches counts.
constexpr auto rules = std::to_array<FusionRule>({
    {"(benchmark)", "benchmark", measured, "Inductor timed the two fused and apart.",
     "benchmark_fusion, benchmark_epilogue_fusion"},
    {"register spilling", "spills", measured,
     "A kernel spilled registers when Inductor built it to time the fusion.", "benchmark_fusion"},
    {"disjoint slices", "disjoint_slices", heuristic,
     "They take disjoint slices of one buffer, so no loop order makes them share anything. On a GPU, a combo "
     "kernel runs both in one launch.",
     "combo_kernels", true},
    {"indexing mismatch", "index_mismatch", heuristic,
     "They touch the same buffer, but at different indices or in another loop order, so Inductor counts "
     "nothing as shared.",
     "loop_ordering_after_fusion", true},
    {"no shared data", "no_shared_data", heuristic,
     "They make no access in common, so fusing would save only a launch.", "aggressive_fusion", true},
    {"memory deps did not match", "index_mismatch", illegal,
     "The second reads the first's result at another index than it is written, so a thread would need what "
     "another computes.",
     "loop_ordering_after_fusion", true},
    {"intermediate nodes between", "step_between", illegal,
     "Another node needs the first, and the second needs that node.", ""},
    {"will create cycle", "step_between", illegal, "Fused, they would both feed and need another kernel.",
     ""},
    {"must go before", "order", illegal, "The second feeds the first, so they cannot be fused in this order.",
     ""},
    {"is extern", "library_call", illegal, "One of them is a library call, or does no work.", ""},
    {"is nop", "library_call", illegal, "One of them does no work.", ""},
    {"grouped node", "grouped", illegal,
     "One of them is in a group that must stay together, as around a collective.", ""},
    {"device mismatch", "device", illegal, "They run on different devices.", ""},
    {"explicit disabled", "disabled", Decision::Class::Forced,
     "Fusion is switched off for one of their buffers.", ""},
    {"exceeds max fusion", "max_fusion_size", heuristic, "The kernel would have too many nodes.",
     "max_fusion_size"},
    {"too_many_reads_and_writes", "too_many_buffers", heuristic,
     "The kernel would read and write too many buffers.", "max_fusion_unique_io_buffers"},
    {"increase peak memory", "peak_memory", heuristic,
     "Fusing would keep buffers from being reused, for little saving.", ""},
    {"score_fusion_memory_threshold", "little_shared_data", heuristic,
     "Neither feeds the other, and they share too few bytes.", "score_fusion_memory_threshold", true},
    {"too far away", "too_far_apart", heuristic,
     "They are over 64 nodes apart, so fusing would keep buffers alive for long.", ""},
    {"mismatch (reduce)", "different_reductions", illegal,
     "They reduce over different numbers of rows, or rows of different lengths.",
     "triton.mix_order_reduction"},
    {"numel/rnumel mismatch", "different_loops", illegal, "They loop over different numbers of elements.",
     ""},
    {"incompatibility", "different_loops", illegal,
     "The pointwise node covers neither the reduction's rows nor all its elements.", ""},
    {"invalid tiling", "tiling", heuristic,
     "The pointwise node wants a tiling that the reduction does not have.",
     "triton.tiling_prevents_reduction_fusion"},
    {"tiling", "tiling", heuristic, "They would each be tiled differently.",
     "triton.tiling_prevents_pointwise_fusion"},
    {"not profitable", "template_prologue", heuristic,
     "As a prologue of the matmul template, it would cost more than it saves.", "prologue_fusion"},
    {"will not increase", "template_prologue", heuristic,
     "As a prologue, it would make the template read more bytes.", "prologue_fusion"},
    {"prologue", "template_prologue", illegal,
     "A template's prologue must be pointwise, and have no other user.", "prologue_fusion"},
    {"epilogue", "template_epilogue", illegal, "A template's epilogue must be pointwise, and mutate nothing.",
     "epilogue_fusion"},
    {"template", "template", illegal, "This template cannot be fused with that node.", ""},
    {"foreach", "foreach", illegal,
     "A foreach kernel fuses only list by list, with what its members feed or read.", ""},
    {"Split scan", "split_scan", illegal, "A split scan cannot share a kernel with a reduction.", ""},
    {"different buf layouts", "layouts", illegal, "Their buffers are laid out differently.", ""},
    {"strict sum ordering", "sum_order", illegal, "Fusing would change the order of a sum that must keep it.",
     ""},
    {"", "unknown", heuristic, "Fusebench does not know this reason, nor whether it is one of legality.", ""},
});

} // namespace

const FusionRule& ruleFor(std::string_view loggedReason) {
    return *std::find_if(rules.begin(), rules.end(), [&](const FusionRule& rule) {
        return loggedReason.find(rule.words) != std::string_view::npos;
    });
}

} // namespace fusebench

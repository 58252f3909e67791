// What the names in a profile mean: which events are PyTorch's markers, and what kind of work an op
// or a kernel does.
#pragma once

#include "core/formats/profile/kineto.h"

namespace fusebench::kineto {

constexpr std::string_view modulePrefix = "nn.Module: ";

enum class Role : std::uint8_t {
    Step,       ///< ProfilerStep#3
    Frame,      ///< Torch-Compiled Region: 0/0
    Forward,    ///< CompiledFunction
    Backward,   ///< CompiledFunctionBackward
    Graph,      ///< ## Call CompiledFxGraph <key> ##
    Optimizer,  ///< Optimizer.step#AdamW.step
    Loader,     ///< enumerate(DataLoader)#...
    Collective, ///< gloo:all_reduce, which runs on a thread of the host.
    Compiler,   ///< entire_frame_compile (dynamo_timed)
    Module,     ///< nn.Module: Linear_0
    Autograd,   ///< autograd::engine::evaluate_function: MmBackward0
    Plumbing,   ///< Dynamo's and autograd's own bookkeeping.
    Operator,   ///< aten::mm, or a generated kernel.
    Other,      ///< Such as MmBackward0, or a user's Triton kernel.
};

struct NameMeaning {
    Role role = Role::Other;
    /// A marker's number, compile id, key or class. For an op, its name in a wrapper.
    std::string label;
    std::optional<WorkCategory> asOp;     ///< What a host op of this name does, if the name tells.
    std::optional<WorkCategory> asKernel; ///< Likewise for a device kernel.
    bool generated = false;
    bool movesNoData = false; ///< An allocation or a view.
};

NameMeaning meaningOf(std::string_view name);

} // namespace fusebench::kineto

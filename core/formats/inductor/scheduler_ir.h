// Reads ir_pre_fusion.txt and ir_post_fusion.txt: the scheduler's nodes, and what each reads and writes.
#pragma once

#include "core/graph/graph.h"

namespace fusebench {

struct IrDependency {
    std::string buffer;
    std::string index;  ///< "1024*d0 + d1". Empty if it stands for the whole buffer.
    std::string ranges; ///< "{d0: 8, d1: 1024}"
};

struct IrNode {
    std::string name;       ///< "op3", or before PyTorch 2.5 "buf3".
    std::string type;       ///< "SchedulerNode", "ExternKernelSchedulerNode", "NopKernelSchedulerNode"
    std::string bufferType; ///< "ComputedBuffer", "MultiOutput", ...
    std::string library;    ///< "extern_kernels.mm"
    std::string iteration;  ///< "(8192, 768)"
    std::vector<IrDependency> reads;
    std::vector<IrDependency> writes;
    std::vector<std::string> mutates;
    bool isOutput = false;
    bool isOnCpu = false;
};

struct IrLayout {
    DType dtype = DType::F32;
    std::vector<Term> sizes;
};

struct SchedulerIr {
    std::vector<IrNode> nodes; ///< The unfused ones, wherever they stand.
    /// The top-level nodes in order, each as the positions of its members.
    std::vector<std::vector<int>> groups;
    std::map<std::string, IrLayout> layouts;
};

bool isSchedulerIr(std::string_view text);

/// Whether any node is a fusion of several, which only the later file can have.
bool hasFusedNodes(std::string_view text);

/// Throws InputError if there is no node, or the file is cut off within a list.
SchedulerIr readSchedulerIr(std::string_view text, const std::string& file);

} // namespace fusebench

#include "core/analysis/step/described_plan.h"

#include "core/graph/bind.h"
#include "core/plan/traffic.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// The forward graph that makes most of what the backward graph takes.
std::optional<size_t> forwardOf(const DescribedPlan& backward, const std::vector<DescribedPlan>& plans) {
    std::optional<size_t> best;
    int64_t mostShared = 0;
    const GraphRecord& own = backward.report->graph;
    for (size_t i = 0; i < plans.size(); ++i) {
        const GraphRecord& other = plans[i].report->graph;
        const bool mayBe = other.phase == Phase::Forward && !plans[i].partner && other.rank == own.rank &&
                           (!own.compileId || !other.compileId || own.compileId == other.compileId);
        const int64_t shared =
            !mayBe ? 0 : std::ranges::count_if(backward.graph.nodes, [&](const Node& node) {
                const Node* twin =
                    node.kind == NodeKind::Placeholder ? plans[i].nodeNamed(node.name) : nullptr;
                return twin != nullptr && twin->describeType() == node.describeType();
            });
        if (shared > mostShared) {
            mostShared = shared;
            best = i;
        }
    }
    return best;
}

/// The two most telling of the ops in a generated kernel's name.
std::string wordsInName(const std::string& kernel) {
    using Words = std::vector<std::pair<const char*, const char*>>;
    // Each list counts only if the ones before it give nothing, since most kernels have its ops.
    static const std::array<Words, 3> lists{Words{{"nll_loss", "cross entropy"},
                                                  {"softmax", "softmax"},
                                                  {"layer_norm", "layer norm"},
                                                  {"batch_norm", "batch norm"},
                                                  {"group_norm", "group norm"},
                                                  {"rms_norm", "RMS norm"},
                                                  {"_mean_mul_pow_rsqrt", "RMS norm"},
                                                  {"max_pool", "max pool"},
                                                  {"avg_pool", "average pool"},
                                                  {"embedding", "embedding"},
                                                  {"_gelu", "GELU"},
                                                  {"_silu", "SiLU"},
                                                  {"_relu", "ReLU"},
                                                  {"threshold", "ReLU"},
                                                  {"dropout", "dropout"},
                                                  {"_sigmoid", "sigmoid"},
                                                  {"_tanh", "tanh"},
                                                  {"_for_", "foreach"},
                                                  {"index_put", "scatter"},
                                                  {"index_copy", "scatter"},
                                                  {"scatter", "scatter"},
                                                  {"_cos_", "cos/sin"}},
                                            Words{{"_cumsum", "cumsum"},
                                                  {"_where", "where"},
                                                  {"_cat_", "cat"},
                                                  {"_sum_", "sum"},
                                                  {"_mean_", "mean"},
                                                  {"_pad_", "pad"}},
                                            Words{{"_amax", "max"},
                                                  {"_exp_", "exp"},
                                                  {"_div_", "div"},
                                                  {"_mul_", "mul"},
                                                  {"_add_", "add"},
                                                  {"_sub_", "sub"},
                                                  {"_to_copy", "cast"},
                                                  {"_clone", "copy"},
                                                  {"_fused_copy_", "copy"},
                                                  {"_convolution", "copy"}}};
    const std::string name = kernel + "_";
    for (const Words& words : lists) {
        std::vector<std::string> found;
        for (const auto& [part, word] : words) {
            if (found.size() < 2 && name.find(part) != std::string::npos) {
                addOnce(found, std::string(word));
            }
        }
        if (!found.empty()) {
            return join(found, " + ");
        }
    }
    return kernel.substr(kernel.find("fused_") == std::string::npos ? 0 : kernel.find("fused_") + 6);
}

class CallDescriber {
public:
    /// `forward` is the plan itself, unless that is a backward.
    CallDescriber(DescribedPlan& described, const DescribedPlan& forward)
        : described_(described), forward_(forward), graph_(described.graph), plan_(described.plan()),
          wasRun_(graph_.nodes.size()) {}

    void run() {
        listUnclaimed();
        for (const Call& call : plan_.calls) {
            const auto principal = call.nodes.empty() && !call.kernel ? claimFor(call) : principalOf(call);
            CallFacts& facts = described_.calls.emplace_back(
                CallFacts{principal, titleOf(call, described_.report->graph.phase)});
            if (facts.node) {
                const Node& node = graph_.nodes[*facts.node];
                facts.module = described_.modules[*facts.node];
                facts.place = placeOf(node);
                facts.arithmetic = arithmeticOf(graph_, node);
                facts.isOptimizers = facts.place.file.find("torch/optim/") != std::string::npos;
            }
        }
        borrowFromNeighbours();
    }

private:
    void listUnclaimed() {
        std::set<std::string_view> claimed;
        for (const Call& call : plan_.calls) {
            claimed.insert(call.nodes.begin(), call.nodes.end());
        }
        for (NodeId id = 0; id < count(graph_.nodes); ++id) {
            if (const Node& node = graph_.nodes[id]; isLibraryOp(node) && !claimed.contains(node.name)) {
                unclaimed_.emplace(std::pair(node.opName(), bytesOf(node, graph_.hints)), id);
            }
        }
    }

    /// Library calls that the files do not tell apart have equal operands, and run in the order of their
    /// nodes.
    std::optional<NodeId> claimFor(const Call& call) {
        const auto written = std::ranges::find_if(call.transfers, &Transfer::isWrite);
        const bool hasOneResult = std::ranges::count_if(call.transfers, &Transfer::isWrite) == 1 &&
                                  !libraryOp(call).ends_with("backward");
        const auto key = std::pair(libraryOp(call), hasOneResult ? written->bytes : std::nullopt);
        const auto [first, end] = unclaimed_.equal_range(key);
        return first == end ? std::nullopt : std::optional(unclaimed_.extract(first).mapped());
    }

    /// By the bytes that it reads or writes, whichever are more.
    double weightOf(const Node& node) const {
        int64_t bytes = bytesOf(node, graph_.hints).value_or(0);
        for (const NodeId input : node.inputs()) {
            bytes = std::max(bytes, bytesOf(graph_.nodes[input], graph_.hints).value_or(0));
        }
        const double cheapness = node.isView() ? 1e-6 : 0.5;
        const double factor = node.isView() || isCast(node) ? cheapness : 1;
        return static_cast<double>(bytes + 1) * (isLibraryOp(node) ? 1e6 : factor);
    }

    /// The heaviest node of the module that has most of the work. What an earlier call ran counts for little.
    std::optional<NodeId> principalOf(const Call& call) {
        struct Vote {
            double total = 0;
            std::pair<double, NodeId> heaviest;
        };
        std::map<std::string, Vote> votes;
        for (const std::string& name : call.nodes) {
            if (const auto found = described_.ids.find(name); found != described_.ids.end()) {
                const NodeId id = found->second;
                const Node& node = graph_.nodes[id];
                const double weight = weightOf(node) * (wasRun_[id] ? 0.01 : 1) * (node.source ? 1 : 0.01);
                Vote& vote = votes[described_.modules[id]];
                vote.total += weight;
                vote.heaviest = std::max(vote.heaviest, {weight, id});
                wasRun_[id] = true;
            }
        }
        const auto most =
            std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second.total; });
        return most == votes.end() ? std::nullopt : std::optional(most->second.heaviest.second);
    }

    /// The module that holds all the parameters which it reads. Nothing if it reads none.
    std::optional<std::string> moduleOfParameters(const Call& call) const {
        std::optional<std::string> module;
        for (const BufferId buffer : call.reads) {
            const auto found = forward_.ids.find(plan_.buffers[buffer].name);
            if (found == forward_.ids.end()) {
                continue;
            }
            const Node& node = forward_.graph.nodes[found->second];
            if (node.kind == NodeKind::Placeholder && !node.modulePath.empty()) {
                const std::string& own = forward_.modules[found->second];
                module = commonModule(module.value_or(own), own);
            }
        }
        return module;
    }

    /// A call whose nodes are unknown, as are those of a kernel's repeats in some dumps, goes with its
    /// parameters, or with the first call that takes its result, or else with the one before.
    void borrowFromNeighbours() {
        std::vector<std::optional<int>> nextReaders(plan_.buffers.size());
        std::vector<bool> isPlaced(plan_.calls.size());
        for (int position = count(plan_.calls) - 1; position >= 0; --position) {
            const Call& call = plan_.calls[position];
            isPlaced[position] = described_.calls[position].node.has_value();
            if (const auto module = isPlaced[position] ? std::nullopt : moduleOfParameters(call)) {
                described_.calls[position].module = *module;
                isPlaced[position] = true;
            }
            for (const BufferId buffer : call.writes) {
                const auto reader = std::exchange(nextReaders[buffer], std::nullopt);
                if (!isPlaced[position] && reader && isPlaced[*reader]) {
                    borrow(position, *reader);
                    isPlaced[position] = true;
                }
            }
            for (const BufferId buffer : call.reads) {
                nextReaders[buffer] = position;
            }
        }
        for (int position = 1; position < count(plan_.calls); ++position) {
            if (!isPlaced[position]) {
                borrow(position, position - 1);
            }
        }
    }

    void borrow(int call, int from) {
        described_.calls[call].module = described_.calls[from].module;
        described_.calls[call].isOptimizers = described_.calls[from].isOptimizers;
    }

    DescribedPlan& described_;
    const DescribedPlan& forward_;
    const Graph& graph_;
    const Plan& plan_;
    std::vector<bool> wasRun_;
    /// Library nodes that no call names, by their op and the size of their result.
    std::multimap<std::pair<std::string, std::optional<int64_t>>, NodeId> unclaimed_;
};

} // namespace

CodePlace placeOf(const Node& node) {
    return node.source ? CodePlace{node.source->file, node.source->line} : CodePlace();
}

std::string shortPlace(const CodePlace& place) {
    return place.file.empty() ? "" : fmt::format("{}:{}", split(place.file, '/').back(), place.line);
}

bool DescribedPlan::hasRecordedModules() const {
    return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.module.has_value(); });
}

const Node* DescribedPlan::nodeNamed(const std::string& name) const {
    const auto found = ids.find(name);
    return found != ids.end() ? &graph.nodes[found->second] : nullptr;
}

std::optional<Floor> DescribedPlan::floorOf(int call, const std::string& deviceModel) const {
    const CardLimits* limits = limitsOf(deviceModel);
    const auto bytes = plan().calls[call].bytesMoved();
    if (limits == nullptr || !bytes) {
        return std::nullopt;
    }
    const Arithmetic& arithmetic = calls[call].arithmetic;
    const std::string op = libraryOp(plan().calls[call]);
    if (!arithmetic.flops && (isMatmul(op) || isAttention(op) || isConvolution(op))) {
        return std::nullopt;
    }
    // cuDNN takes TF32 by default, and cuBLAS does not.
    const bool allowsTf32 = graph.torch.allowsTf32 || isConvolution(op);
    return limits->floorOf(static_cast<double>(*bytes), arithmetic.flops.value_or(0), arithmetic.dtype,
                           allowsTf32);
}

std::string titleOf(const Call& call, Phase phase) {
    if (call.kernel) {
        const bool isGradient = phase == Phase::Backward && call.name.find("_backward") != std::string::npos;
        const std::string words = wordsInName(call.name);
        // A native kernel that multiplies has its matmul first. Where no word fits, that stays in the words.
        if (const auto ops = split(call.name, '_');
            count(ops) > 1 && ops[0] == "fused" && isMatmul(std::string(ops[1]))) {
            return words.starts_with(ops[1]) ? "matmul" : "matmul + " + words;
        }
        return words + (isGradient ? " backward" : "");
    }
    const std::string op = libraryOp(call);
    const std::string direction = op.ends_with("backward") ? " backward" : "";
    if (isMatmul(op)) {
        return "matmul";
    }
    if (isAttention(op) || isConvolution(op)) {
        return (isAttention(op) ? "attention" : "convolution") + direction;
    }
    return op;
}

std::vector<DescribedPlan> describePlans(std::span<const PlanReport> reports) {
    std::vector<DescribedPlan> plans;
    for (const PlanReport& report : reports) {
        DescribedPlan& plan =
            plans.emplace_back(DescribedPlan{&report, report.loadGraph().value_or(Graph())});
        for (NodeId id = 0; id < count(plan.graph.nodes); ++id) {
            plan.ids[plan.graph.nodes[id].name] = id;
        }
        plan.modules = modulesOfForward(plan.graph);
    }
    for (size_t i = 0; i < plans.size(); ++i) {
        DescribedPlan& plan = plans[i];
        if (const auto forward =
                plan.report->graph.phase == Phase::Backward ? forwardOf(plan, plans) : std::nullopt) {
            plan.partner = forward;
            plans[*forward].partner = i;
            plan.modules = modulesOfBackward(plan.graph, plans[*forward].graph, plans[*forward].modules);
        }
        const bool hasForward = plan.report->graph.phase == Phase::Backward && plan.partner;
        CallDescriber(plan, hasForward ? plans[plan.partner.value()] : plan).run();
    }
    return plans;
}

} // namespace fusebench

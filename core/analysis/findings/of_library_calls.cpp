#include "core/analysis/findings/attention_inputs.h"
#include "core/analysis/findings/finders.h"
#include "core/graph/bind.h"
#include "core/inductor/footprint.h"
#include "core/plan/traffic.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Kind = Finding::Kind;

/// Of a card's limit: what a large matmul reaches, where the step has none to tell.
constexpr double usualMatmulShare = 0.6;
constexpr double largeMatmulFlops = 1e9;

int64_t bytesOf(const Call& call, bool written) {
    int64_t total = 0;
    for (const Transfer& each : call.transfers) {
        total += each.isWrite == written ? each.bytes.value_or(0) : 0;
    }
    return total;
}

/// Calls that share a finding, as those of repeated layers do.
struct Group {
    Finding finding;
    std::set<std::pair<int, int>> calls; ///< By plan and position.
    int places = 0;
    double cost = 0;
};

class LibraryFinder {
public:
    explicit LibraryFinder(const PlanInStep& plan)
        : step_(plan), described_(plan.described()), graph_(described_.graph), plan_(plan.plan()),
          isTime_(plan.account.costs.isTime()), hasFixedSizes_(symbolsOf(graph_).empty()), masks_(graph_),
          writers_(plan_.buffers.size()) {}

    std::vector<Finding> run() {
        for (int call = 0; call < count(plan_.calls); ++call) {
            const auto id = described_.calls[call].node;
            if (plan_.calls[call].kernel) {
                addLayoutCopy(call);
            } else if (id && isAttention(graph_.nodes[*id].opName())) {
                addMask(call, graph_.nodes[*id]);
                addRepeatedHeads(call, graph_.nodes[*id]);
            } else if (id && graph_.nodes[*id].opName() == "convolution") {
                addPatches(call, graph_.nodes[*id]);
            }
            for (const BufferId buffer : plan_.calls[call].writes) {
                writers_[buffer] = call;
            }
        }
        std::vector<Finding> findings;
        for (auto& [key, group] : groups_) {
            group.finding.evidence +=
                group.cost > 0 && isTime_
                    ? fmt::format(" In {}, that takes {}.", counted(group.places, "place"),
                                  formatTime(group.cost))
                    : fmt::format(" The graph has {}.", counted(group.places, "such place"));
            if (group.finding.gain.value_or(1) > 0) {
                findings.push_back(std::move(group.finding));
            }
        }
        return findings;
    }

private:
    Group& groupOf(Kind kind, int call, const CodePlace& place, int variant = 0) {
        Group& group =
            groups_.try_emplace({kind, place, variant}, Group{step_.findingAt(kind, call)}).first->second;
        group.finding.place = place;
        group.finding.module =
            commonModule(group.finding.module, step_.account.folded(described_.calls[call].module));
        ++group.places;
        return group;
    }

    /// Counts a call towards the group, once. `saved` gives the part of its cost that would go.
    template <class Saved>
    void claim(Group& group, const PlanInStep& plan, int call, const Saved& saved) const {
        if (const auto cost = plan.costOf(call); cost && group.calls.emplace(plan.position, call).second) {
            group.cost += *cost;
            if (const std::optional<double> gain = saved(*cost)) {
                group.finding.gain = group.finding.gain.value_or(0) + *gain;
            }
        }
    }

    /// Visits the library call, and those of the backward graph that compute its gradients.
    template <class Visit> void withBackward(int call, const Visit& visit) const {
        visit(step_, call);
        if (!described_.partner) {
            return;
        }
        const PlanInStep backward{step_.plans, step_.account, static_cast<int>(*described_.partner)};
        const CallFacts& facts = described_.calls[call];
        for (int other = 0; other < count(backward.plan().calls); ++other) {
            const CallFacts& its = backward.described().calls[other];
            if (its.place == facts.place && its.module == facts.module &&
                its.title == facts.title + " backward") {
                visit(backward, other);
            }
        }
    }

    /// The generated kernels that run the node, and write something that the call reads.
    std::vector<int> makersOf(const Node& node, int call) const {
        std::vector<int> makers;
        for (const BufferId buffer : plan_.calls[call].reads) {
            const auto writer = writers_[buffer];
            if (writer && plan_.calls[*writer].kernel && contains(plan_.calls[*writer].nodes, node.name)) {
                addOnce(makers, *writer);
            }
        }
        return makers;
    }

    void addMask(int call, const Node& attention) {
        const MaskShape shape = masks_.shapeOf(attention);
        if (shape == MaskShape::Other) {
            return;
        }
        const bool isCausal = shape == MaskShape::Causal;
        const Node& mask = *masks_.of(attention);
        Group& group = groupOf(Kind::DenseCausalMask, call, placeOf(attention), isCausal ? 1 : 0);
        Finding& finding = group.finding;
        finding.subject = isCausal ? "Attention gets a causal mask as a tensor"
                                   : "Attention gets a mask that hides nothing";
        finding.evidence = fmt::format("The mask, {}, depends on no input{}.{}", mask.describeType(),
                                       hasFixedSizes_ ? "" : ", and was evaluated at the sizes that ran",
                                       isCausal ? " Attention computes the half that it hides." : "");
        finding.advice = isCausal ? "Pass is_causal=True and no attn_mask" : "Pass no attn_mask";
        offerBackend(finding);
        finding.how = isTime_ && isCausal ? "estimated: half of attention's time, and all of making the mask"
                                          : "estimated: making the mask";
        withBackward(call, [&](const PlanInStep& plan, int each) {
            claim(group, plan, each,
                  [&](double cost) { return isTime_ && isCausal ? std::optional(cost / 2) : std::nullopt; });
        });
        for (const int maker : makersOf(mask, call)) {
            const bool makesOnlyThat =
                bytesOf(plan_.calls[maker], false) < bytesOf(plan_.calls[maker], true) / 2;
            claim(group, step_, maker, [&](double cost) { return makesOnlyThat ? cost : 0; });
        }
    }

    /// The backend rewrites only graphs of fixed sizes.
    void offerBackend(Finding& finding) const {
        finding.action = hasFixedSizes_ ? Finding::Action::Backend : Finding::Action::Source;
        finding.advice += hasFixedSizes_ ? fmt::format(", or have {} do it.", useBackend) : ".";
    }

    void addRepeatedHeads(int call, const Node& attention) {
        const auto keys = repeatedHeadsIn(graph_, operandOf(graph_, attention, 1));
        const auto values = repeatedHeadsIn(graph_, operandOf(graph_, attention, 2));
        if (!keys || !values || attention.opName().ends_with("backward")) {
            return;
        }
        Group& group = groupOf(Kind::RepeatedHeads, call, placeOf(*keys->copy));
        Finding& finding = group.finding;
        finding.subject = fmt::format("Keys and values are copied {} times for attention", keys->times);
        finding.evidence = fmt::format("Each becomes {}.", values->copy->describeType());
        finding.advice = "Pass them as they are, with enable_gqa=True";
        offerBackend(finding);
        finding.how = "estimated: the copying kernels, less what they would still write";
        for (const RepeatedHeads& repeated : {*keys, *values}) {
            for (const int maker : makersOf(*repeated.copy, call)) {
                const Call& kernel = plan_.calls[maker];
                if (bytesOf(kernel, false) < bytesOf(kernel, true) * 3 / 4) {
                    claim(group, step_, maker,
                          [&](double cost) { return cost - cost / static_cast<double>(repeated.times); });
                }
            }
        }
    }

    bool takesWholePatches(const Node& node) const {
        const auto numbersAt = [&](int position) {
            Sizes numbers;
            const Term* list = findArgument(node.arguments, position, {});
            for (const Term& item : list == nullptr ? std::vector<Term>() : list->items) {
                numbers.push_back(item.integer);
            }
            return numbers;
        };
        const auto areAll = [&](int position, int64_t value) {
            return std::ranges::all_of(numbersAt(position), [&](int64_t each) { return each == value; });
        };
        const Sizes weight = sizesOf(graph_, operandOf(graph_, node, 1));
        if (weight.size() < 3 || node.arguments.size() < 9) {
            return false;
        }
        const Sizes kernel(weight.begin() + 2, weight.end());
        const bool isPlain =
            areAll(4, 0) && areAll(5, 1) && node.arguments[6].integer == 0 && node.arguments[8].integer == 1;
        const bool stridesFit = numbersAt(3) == kernel ||
                                (numbersAt(3).size() == 1 && kernel == Sizes(kernel.size(), numbersAt(3)[0]));
        return isPlain && stridesFit && product(kernel) > 1;
    }

    /// In operations for each microsecond: that of the step's own large matmuls, or else by the card's limit.
    std::optional<double> matmulRate(DType dtype) const {
        double flops = 0;
        double timeUs = 0;
        for (const Item& item : step_.account.items) {
            if (item.kind == "matmuls" && item.arithmetic.dtype == dtype &&
                item.arithmetic.flops >= largeMatmulFlops && item.cost) {
                flops += item.arithmetic.flops.value() * item.calls;
                timeUs += *item.cost;
            }
        }
        const CardLimits* limits = limitsOf(step_.account.costs.deviceModel);
        const auto tflops = limits != nullptr ? limits->tflops(dtype, graph_.torch.allowsTf32) : std::nullopt;
        if (timeUs > 0) {
            return flops / timeUs;
        }
        return tflops ? std::optional(*tflops * usualMatmulShare * 1e6) : std::nullopt;
    }

    void addPatches(int call, const Node& convolution) {
        if (!takesWholePatches(convolution)) {
            return;
        }
        Group& group = groupOf(Kind::ConvolutionAsMatmul, call, placeOf(convolution));
        Finding& finding = group.finding;
        finding.subject = "A convolution whose stride is its kernel is a slow matmul";
        finding.evidence = fmt::format("It is {}.", described_.calls[call].arithmetic.shape);
        finding.advice = "Reshape the input into patches and use F.linear";
        offerBackend(finding);
        finding.how =
            "estimated: its time, less its arithmetic at the step's matmul rate and two passes over its data";
        const auto rate = isTime_ ? matmulRate(described_.calls[call].arithmetic.dtype) : std::nullopt;
        const CardLimits* limits = limitsOf(step_.account.costs.deviceModel);
        withBackward(call, [&](const PlanInStep& plan, int each) {
            const auto flops = plan.described().calls[each].arithmetic.flops;
            const auto bytes = static_cast<double>(plan.plan().calls[each].bytesMoved().value_or(0));
            const double movingUs = limits == nullptr ? 0 : 2 * bytes / limits->gigabytesPerSecond / 1e3;
            const double runs = step_.account.costs.runs[plan.position];
            claim(group, plan, each, [&](double cost) {
                return rate && flops ? std::optional(cost - runs * (*flops / *rate + movingUs))
                                     : std::nullopt;
            });
        });
    }

    /// Whether the node takes a graph's input that the call reads. Inductor also names a copy after the nodes
    /// that made the convolution's other operand.
    bool computesFrom(const std::string& name, const Call& call) const {
        const Node* node = described_.nodeNamed(name);
        return node == nullptr ||
               (!isConvolution(node->opName()) && std::ranges::any_of(node->inputs(), [&](NodeId input) {
                   return std::ranges::count(call.transfers, graph_.nodes[input].name, &Transfer::name) > 0;
               }));
    }

    /// Whether it only copies one of the graph's inputs into another order.
    bool laysOutAnew(const Call& call) const {
        if (call.transfers.size() != 2 || call.transfers[0].isWrite == call.transfers[1].isWrite ||
            call.transfers[0].bytes != call.transfers[1].bytes || call.reads.size() != 1 ||
            std::ranges::any_of(call.nodes,
                                [&](const std::string& name) { return computesFrom(name, call); })) {
            return false;
        }
        const Node* input = described_.nodeNamed(call.transfers[call.transfers[0].isWrite ? 1 : 0].name);
        const auto one = parseFootprint(call.transfers[0].index);
        const auto other = parseFootprint(call.transfers[1].index);
        const bool reorders =
            one && other
                ? one->isInOrder() != other->isInOrder()
                : plan_.kernels[call.kernel.value()].imported().source.find("ynumel") != std::string::npos;
        return input != nullptr && input->kind == NodeKind::Placeholder &&
               sizesOf(graph_, input).size() >= 4 && reorders;
    }

    void addLayoutCopy(int call) {
        const auto convolves = [](const Call& each) { return isConvolution(libraryOp(each)); };
        if (!laysOutAnew(plan_.calls[call])) {
            return;
        }
        const auto convolution = std::find_if(plan_.calls.begin() + call, plan_.calls.end(), convolves);
        if (convolution == plan_.calls.end()) {
            return;
        }
        Group& group = groupOf(Kind::LayoutCopies, call, {});
        Finding& finding = group.finding;
        firstConvolution_ = firstConvolution_.value_or(convolution - plan_.calls.begin());
        finding.place = described_.calls[*firstConvolution_].place;
        finding.subject = "Weights and images are copied into channels-last in every step";
        finding.evidence =
            "Inductor runs the convolutions in that layout, and the graph's inputs do not have it.";
        finding.advice = "Convert the model once, and its input: .to(memory_format=torch.channels_last).";
        finding.how = "estimated: all of the copying kernels";
        claim(group, step_, call, [](double cost) { return cost; });
    }

    const PlanInStep& step_;
    const DescribedPlan& described_;
    const Graph& graph_;
    const Plan& plan_;
    bool isTime_;
    bool hasFixedSizes_;
    Masks masks_;
    std::vector<std::optional<int>> writers_; ///< Of each buffer, so far.
    std::optional<size_t> firstConvolution_;
    std::map<std::tuple<Kind, CodePlace, int>, Group> groups_;
};

} // namespace

std::vector<Finding> findingsOfLibraryCalls(const PlanInStep& plan) {
    return LibraryFinder(plan).run();
}

} // namespace fusebench

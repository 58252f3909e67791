// The choices that Inductor never logs, read off what it made.
#include "core/inductor/imported_plan.h"
#include "core/plan/traffic.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <span>

namespace fusebench {
namespace {

using Kind = Decision::Kind;
using Class = Decision::Class;

Decision& record(Plan& plan, Kind kind, std::pair<std::string, std::string> parties, bool accepted,
                 const char* rule, const std::string& reason, std::optional<int> call) {
    return plan.decisions.emplace_back(
        Decision{.kind = kind,
                 .first = std::move(parties.first),
                 .second = std::move(parties.second),
                 .verdict = accepted ? Decision::Verdict::Accepted : Decision::Verdict::Refused,
                 .rule = rule,
                 .reason = "Derived: " + reason,
                 .derived = true,
                 .firstCall = call,
                 .secondCall = call});
}

void addReuses(const Wrapper& wrapper, Plan& plan) {
    for (const WrapperReuse& reuse : wrapper.reuses) {
        const Buffer& buffer = plan.buffers[reuse.storage];
        const bool hasNext = reuse.nextCall < count(plan.calls);
        const bool inPlace = hasNext && contains(plan.calls[reuse.nextCall].reads, reuse.storage);
        const std::string reason = fmt::format(
            "{} takes over the {} of {}{}, {}.", reuse.to,
            buffer.bytes ? formatBytes(*buffer.bytes) : "memory",
            reuse.from == buffer.name && buffer.role == Buffer::Role::Input ? "the donated input " : "",
            reuse.from, inPlace ? "which its kernel reads and overwrites" : "which nothing needs any more");
        record(plan, Kind::Reuse, {reuse.from, reuse.to}, true, inPlace ? "in_place" : "freed_buffer", reason,
               hasNext ? std::optional(reuse.nextCall) : std::nullopt)
            .setting = inPlace ? "inplace_buffers" : "allow_buffer_reuse";
    }
}

void addTemplateChoices(const Wrapper& wrapper, Plan& plan) {
    const bool autotunes = std::any_of(wrapper.kernels.begin(), wrapper.kernels.end(),
                                       [](const WrapperKernel& each) { return each.module.maxAutotune; });
    for (int position = 0; position < count(plan.calls); ++position) {
        const Call& call = plan.calls[position];
        const bool isTemplate = call.kernel && plan.kernels[*call.kernel].kind == "template";
        if (!isTemplate && !isMatmul(libraryOp(call))) {
            continue;
        }
        const auto written = std::find_if(call.transfers.begin(), call.transfers.end(),
                                          [](const Transfer& each) { return each.isWrite; });
        const std::string subject = !call.nodes.empty() && !isTemplate
                                        ? call.nodes[0]
                                        : (written != call.transfers.end() ? written->name : call.name);
        const char* reason = isTemplate  ? "it runs as a Triton template."
                             : autotunes ? "it is a library call, although max_autotune was on: no template "
                                           "applied, or none was faster."
                                         : "it is a library call. Templates are tried only under "
                                           "max_autotune, of which the wrapper shows no sign.";
        Decision& decision = record(plan, Kind::Template, {subject, call.name}, isTemplate,
                                    isTemplate ? "template" : "library", reason, position);
        decision.basis = autotunes ? Class::Measured : Class::Heuristic;
        decision.setting = "max_autotune";
    }
}

bool isScatter(std::string_view op) {
    op.remove_suffix(op.ends_with('_') ? 1 : 0);
    return contains(std::array{"index_put", "_unsafe_index_put", "scatter", "scatter_add", "scatter_reduce",
                               "slice_scatter", "select_scatter", "diagonal_scatter", "as_strided_scatter"},
                    op);
}

/// Inductor writes into an input only if the scatter's own result is what a copy_ then puts there.
std::string whyInputIsKept(const Graph& graph, NodeId scatter, NodeId input) {
    const std::string& name = graph.nodes[input].name;
    for (const Node& copy : std::span(graph.nodes).subspan(scatter)) {
        const std::vector<NodeId> operands = copy.inputs();
        if (copy.opName() != "copy_" || operands.size() != 2 || operands[0] != input) {
            continue;
        }
        return operands[1] == scatter
                   ? fmt::format("Inductor did not fold {}, which overwrites the input {}, into it",
                                 copy.name, name)
                   : fmt::format("{} comes between it and {}, which overwrites the input {}",
                                 graph.nodes[operands[1]].name, copy.name, name);
    }
    return name + " is an input of the graph, which the program does not overwrite";
}

/// Why a scatter into `target` had to copy it, as far as the graph shows.
std::pair<Class, std::string> whyCopied(const Graph& graph, NodeId scatter, NodeId target) {
    const auto baseOf = [&](NodeId id) {
        while (graph.nodes[id].isView() && !graph.nodes[id].inputs().empty()) {
            id = graph.nodes[id].inputs()[0];
        }
        return id;
    };
    const NodeId base = baseOf(target);
    const std::string& name = graph.nodes[base].name;
    for (NodeId later = scatter + 1; later < count(graph.nodes); ++later) {
        const Node& node = graph.nodes[later];
        const auto inputs = node.inputs();
        if (!node.isView() && node.opName() != "copy_" &&
            std::any_of(inputs.begin(), inputs.end(), [&](NodeId input) { return baseOf(input) == base; })) {
            return {Class::Illegal, fmt::format("{} still needs the old {}", node.name, name)};
        }
    }
    if (graph.nodes[base].kind != NodeKind::Call) {
        return {Class::Illegal, base == target ? whyInputIsKept(graph, scatter, base)
                                               : fmt::format("{} is a view of the graph's input {}",
                                                             graph.nodes[target].name, name)};
    }
    return {Class::Heuristic, "Inductor did not make it in place"};
}

void addScatters(const Graph& graph, Plan& plan) {
    for (NodeId id = 0; id < count(graph.nodes); ++id) {
        const Node& node = graph.nodes[id];
        if (node.kind != NodeKind::Call || !isScatter(node.opName()) || node.inputs().empty()) {
            continue;
        }
        const std::string& target = graph.nodes[node.inputs()[0]].name;
        if (node.opName().ends_with('_')) {
            record(plan, Kind::Reinplace, {node.name, target}, true, "in_place",
                   fmt::format("{} writes into {} itself.", node.name, target), plan.callOfNode(node.name));
        } else {
            const auto [basis, why] = whyCopied(graph, id, node.inputs()[0]);
            record(plan, Kind::Reinplace, {node.name, target}, false, "copies",
                   fmt::format("{} makes a new {}, since {}.", node.name, node.describeType(), why),
                   plan.callOfNode(node.name))
                .basis = basis;
        }
    }
}

void recordPadding(Plan& plan, const std::string& matmul, const std::string& pad, const std::string& detail) {
    Decision& decision = record(plan, Kind::Rewrite, {matmul, pad}, true, "pad_mm",
                                detail + ", so that the matmul's sizes are aligned.", plan.callOfNode(pad));
    decision.setting = "shape_padding";
}

void addPadding(const Graph& graph, const Graph* before, Plan& plan) {
    for (const Node& node : graph.nodes) {
        for (const NodeId input :
             node.kind == NodeKind::Call && isMatmul(node.opName()) ? node.inputs() : std::vector<NodeId>()) {
            const Node& pad = graph.nodes[input];
            // The user's own padding has a plain name, and is in the graph from the start.
            const bool isInductors = pad.name.find("_default") != std::string::npos ||
                                     (before != nullptr && !before->find(pad.name));
            if ((pad.opName() == "constant_pad_nd" || pad.name.starts_with("cat_default")) && isInductors &&
                !pad.inputs().empty()) {
                const Node& operand = graph.nodes[pad.inputs()[0]];
                recordPadding(plan, node.name, pad.name,
                              fmt::format("{} is padded from {} to {}", operand.name, operand.describeType(),
                                          pad.describeType()));
            }
        }
    }
}

/// With no graph, the wrapper's comments still name each kernel's nodes and ops.
void addFromComments(const Wrapper& wrapper, Plan& plan) {
    for (const WrapperKernel& kernel : wrapper.kernels) {
        for (const auto& [name, target] : kernel.fragment) {
            const std::string op = Node{.target = target}.opName();
            const auto isKnown = [&, &node = name](const Decision& each) {
                return each.kind == Kind::Reinplace && each.first == node;
            };
            if (isScatter(op) && std::none_of(plan.decisions.begin(), plan.decisions.end(), isKnown)) {
                const bool inPlace = op.ends_with('_');
                record(plan, Kind::Reinplace, {name, kernel.module.name}, inPlace,
                       inPlace ? "in_place" : "copies",
                       name + (inPlace ? " writes into its operand itself."
                                       : " makes a new tensor. The FX graph would tell why."),
                       plan.callOfNode(name));
            } else if (op == "constant_pad_nd" && isMatmul(Node{.target = kernel.originalOps}.opName())) {
                recordPadding(plan, kernel.originalOps, name, kernel.module.name + " pads an operand");
            }
        }
    }
}

} // namespace

void addOtherDecisions(const Evidence& evidence, Plan& plan) {
    if (evidence.transformed) {
        addScatters(*evidence.transformed, plan);
        addPadding(*evidence.transformed, evidence.readable ? &*evidence.readable : nullptr, plan);
    } else if (evidence.wrapper) {
        addFromComments(*evidence.wrapper, plan);
    }
    if (evidence.wrapper) {
        addTemplateChoices(*evidence.wrapper, plan);
        addReuses(*evidence.wrapper, plan);
    }
}

} // namespace fusebench

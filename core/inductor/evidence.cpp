#include "core/inductor/evidence.h"

#include "core/formats/inductor/node_modules.h"
#include "core/formats/python/fx_readable.h"
#include "core/formats/python/fx_runnable.h"
#include "core/graph/bind.h"
#include "core/support/containers.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

template <class Read>
void tryPart(const Dump& dump, Part part, const char* loss, const Job& job, const Read& read) {
    try {
        if (dump.has(part)) {
            read(dump.text(part), dump.file(part));
        }
    } catch (const InputError& error) {
        job.warn(fmt::format("{}; so {}", error.what(), loss));
    }
}

/// The names that AOTAutograd gives to inputs tell it.
Phase phaseOf(const std::vector<std::string>& inputs) {
    const auto has = [&](std::string_view prefix) {
        return std::any_of(inputs.begin(), inputs.end(),
                           [&](const std::string& name) { return name.starts_with(prefix); });
    };
    if (has("tangents_")) {
        return Phase::Backward;
    }
    return has("primals_") ? Phase::Forward : (has("arg0_1") ? Phase::Inference : Phase::Unknown);
}

/// An op belongs to the module of the parameter that it uses, directly or through views and casts.
void applyFacts(const TraceFacts& facts, Graph& graph) {
    std::vector<bool> isParameter(graph.nodes.size());
    for (int id = 0, position = 0; id < count(graph.nodes); ++id) {
        Node& node = graph.nodes[id];
        if (node.kind == NodeKind::Placeholder) {
            node.isDonated = contains(facts.donatedInputs, position++);
            isParameter[id] = facts.inputSources.contains(node.name);
            node.modulePath = isParameter[id] ? facts.inputSources.at(node.name) : "";
        }
        for (const NodeId input : node.inputs()) {
            if (isParameter[input] && node.modulePath.empty()) {
                const Node& parameter = graph.nodes[input];
                const size_t dot = parameter.modulePath.rfind('.');
                node.modulePath = parameter.kind == NodeKind::Call
                                      ? parameter.modulePath
                                      : parameter.modulePath.substr(0, dot == std::string::npos ? 0 : dot);
                isParameter[id] = node.isView() || node.opName() == "convert_element_type";
            }
        }
    }
}

void applyModules(const NodeModules& modules, Graph& graph) {
    for (Node& node : graph.nodes) {
        if (const auto found = modules.find(node.name); found != modules.end()) {
            node.module = found->second;
        }
    }
}

/// The values of symbolic sizes, the inputs that it overwrites, and the settings that show in its kernels.
void takeFromWrapper(const Wrapper& wrapper, Graph& graph) {
    for (const WrapperKernel& kernel : wrapper.kernels) {
        const auto shows = [&](const char* words) {
            return kernel.module.source.find(words) != std::string::npos;
        };
        graph.torch.isDeterministic |= shows("'are_deterministic_algorithms_enabled': True");
        graph.torch.allowsTf32 |= shows("ALLOW_TF32 : tl.constexpr = True");
    }
    for (const std::string& symbol : symbolsOf(graph)) {
        if (wrapper.sizes.contains(symbol)) {
            graph.hints.emplace(symbol, wrapper.sizes.at(symbol));
        }
    }
    for (const WrapperReuse& reuse : wrapper.reuses) {
        if (const auto input = wrapper.storages[reuse.storage].isInput
                                   ? graph.find(wrapper.storages[reuse.storage].name)
                                   : std::nullopt) {
            graph.nodes[*input].isDonated = true;
        }
    }
}

Evidence readGraphOnly(const Dump& dump, const Job& job) {
    Evidence evidence{.phase = dump.phase};
    evidence.facts = dump.has(Part::TraceFacts) ? decodeFacts(dump.text(Part::TraceFacts)) : TraceFacts();
    const Part best = dump.has(Part::Readable)
                          ? Part::Readable
                          : (dump.has(Part::Runnable) ? Part::Runnable : Part::Transformed);
    tryPart(dump, best, "this graph is missing", job, [&](const std::string& text, const std::string& file) {
        evidence.readable = readFxGraph(text, file);
    });
    tryPart(dump, Part::Runnable, "the inputs' layouts are unknown", job,
            [&](const std::string& text, const std::string& file) {
                const RunnableInfo info = readRunnable(text, file);
                evidence.torchVersion =
                    info.torchVersion.empty() ? std::nullopt : std::optional(info.torchVersion);
                evidence.gpu = info.gpu.empty() ? std::nullopt : std::optional(info.gpu);
                if (evidence.readable) {
                    applyRunnable(info, *evidence.readable);
                }
            });
    if (auto& graph = evidence.readable) {
        std::vector<std::string> inputs;
        for (const Node& node : graph->nodes) {
            inputs.push_back(node.kind == NodeKind::Placeholder ? node.name : "");
        }
        graph->phase = evidence.phase = evidence.phase != Phase::Unknown ? evidence.phase : phaseOf(inputs);
        applyFacts(evidence.facts, *graph);
        evidence.sizes = graph->hints;
    }
    return evidence;
}

} // namespace

Evidence readEvidence(const Dump& dump, const Job& job, const Bindings& bound) {
    using Text = const std::string&;
    Evidence e = readGraphOnly(dump, job);
    tryPart(dump, Part::Transformed, "the graph after Inductor's passes is missing", job,
            [&](Text text, Text file) { e.transformed = readFxGraph(text, file); });
    tryPart(dump, Part::Wrapper, "the kernels and their order are missing", job,
            [&](Text text, Text file) { e.wrapper = readWrapper(text, file, e.sizes, job, bound); });
    tryPart(dump, Part::IrBefore, "the scheduler's nodes are missing", job,
            [&](Text text, Text file) { e.irBefore = readSchedulerIr(text, file); });
    tryPart(dump, Part::IrAfter, "the scheduler's fused nodes are missing", job,
            [&](Text text, Text file) { e.irAfter = readSchedulerIr(text, file); });
    tryPart(dump, Part::Provenance, "kernels may lack their FX nodes", job,
            [&](Text text, Text file) { e.provenance = readProvenance(text, file); });
    e.log = dump.has(Part::FusionLog) ? std::optional(decodeLog(dump.text(Part::FusionLog))) : std::nullopt;
    if (e.wrapper) {
        e.sizes = e.wrapper->sizes;
        e.phase = e.phase != Phase::Unknown ? e.phase : phaseOf(e.wrapper->inputs);
    }
    if (e.transformed) {
        e.transformed->phase = e.phase;
        e.transformed->hasLayouts = true; // It is never compiled, so nothing is assumed of it.
        applyFacts(e.facts, *e.transformed);
        tryPart(dump, Part::Modules, "the nodes' modules are inferred", job,
                [&](Text text, Text file) { applyModules(readNodeModules(text, file), *e.transformed); });
    }
    for (auto* graph : {&e.readable, &e.transformed}) {
        if (*graph && e.wrapper) {
            takeFromWrapper(*e.wrapper, **graph);
        }
    }
    return e;
}

} // namespace fusebench

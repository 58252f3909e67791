#include "core/analysis/savings.h"

#include "core/compiler/compile.h"
#include "core/graph/bind.h"
#include "core/plan/memory.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <unordered_map>

namespace fusebench {

std::string describeSavings(const Graph& graph, const Plan& plan) {
    std::unordered_map<std::string_view, std::optional<int64_t>> sizes;
    for (const Node& node : graph.nodes) {
        sizes[node.name] = plan.inputs.bindings.empty() ? bytesOf(node, graph.hints) : std::nullopt;
    }
    for (const Call& call : plan.calls) {
        std::ranges::for_each(call.transfers, [&](const Transfer& each) {
            sizes[each.name] = sizes[each.name] ? sizes[each.name] : plan.buffers[each.buffer].bytes;
        });
    }
    std::vector<std::string> sentences;
    for (const Decision::Kind kind : {Decision::Kind::Reinplace, Decision::Kind::Reuse}) {
        int times = 0;
        std::optional<int64_t> total = 0;
        for (const Decision& decision : plan.decisions) {
            if (decision.kind == kind && decision.verdict == Decision::Verdict::Accepted) {
                const auto bytes = sizes[decision.first] ? sizes[decision.first] : sizes[decision.second];
                total = total && bytes ? std::optional(*total + *bytes) : std::nullopt;
                ++times;
            }
        }
        const char* subject = kind == Decision::Kind::Reuse ? "Reuse" : "Reinplacing";
        std::string text = times == 0 ? fmt::format("{} saved nothing.", subject)
                                      : fmt::format("{} saved {}{}.", subject, counted(times, "allocation"),
                                                    total ? " of " + formatBytes(*total) + " in all" : "");
        if (times > 0 && plan.origin == Origin::Native) {
            PlanInputs inputs = plan.inputs;
            inputs.settings[nameOf(kind)] = "off";
            const auto without = peakBytes(compile(graph, inputs).plan);
            const auto with = peakBytes(plan);
            text += with && without ? fmt::format(" The computed peak is {}, and {} without it.",
                                                  formatBytes(*with), formatBytes(*without))
                                    : "";
        }
        sentences.push_back(text);
    }
    return join(sentences, " ");
}

} // namespace fusebench

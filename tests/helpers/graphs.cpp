#include "tests/helpers/graphs.h"

#include "core/formats/python/fx_readable.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace fusebench::testing {

Path sourceFolder() {
    return std::filesystem::exists(FUSEBENCH_SOURCE_DIR) ? Path(FUSEBENCH_SOURCE_DIR)
                                                         : std::filesystem::current_path();
}

Path fixture(const std::string& name) {
    return sourceFolder() / "tests/fixtures" / name;
}

std::string graphText(const std::string& parameters, const std::vector<std::string>& statements) {
    const std::string body = replaceAll(
        replaceAll(join(statements, "\n        "), "aten.", "torch.ops.aten."), "prims.", "torch.ops.prims.");
    return "class GraphModule(torch.nn.Module):\n    def forward(self, " + parameters + "):\n        " +
           body + "\n";
}

Graph graphOf(const std::string& parameters, const std::vector<std::string>& statements) {
    return readFxGraph(graphText(parameters, statements), "graph.py");
}

Graph readGraph(const Path& file) {
    return readFxGraph(readFile(file), file.string());
}

std::string transformerText(int layers) {
    std::string parameters = R"(tokens: "f32[64, 64]", mask: "f32[64, 64]")";
    std::vector<std::string> statements{R"(x_0: "f32[64, 64]" = aten.abs.default(tokens))"};
    for (int layer = 0; layer < layers; ++layer) {
        parameters += fmt::format(R"(, w_{0}: "f32[64, 64]", g_{0}: "f32[64]")", layer);
        for (const char* statement : {"mean_# = aten.mean.dim(x_#, [1], True)",
                                      "sub_# = aten.sub.Tensor(x_#, mean_#)",
                                      "norm_# = aten.mul.Tensor(sub_#, g_#)",
                                      "q_# = aten.mm.default(norm_#, w_#)",
                                      "k_# = aten.permute.default(q_#, [1, 0])",
                                      "score_# = aten.mm.default(q_#, k_#)",
                                      "scaled_# = aten.div.Tensor(score_#, 8.0)",
                                      "masked_# = aten.add.Tensor(scaled_#, mask)",
                                      "top_# = aten.amax.default(masked_#, [1], True)",
                                      "low_# = aten.sub.Tensor(masked_#, top_#)",
                                      "exp_# = aten.exp.default(low_#)",
                                      "sum_# = aten.sum.dim_IntList(exp_#, [1], True)",
                                      "p_# = aten.div.Tensor(exp_#, sum_#)",
                                      "mixed_# = aten.mm.default(p_#, q_#)",
                                      "res_# = aten.add.Tensor(x_#, mixed_#)",
                                      "up_# = aten.mm.default(res_#, w_#)",
                                      "gate_# = aten.sigmoid.default(up_#)",
                                      "act_# = aten.mul.Tensor(up_#, gate_#)",
                                      "down_# = aten.mm.default(act_#, w_#)",
                                      "x_@ = aten.add.Tensor(res_#, down_#)"}) {
            const bool reduces = std::string_view(statement).ends_with("True)");
            statements.push_back(replaceAll(
                replaceAll(replaceAll(statement, "#", std::to_string(layer)), "@", std::to_string(layer + 1)),
                " = ", reduces ? R"(: "f32[64, 1]" = )" : R"(: "f32[64, 64]" = )"));
        }
    }
    statements.push_back(fmt::format("return (x_{},)", layers));
    return graphText(parameters, statements);
}

Plan planOf(const std::string& parameters, const std::vector<std::string>& statements,
            const PlanInputs& inputs) {
    return compile(graphOf(parameters, statements), inputs).plan;
}

Decision decisionBy(const Plan& plan, const std::string& rule) {
    const auto found = std::ranges::find(plan.decisions, rule, &Decision::rule);
    EXPECT_NE(found, plan.decisions.end()) << "no decision by " << rule;
    return found == plan.decisions.end() ? Decision() : *found;
}

std::vector<std::string> callNames(const Plan& plan) {
    std::vector<std::string> names(plan.calls.size());
    std::ranges::transform(plan.calls, names.begin(), &Call::name);
    return names;
}

PlanInputs with(const std::string& settings) {
    PlanInputs inputs;
    for (const std::string_view setting : split(settings, ' ')) {
        inputs.settings[std::string(split(setting, '=').at(0))] = split(setting, '=').at(1);
    }
    return inputs;
}

} // namespace fusebench::testing

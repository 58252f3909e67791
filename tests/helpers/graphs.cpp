#include "tests/helpers/graphs.h"

#include "core/formats/fx_readable.h"
#include "core/support/text.h"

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
    return readFxGraph(readTextFile(file), file.string());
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

std::vector<std::string> stepNames(const Plan& plan) {
    std::vector<std::string> names(plan.steps.size());
    std::ranges::transform(plan.steps, names.begin(), &Step::name);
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

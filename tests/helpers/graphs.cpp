#include "tests/helpers/graphs.h"

#include "core/formats/fx_readable.h"
#include "core/support/text.h"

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

} // namespace fusebench::testing

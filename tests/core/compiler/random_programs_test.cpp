// Random programs of views and in-place writes, against eager PyTorch.
#include "core/compiler/reference/interpreter.h"
#include "core/support/text.h"
#include "tests/helpers/machine.h"
#include "tests/helpers/triton.h"

namespace fusebench::testing {
namespace {

/// FUSEBENCH_RANDOM_PROGRAMS names a folder that random_programs.py filled, for a longer search.
Path programs(const Path& scratch) {
    if (const char* own = std::getenv("FUSEBENCH_RANDOM_PROGRAMS")) {
        return own;
    }
    const CommandResult written =
        runCommand({gpuPython(), fixture("random_programs.py"), scratch, "0", "100"});
    EXPECT_EQ(written.status, 0) << written.errors;
    return scratch;
}

TEST(RandomPrograms, MatchEagerPyTorch) {
    const TemporaryFolder scratch;
    Machine machine(firstGpu() ? MachineKind::Gpu : MachineKind::Cpu);
    int cases = 0;
    for (const Path& folder : std::filesystem::directory_iterator(programs(scratch.path()))) {
        const auto tensors = [&](const char* name) { return readSafetensors(readFile(folder / name), name); };
        const NamedTensors inputs = tensors("inputs.safetensors");
        const NamedTensors expected = tensors("expected.safetensors");
        SCOPED_TRACE(folder.string() + "\n" + readFile(folder / "fx_graph_readable.py"));
        const bool sharesLaunches = folder.string().back() % 2 == 1;
        EXPECT_NO_THROW({
            const Graph graph = readGraph(folder / "fx_graph_readable.py");
            compile(graph, with("inlining=off fusion=off"));
            const Compilation compilation =
                compile(graph, with(sharesLaunches ? "shared_launch=on" : "shared_launch=off"));
            EXPECT_TRUE(tensorsMatch(interpret(*compilation.untouched, inputs), expected));
            EXPECT_TRUE(tensorsMatch(machine.run(compilation, inputs), expected));
        });
        ++cases;
    }
    EXPECT_GT(cases, 90);
}

} // namespace
} // namespace fusebench::testing

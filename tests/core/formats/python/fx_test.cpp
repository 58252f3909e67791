#include "core/formats/files/line_reader.h"
#include "core/formats/python/fx_readable.h"
#include "core/formats/python/fx_runnable.h"
#include "core/graph/bind.h"
#include "core/support/text.h"
#include "tests/helpers/graphs.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Path rope = fixture("suite/rope/model__0_inference_0.0/fx_graph_readable.py");

std::string describe(const Graph& graph) {
    std::string text;
    for (const Node& node : graph.nodes) {
        text += std::to_string(node.line) + node.name + node.describeType() +
                Term::of(Term::Kind::Call, node.target, node.arguments).toString() +
                node.source.value_or(SourceLine()).code;
    }
    return text + Term::of(Term::Kind::List, "", graph.outputs).toString();
}

TEST(FxReadable, GivesOpsTypesAndSourceLines) {
    const Graph graph = readGraph(rope);
    const Node& node = graph.nodes.at(graph.find("cat").value());
    EXPECT_EQ(graph.opCount(), 18);
    EXPECT_EQ(node.target, "aten.cat.default");
    EXPECT_EQ(node.describeType(), "bf16[8, 32, 2048, 128]");
    EXPECT_EQ(node.inputs().size(), 2U);
    EXPECT_EQ(node.source.value().function, "rotate");
    EXPECT_THAT(node.source.value().code, HasSubstr("torch.cat((-b, a), dim=-1)"));
}

TEST(FxReadable, ReadsFilesAsPeopleSaveThem) {
    const std::string text = readFile(rope);
    std::string utf16 = "\xff\xfe";
    for (const char c : replaceAll(text, "\n", "\r\n")) {
        utf16 += {c, '\0'};
    }
    for (const std::string& variant :
         {utf16, "\xef\xbb\xbf" + text, replaceAll(text, "\n", "\r\n"), replaceAll(text, "    ", "\t"),
          replaceAll(text, "torch.ops", "\x1b[2mtorch.ops\x1b[0m"), std::string(trim(text))}) {
        EXPECT_EQ(describe(readFxGraph(decodeText(variant).value(), rope)), describe(readGraph(rope)));
    }
}

TEST(FxReadable, NoPrefixOfAFileIsTakenForTheWhole) {
    const std::string text = readFile(rope);
    for (size_t length = 0; length < text.rfind(')'); ++length) {
        EXPECT_THROW(readFxGraph(text.substr(0, length), "cut.py"), InputError)
            << text.substr(length - std::min<size_t>(length, 30), 30);
    }
}

TEST(FxReadable, DeepNestingIsAnErrorAndNoCrash) {
    EXPECT_THROW(
        graphOf("x", {"y = f(" + std::string(100000, '[') + std::string(100000, ']') + ")", "return y"}),
        InputError);
}

TEST(FxRunnable, GivesStridesOffsetsAndHints) {
    Graph graph = graphOf("n: \"Sym(s7)\", x: \"f16[s7, 3]\"", {"return (x,)"});
    const RunnableInfo info = readRunnable(
        "# torch version: 2.9.0\n"
        "def load_args(reader):\n"
        "    reader.symint(5)  # n\n"
        "    buf0 = reader.storage(None, 64)\n"
        "    reader.tensor(buf0, (s7, 3), (1, s7), dtype=torch.float16, storage_offset=2)  # x\n",
        "runnable.py");
    applyRunnable(info, graph);
    EXPECT_EQ(info.torchVersion, "2.9.0");
    EXPECT_EQ(viewOf(bindSizes(graph, {}).nodes[1].tensor.value()), (View{DType::F16, {5, 3}, {1, 5}, 2}));
    EXPECT_THAT(viewOf(bindSizes(graph, {{"s7", 9}}).nodes[1].tensor.value()).strides, ElementsAre(1, 9));

    Graph other = graphOf("n: \"Sym(s7)\", x: \"f32[s7, 3]\"", {"return (x,)"});
    EXPECT_THAT(messageOf<InputError>([&] { applyRunnable(info, other); }), HasSubstr("runnable.py:5: "));
    EXPECT_FALSE(other.knowsLayouts());
}

} // namespace
} // namespace fusebench::testing

// Reading a graph, and changing its fusions.
#include "tests/ui/window.h"

#include <QAbstractButton>

namespace fusebench::testing {
namespace {

// PyTorch issue 153346: a tiny cross-entropy became two kernels, and nobody could see why.
TEST_F(Window, AClickOnANodeShowsItsKernelAndWhyItWasNotFused) {
    open(fixture("numerics/cross_entropy_tiny"));
    EXPECT_THAT(text("message"), HasSubstr("assumed to be contiguous"));
    EXPECT_THAT(text("basis"), HasSubstr("Estimated"));
    clickTab("Graph");
    choose("graph stage", "After fusion");
    EXPECT_EQ(drawing().boxes.size(), 2U);
    clickNode("amax");
    EXPECT_THAT(text("inspector"), AllOf(HasSubstr("aten.amax.default"), HasSubstr("Refused"),
                                         HasSubstr(workspace.document()->plan().kernels[0].name)));
    EXPECT_TRUE(
        std::ranges::any_of(drawing().wires, [](const auto& wire) { return wire.refused.has_value(); }));
    clickTab("Kernels");
    EXPECT_THAT(find<TableView>("kernels").selectedRows(), ::testing::ElementsAre(0));
}

TEST_F(Window, LayersOpenOnAClickOrASearch) {
    writeFile(folder.path() / "fx_graph_readable.py", transformerText(12));
    open(folder.path() / "fx_graph_readable.py");
    clickTab("Graph");
    choose("graph stage", "After fusion");
    auto& view = find<GraphView>("graph");
    ASSERT_EQ(drawing().folds.size(), 12U);
    QTest::mouseClick(&view, Qt::LeftButton, {}, view.onScreen(toQt(drawing().folds[1].rect)).center());
    settle();
    EXPECT_EQ(drawing().folds.size(), 11U);
    type("graph search", "exp_9", true);
    EXPECT_EQ(focus().node, "exp_9");
    EXPECT_EQ(drawing().folds.size(), 10U);
    EXPECT_TRUE(view.rect().contains(view.onScreen(view.highlightBounds())));
    choose("graph scope", "Neighbours");
    EXPECT_LT(count(drawing().vertices), opsInLayer);
    choose("graph stage", "Before fusion");
    EXPECT_TRUE(drawing().boxes.empty());
    choose("graph scope", "Open all layers");
    EXPECT_EQ(drawing().vertices.size(), workspace.document()->graph.nodes.size());
    choose("graph colour", "Colour: time");
    EXPECT_THAT(view.painter().colours.title().toLower().toStdString(), HasSubstr("estimate"));
}

TEST_F(Window, SplitAndFuseMeasureTheDifference) {
    workspace.tuneChoices().devices = {"cpu"};
    open(fixture("numerics/softmax_odd"));
    clickTab("Graph");
    choose("graph stage", "After fusion");
    EXPECT_FALSE(find<QAbstractButton>("split").isEnabled());
    clickNode("amax");
    click("split");
    EXPECT_EQ(page(), "fusion");
    EXPECT_EQ(workspace.document()->plan().calls.size(), 2U);
    EXPECT_THAT(text("what-if sentence"),
                AllOf(HasSubstr("Measured on"), HasSubstr("Kernel launches: 1 → 2")));
    EXPECT_EQ(rowsIn("changed steps"), 3);
    clickTab("Graph");
    clickNode("amax");
    clickNode("exp", Qt::ControlModifier);
    click("fuse");
    EXPECT_EQ(workspace.document()->plan().calls.size(), 1U) << text("message");
    EXPECT_EQ(rowsIn("what-ifs"), 2);
}

TEST_F(Window, TheGraphAndThePlotsSaveInEveryFormat) {
    open(fixture("suite/rope"));
    const std::map<std::string, std::string> marks{{"png", "PNG"}, {"svg", "<svg"}, {"pdf", "%PDF"}};
    clickTab("Memory");
    for (const auto& [extension, mark] : marks) {
        find<Plot>("memory plot").save(folder.path() / ("plot." + extension));
        EXPECT_THAT(readFile(folder.path() / ("plot." + extension)), HasSubstr(mark));
    }
    EXPECT_THAT(readFile(folder.path() / "plot.svg"), HasSubstr("Live, computed, MiB"));
    clickTab("Graph");
    choose("graph stage", "After fusion");
    for (const auto& [extension, mark] : marks) {
        click("save graph");
        EXPECT_THAT(readFile(saveAs("graph." + extension)), HasSubstr(mark));
    }
    click("save graph");
    EXPECT_THAT(readFile(saveAs("graph.dot")), HasSubstr(workspace.document()->plan().kernels[0].name));
    click("save graph");
    EXPECT_FALSE(std::filesystem::exists(saveAs("graph.bmp")));
    EXPECT_THAT(text("message"), HasSubstr("graph.bmp"));
}

} // namespace
} // namespace fusebench::testing

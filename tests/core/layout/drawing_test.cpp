#include "core/formats/python/fx_readable.h"
#include "core/layout/plan_drawing.h"
#include "tests/helpers/graphs.h"

#include <gtest/gtest.h>
#include <set>

namespace fusebench::testing {
namespace {

bool overlap(const Rect& a, const Rect& b) {
    constexpr double slack = 0.01;
    return a.x + slack < b.x + b.width && b.x + slack < a.x + a.width && a.y + slack < b.y + b.height &&
           b.y + slack < a.y + a.height;
}

void expectTidy(const PlanDrawing& drawing) {
    std::vector<Rect> solids;
    for (const auto& vertex : drawing.vertices) {
        solids.push_back(vertex.rect);
        for (const auto& box : drawing.boxes) {
            ASSERT_EQ(overlap(vertex.rect, box.rect), vertex.call == box.call) << vertex.title;
        }
    }
    std::ranges::transform(drawing.folds, std::back_inserter(solids), &PlanDrawing::Fold::rect);
    for (const Rect& solid : solids) {
        for (const auto& wire : drawing.wires) {
            for (size_t i = 1; i < wire.points.size(); ++i) {
                const Point a = wire.points[i - 1];
                const Point b = wire.points[i];
                ASSERT_FALSE(overlap(solid, {std::min(a.x, b.x), a.y, std::abs(a.x - b.x), b.y - a.y}))
                    << "a wire crosses a node";
            }
        }
    }
    std::ranges::transform(drawing.labels, std::back_inserter(solids), &PlanDrawing::Label::rect);
    for (const Rect& solid : solids) {
        ASSERT_EQ(std::ranges::count_if(solids, [&](const Rect& other) { return overlap(solid, other); }), 1);
    }
}

std::set<NodeId> nodesIn(const PlanDrawing& drawing) {
    std::set<NodeId> drawn;
    std::ranges::for_each(drawing.vertices, [&](const auto& vertex) { drawn.insert(vertex.node); });
    for (const auto& fold : drawing.folds) {
        drawn.insert(fold.nodes.begin(), fold.nodes.end());
    }
    return drawn;
}

TEST(PlanDrawing, ShowsEveryNodeAndNothingOverlaps) {
    for (unsigned seed = 0; seed < 150; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const Graph graph = readFxGraph(randomGraphText(random), "random.py");
        const PlanDrawing drawing = drawPlan(graph, seed % 10 == 0 ? Plan() : compile(graph, {}).plan,
                                             {.groupsKernels = seed % 7 != 0});
        ASSERT_NO_FATAL_FAILURE(expectTidy(drawing));
        ASSERT_EQ(nodesIn(drawing).size(), graph.nodes.size());
    }
}

// Any stretches of ops may be taken for layers, and a kernel may then span several.
TEST(PlanDrawing, FoldsAnyStretchesWithoutLosingANode) {
    for (unsigned seed = 0; seed < 100; ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const Graph graph = readFxGraph(randomGraphText(random), "random.py");
        DrawingOptions options{.open = {static_cast<int>(seed % 4)}};
        for (NodeId first = seed % 5; first + 3 < count(graph.nodes); first += 4) {
            options.layers.push_back({first, first + 3});
        }
        const PlanDrawing drawing = drawPlan(graph, compile(graph, {}).plan, options);
        ASSERT_NO_FATAL_FAILURE(expectTidy(drawing));
        ASSERT_EQ(nodesIn(drawing).size(), graph.nodes.size());
    }
}

// PyTorch issue 162131: drawing the graph of a model with 8B parameters took too long.
TEST(PlanDrawing, ATransformerIsAStackOfFoldsAndOnlyWhatIsOpenIsLaidOut) {
    constexpr int layers = 32;
    const Graph graph = readFxGraph(transformerText(layers), "transformer.py");
    const Plan plan = compile(graph, {}).plan;
    DrawingOptions options{.layers = findLayers(graph)};
    ASSERT_EQ(count(options.layers), layers);
    EXPECT_EQ(options.layers[2].title(), "Layer 3 of 32");
    const PlanDrawing folded = drawPlan(graph, plan, options);
    expectTidy(folded);
    ASSERT_EQ(count(folded.folds), layers);
    EXPECT_LT(folded.vertices.size(), 10U);
    EXPECT_EQ(nodesIn(folded).size(), graph.nodes.size());
    for (int layer = 1; layer < layers; ++layer) {
        EXPECT_GT(folded.folds[layer].rect.y, folded.folds[layer - 1].rect.y);
        EXPECT_NEAR(folded.folds[layer].rect.x, folded.folds[0].rect.x, 1);
    }
    options.open = {5};
    const PlanDrawing opened = drawPlan(graph, plan, options);
    expectTidy(opened);
    EXPECT_EQ(count(opened.folds), layers - 1);
    EXPECT_NEAR(count(opened.vertices) - count(folded.vertices), opsInLayer, 5);
}

TEST(PlanDrawing, ANeighbourhoodGrowsWithItsReach) {
    const Graph graph = readFxGraph(transformerText(4), "transformer.py");
    const Plan plan = compile(graph, {}).plan;
    const auto has = [&](int reach, const char* node) {
        return nodesIn(drawPlan(graph, plan, {.aroundCalls = {*plan.callOfNode("exp_2")}, .reach = reach}))
            .contains(*graph.find(node));
    };
    EXPECT_TRUE(has(0, "sum_2"));
    EXPECT_FALSE(has(0, "score_2"));
    EXPECT_TRUE(has(1, "score_2") && has(1, "mixed_2") && has(1, "mask"));
    EXPECT_FALSE(has(1, "up_2"));
    EXPECT_FALSE(has(2, "exp_0")) << "the mask must not bring in every layer";
}

TEST(PlanDrawing, AWireIsWiderWithMoreBytesAndCarriesItsTypeAndRefusal) {
    const Graph graph = graphOf(R"(x: "f32[4096, 4096]", w: "f32[4096, 2]")",
                                {R"(a: "f32[4096, 4096]" = aten.exp.default(x))",
                                 R"(b: "f32[4096, 2]" = aten.mm.default(a, w))",
                                 R"(c: "f32[4096, 2]" = aten.exp.default(b))", "return (c,)"});
    const PlanDrawing drawing = drawPlan(graph, compile(graph, {}).plan, {.refused = {{0, 1}}});
    std::map<std::string, const PlanDrawing::Wire*> wires;
    for (const auto& wire : drawing.wires) {
        wires.emplace(wire.ends[0] >= 0 ? graph.nodes[wire.from].name : "", &wire);
    }
    EXPECT_GT(wires.at("a")->width, wires.at("b")->width);
    EXPECT_EQ(wires.at("a")->refused, CallPair(0, 1));
    EXPECT_FALSE(wires.at("b")->refused);
    ASSERT_EQ(drawing.labels.size(), 1U) << "a node that stands alone shows its type itself";
    EXPECT_EQ(drawing.labels[0].text, "f32[4096, 4096]");
}

TEST(Layers, AGraphOfOneLayerHasNone) {
    EXPECT_TRUE(findLayers(readFxGraph(transformerText(1), "one.py")).empty());
    EXPECT_TRUE(findLayers(Graph()).empty());
}

TEST(LayeredDrawing, OneMaskThatFeedsEveryLayerCostsOneLine) {
    constexpr int layers = 2000;
    LayeredGraph graph{.vertices = std::vector<LayeredGraph::Vertex>(layers + 1, {50, 20})};
    for (int layer = 2; layer <= layers; ++layer) {
        graph.edges.push_back({layer - 1, layer});
        graph.edges.push_back({0, layer});
    }
    const LayeredDrawing drawing = drawInLayers(graph);
    size_t points = 0;
    for (const auto& route : drawing.routes) {
        points += route.size();
    }
    EXPECT_LT(points, 10U * layers);
    EXPECT_LT(drawing.width, 300);
}

} // namespace
} // namespace fusebench::testing

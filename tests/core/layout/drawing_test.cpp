#include "core/formats/fx_readable.h"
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

TEST(PlanDrawing, ShowsEveryNodeAndNothingOverlaps) {
    for (unsigned seed = 0; seed < 150; ++seed) {
        std::mt19937 random(seed);
        const Graph graph = readFxGraph(randomGraphText(random), "random.py");
        const PlanDrawing drawing = drawPlan(graph, seed % 10 == 0 ? Plan() : compile(graph, {}).plan);
        std::set<NodeId> drawn;
        for (const auto& vertex : drawing.vertices) {
            drawn.insert(vertex.node);
            for (const auto& other : drawing.vertices) {
                ASSERT_TRUE(&other == &vertex || !overlap(vertex.rect, other.rect)) << seed;
            }
            for (const auto& box : drawing.boxes) {
                ASSERT_EQ(overlap(vertex.rect, box.rect), vertex.step == box.step) << seed;
            }
            for (const auto& wire : drawing.wires) {
                for (size_t i = 1; i < wire.points.size(); ++i) {
                    const Point a = wire.points[i - 1];
                    const Point b = wire.points[i];
                    ASSERT_FALSE(
                        overlap(vertex.rect, {std::min(a.x, b.x), a.y, std::abs(a.x - b.x), b.y - a.y}))
                        << seed << ": a wire crosses " << vertex.title;
                }
            }
        }
        ASSERT_EQ(drawn.size(), graph.nodes.size()) << seed;
    }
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

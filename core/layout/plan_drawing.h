// A graph drawn with its plan: a box for each step, around the FX nodes that the step runs.
// Each box is laid out by itself, and then the boxes among each other.
#pragma once

#include "core/graph/graph.h"
#include "core/layout/layered.h"
#include "core/plan/plan.h"

namespace fusebench {

/// Text is laid out in a fixed-width font of this size, so that no toolkit is needed.
constexpr double characterWidth = 7;
constexpr double lineHeight = 15;

struct PlanDrawing {
    /// A node that several kernels compute again is drawn in each.
    struct Vertex {
        NodeId node = 0;
        std::optional<int> step;
        Rect rect;
        std::string title;
        std::string detail;
        bool isOutput = false;
    };

    /// Of a generated kernel. A library call has none: it is its node.
    struct Box {
        int step = 0;
        Rect rect;
    };

    /// A stretch of the way from a node to one of its users.
    struct Wire {
        NodeId from = 0;
        bool throughMemory = false; ///< Otherwise it stays within a kernel.
        std::vector<Point> points;
    };

    double width = 0;
    double height = 0;
    std::vector<Vertex> vertices;
    std::vector<Box> boxes;
    std::vector<Wire> wires;
};

/// The step's name, shortened in the middle if it is long.
std::string boxTitle(const Step& step);

/// The plan may be empty.
PlanDrawing drawPlan(const Graph& graph, const Plan& plan);

} // namespace fusebench

// A graph drawn with its plan: a box for each call, around the FX nodes that the call runs.
// Each box is laid out by itself, and then the boxes among each other. Only what is open is laid out.
#pragma once

#include "core/layout/clusters.h"
#include "core/layout/layered.h"

namespace fusebench {

/// Text is laid out in a fixed-width font of this size, so that no toolkit is needed.
constexpr double characterWidth = 7;
constexpr double lineHeight = 15;
constexpr double headerHeight = lineHeight + 8;

using CallPair = std::pair<int, int>;

struct PlanDrawing {
    /// A node that several kernels compute again is drawn in each.
    struct Vertex {
        NodeId node = 0;
        std::optional<int> call;
        Rect rect;
        std::string title;
        std::string detail;
        bool isOutput = false;
        std::optional<int> layer;
    };

    /// Of a generated kernel. A library call has none: it is its node.
    struct Box {
        int call = 0;
        Rect rect;
        std::string title;
        std::optional<int> layer;
    };

    /// A repeated layer, drawn as one box.
    struct Fold {
        int layer = 0;
        Rect rect;
        std::string title;
        std::string detail;
        std::vector<int> calls;    ///< Sorted.
        std::vector<NodeId> nodes; ///< Sorted.
    };

    /// A stretch of the way from a node to one of its users.
    struct Wire {
        NodeId from = 0;
        bool throughMemory = false; ///< Otherwise it stays within a kernel.
        std::vector<Point> points;
        double width = 1; ///< Grows with the logarithm of the tensor's bytes.
        std::optional<CallPair> refused;
        std::array<int, 2> ends{-1, -1}; ///< Between clusters: their numbers.
    };

    /// On a wire, and clear of all else.
    struct Label {
        int wire = 0;
        Rect rect;
        std::string text; ///< The tensor's type, if there is room. A refusal's mark comes before it.
    };

    /// What the wires' ends are: a box, a fold, or a vertex that stands alone.
    struct End {
        std::string title;
        std::string detail;
        Cluster::Kind kind = Cluster::Kind::Node;
    };

    double width = 0;
    double height = 0;
    std::vector<Vertex> vertices;
    std::vector<Box> boxes;
    std::vector<Fold> folds;
    std::vector<Wire> wires;
    std::vector<Label> labels;
    std::vector<End> ends;
};

struct DrawingOptions {
    bool groupsKernels = true; ///< False draws the graph as it was before fusion.
    std::vector<Layer> layers; ///< All are folded but the open ones.
    std::set<int> open;
    /// With any of these, only their neighbourhood is drawn, and nothing is folded.
    std::vector<int> aroundCalls;
    std::vector<NodeId> aroundNodes;
    int reach = 1;
    std::set<CallPair> refused; ///< To be marked on their wires. The earlier call is first.
};

/// The plan may be empty.
PlanDrawing drawPlan(const Graph& graph, const Plan& plan, const DrawingOptions& options = {});

} // namespace fusebench

// Draws a directed graph in layers, from top to bottom: rank, order each layer, then place.
//
// The long edges of one source share a trunk, so a tensor that feeds every layer of a model costs
// one line and not one for each user. Time and memory grow with the trunks' total length.
#pragma once

#include <cstdint>
#include <vector>

namespace fusebench {

struct Point {
    double x = 0;
    double y = 0;
};

struct Rect {
    double x = 0;
    double y = 0;
    double width = 0;
    double height = 0;
};

struct LayeredGraph {
    enum class Pin : std::uint8_t { Free, Top, Bottom };

    struct Vertex {
        double width = 0;
        double height = 0;
        Pin pin = Pin::Free;    ///< A pinned vertex lies in a first or last layer that has no free one.
        bool isStacked = false; ///< Those that are stand in one column, where no two share a layer.
    };

    /// The offsets say where it meets each vertex, from the vertex's centre.
    struct Edge {
        int from = 0;
        int to = 0;
        double fromOffset = 0;
        double toOffset = 0;
    };

    std::vector<Vertex> vertices;
    std::vector<Edge> edges; ///< They must form no cycle.
    double gapAcross = 16;
    double gapDown = 24;
};

struct LayeredDrawing {
    double width = 0;
    double height = 0;
    std::vector<Rect> vertices;
    /// For each edge. A route is vertical within layers and moves sideways only between them, so it
    /// crosses no vertex. Where edges share a trunk, each route has only the part since the last
    /// one branched off.
    std::vector<std::vector<Point>> routes;
};

LayeredDrawing drawInLayers(const LayeredGraph& graph);

} // namespace fusebench

#include "core/formats/output/pictures.h"

#include "core/formats/output/markup.h"
#include "core/support/numbers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

constexpr const char* blue = "#0072b2";
constexpr const char* vermilion = "#d55e00";

/// Graphviz reads backslashes and entities in a label.
std::string dotText(const std::string& text) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) {
        lines.push_back(replaceAll(
            replaceAll(replaceAll(singleLine(toValidUtf8(line)), "\\", "\\\\"), "\"", "\\\""), "&", "&amp;"));
    }
    return '"' + join(lines, "\\n") + '"';
}

std::string svgStart(double width, double height, int textPixels) {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="-8 -8 {0:.0f} {1:.0f}" font-family="DejaVu Sans Mono, monospace" font-size="{2}" text-anchor="middle">)"
        R"(<rect x="-8" y="-8" width="{0:.0f}" height="{1:.0f}" fill="white"/>)",
        width + 16, height + 16, textPixels);
}

std::string svgRect(const Rect& rect, const char* fill, const char* stroke, double radius = 0) {
    return fmt::format(
        "\n"
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{}" fill="{}" stroke="{}"/>)",
        rect.x, rect.y, rect.width, rect.height, radius, fill, stroke);
}

/// `down` is from the top to the baseline.
std::string svgText(const Rect& rect, double down, const std::string& text, const char* fill,
                    const char* more = "") {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" fill="{}"{}>{}</text>)", rect.x + rect.width / 2,
                       rect.y + down, fill, more, escapeMarkup(text));
}

std::string svgBox(const Rect& rect, const std::string& title, const char* colour, const char* fill) {
    return svgRect(rect, fill, colour) + svgRect({rect.x, rect.y, rect.width, headerHeight}, colour, colour) +
           svgText(rect, lineHeight, title, "white");
}

} // namespace

std::string writeDot(const PlanDrawing& drawing, const Graph& graph, const std::string& title) {
    std::string dot = fmt::format("digraph plan {{\n  label={};\n  node [shape=box, fontname=monospace];\n  "
                                  "edge [fontname=monospace];\n",
                                  dotText(title));
    for (int id = 0; const auto& end : drawing.ends) {
        dot += fmt::format(
            "  n{} [label={}{}];\n", id++, dotText(end.title + (end.detail.empty() ? "" : "\n" + end.detail)),
            end.kind == Cluster::Kind::Kernel ? ", style=filled, fillcolor=\"#dbebf4\""
                                              : (end.kind == Cluster::Kind::Fold ? ", shape=box3d" : ""));
    }
    for (const auto& wire : drawing.wires) {
        if (wire.ends[0] >= 0) {
            dot += fmt::format("  n{} -> n{} [label={}, penwidth={:.1f}{}];\n", wire.ends[0], wire.ends[1],
                               dotText(graph.nodes[wire.from].describeType()), wire.width,
                               wire.refused ? fmt::format(", color=\"{}\", style=dashed", vermilion) : "");
        }
    }
    return dot + "}\n";
}

std::string writeSvg(const PlanDrawing& drawing, const Graph& graph, const Plan& plan) {
    std::string svg = svgStart(drawing.width, drawing.height, 11);
    for (const auto& box : drawing.boxes) {
        svg += svgBox(box.rect, box.title, blue, "#dbebf4");
    }
    for (const auto& fold : drawing.folds) {
        svg += svgBox(fold.rect, fold.title, "#555", "#eee") +
               svgText(fold.rect, headerHeight + lineHeight, fold.detail, "black");
    }
    for (const auto& wire : drawing.wires) {
        svg += fmt::format("\n<path d=\"M{:.1f} {:.1f}", wire.points[0].x, wire.points[0].y);
        for (size_t i = 1; i < wire.points.size(); ++i) {
            const Point from = wire.points[i - 1];
            const Point to = wire.points[i];
            svg += fmt::format("C{0:.1f} {1:.1f} {2:.1f} {1:.1f} {2:.1f} {3:.1f}", from.x,
                               (from.y + to.y) / 2, to.x, to.y);
        }
        svg += fmt::format(R"(" fill="none" stroke="{}" stroke-width="{:.1f}"/>)",
                           wire.refused ? vermilion : "#888", wire.width);
    }
    for (const auto& label : drawing.labels) {
        const bool isRefused = drawing.wires[label.wire].refused.has_value();
        svg += svgRect(label.rect, "white", "none") +
               svgText(label.rect, 10, (isRefused ? "✗ " : "") + label.text, isRefused ? vermilion : "#444",
                       " font-size=\"10\"");
    }
    for (const auto& vertex : drawing.vertices) {
        const bool isLibrary = vertex.call && !plan.calls[*vertex.call].kernel;
        const bool isInput = graph.nodes[vertex.node].kind != NodeKind::Call;
        svg += svgRect(vertex.rect, isLibrary ? "#fcf2db" : (isInput ? "#eee" : "white"),
                       isLibrary ? "#e69f00" : "#777", isLibrary ? 0 : (isInput ? 14 : 4)) +
               svgText(vertex.rect, lineHeight, vertex.title, "black") +
               svgText(vertex.rect, 2 * lineHeight, vertex.detail, "#555");
    }
    return svg + "</svg>\n";
}

std::string writeMemorySvg(const std::vector<std::optional<int64_t>>& liveBytes) {
    const Rect area{90, 6, 700, 160};
    const int64_t highest =
        std::max<int64_t>(liveBytes.empty() ? 0 : std::ranges::max(liveBytes).value_or(0), 1);
    const double callWidth = area.width / std::max(count(liveBytes), 1);
    std::string path = fmt::format("M{} {}", area.x, area.y + area.height);
    for (double call = 1; const auto& bytes : liveBytes) {
        path += fmt::format("V{:.1f}H{:.1f}",
                            area.y + area.height * (1 - static_cast<double>(bytes.value_or(0)) /
                                                            static_cast<double>(highest)),
                            area.x + callWidth * call++);
    }
    const auto below = [&](double x, const std::string& text) {
        return svgText({x, area.y + area.height}, 16, text, "#444");
    };
    return svgStart(area.x + area.width + 10, area.y + area.height + 20, 12) + svgRect(area, "none", "#ccc") +
           fmt::format(R"(<path d="{}V{}Z" fill="#b3d5e8" stroke="{}"/>)", path, area.y + area.height, blue) +
           svgText({0, area.y, area.x}, 5, formatBytes(highest), "#444") +
           svgText({0, area.y + area.height, area.x}, 0, "0 B", "#444") + below(area.x + callWidth / 2, "0") +
           below(area.x + area.width / 2, "step") +
           below(area.x + area.width - callWidth / 2, std::to_string(count(liveBytes) - 1)) + "</svg>\n";
}

} // namespace fusebench

#include "core/formats/output/timelines.h"

#include "core/formats/output/markup.h"
#include "core/support/json.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <numeric>
#include <set>

namespace fusebench {
namespace {

constexpr double width = 1200;
constexpr double gutter = 70;
constexpr double laneHeight = 22;
constexpr double memoryHeight = 80;
constexpr double letterWidth = 6.5;

class SvgWriter {
public:
    explicit SvgWriter(const Lanes& lanes) : lanes_(lanes), scale_((width - gutter) / lanes.length) {}

    std::string run() {
        text(gutter, "0");
        svg_ += fmt::format(R"(<text x="{}" y="15" text-anchor="end">{}</text>)", width,
                            lanes_.format(lanes_.length));
        top_ += laneHeight;
        for (const Lane& lane : lanes_.lanes) {
            addLane(lane);
        }
        for (const BarKind kind : kinds_) {
            addKey(colourOf(kind), titleOf(kind));
        }
        top_ += 1.5 * laneHeight;
        if (!lanes_.memory.empty()) {
            addMemory();
        }
        return fmt::format("<svg viewBox=\"0 0 {} {}\" font-size=\"12\">\n{}</svg>\n", width, top_, svg_);
    }

private:
    void text(double x, const std::string& words, const char* colour = "#1c1c1c") {
        svg_ += fmt::format(R"(<text x="{:.1f}" y="{}" fill="{}" pointer-events="none">{}</text>)", x,
                            top_ + 15, colour, escapeMarkup(words));
    }

    void addKey(const char* colour, const std::string& title) {
        svg_ +=
            fmt::format(R"(<rect x="{}" y="{}" width="10" height="10" fill="{}"/>)", keyX_, top_ + 6, colour);
        text(keyX_ + 14, title);
        keyX_ += 30 + letterWidth * static_cast<double>(title.size());
    }

    void addLane(const Lane& lane) {
        text(0, lane.title);
        for (const Bar& bar : barsToDraw(lane, 0, lanes_.length, 1 / scale_)) {
            const double x = gutter + bar.start * scale_;
            const double length = bar.length * scale_;
            const std::string& label = lanes_.labels[bar.label];
            const std::string tip =
                label + " " + lanes_.format(bar.length) + "\n" + lanes_.labels[bar.detail];
            svg_ += fmt::format(
                R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill="{}"><title>{}</title></rect>)", x,
                top_, std::max(length - (length > 3 ? 1 : 0), 0.5), laneHeight - 2, colourOf(bar.kind),
                escapeMarkup(tip));
            if (length > letterWidth * static_cast<double>(label.size()) + 6) {
                text(x + 3, label,
                     bar.kind == BarKind::Generated || bar.kind == BarKind::Idle ? "white" : "#1c1c1c");
            }
            svg_ += "\n";
            if (bar.kind != BarKind::Group && bar.kind != BarKind::Host) {
                kinds_.insert(bar.kind);
            }
        }
        top_ += laneHeight;
    }

    /// The upper owners are drawn first, and the lower ones over them.
    void addMemory() {
        const int64_t peak = std::max<int64_t>(std::ranges::max(lanes_.memory, {}, &Stack::total).total(), 1);
        const double bottom = top_ + memoryHeight;
        text(0, formatBytes(peak));
        std::vector<size_t> present;
        for (size_t owner = lanes_.owners.size(); owner-- > 0;) {
            std::string path = fmt::format("M{} {}", gutter, bottom);
            for (const Stack& stack : lanes_.memory) {
                const auto bytes = std::accumulate(stack.bytes.begin(),
                                                   stack.bytes.begin() + static_cast<int>(owner) + 1, 0.0);
                path += fmt::format("H{:.1f}V{:.1f}", gutter + stack.start * scale_,
                                    bottom - memoryHeight * bytes / static_cast<double>(peak));
            }
            if (std::ranges::any_of(lanes_.memory,
                                    [&](const Stack& stack) { return stack.bytes[owner] > 0; })) {
                svg_ += fmt::format("<path d=\"{}H{}V{}Z\" fill=\"{}\"/>\n", path, width, bottom,
                                    colourOfOwner(owner));
                present.insert(present.begin(), owner);
            }
        }
        top_ = bottom;
        keyX_ = gutter;
        for (const size_t owner : present) {
            addKey(colourOfOwner(owner), lanes_.owners[owner]);
        }
        top_ += laneHeight;
    }

    const Lanes& lanes_;
    double scale_;
    double top_ = 0;
    double keyX_ = gutter;
    std::set<BarKind> kinds_;
    std::string svg_;
};

} // namespace

const char* colourOf(BarKind kind) {
    return std::array{"#e69f00", "#f0e442", "#0072b2", "#56b4e9", "#cc79a7", "#d5dbe1", "#e4e0d5", "#6b6b6b"}
        .at(static_cast<size_t>(kind));
}

const char* colourOfOwner(size_t owner) {
    return std::array{"#332288", "#8878c3", "#bbbbbb", "#44aa99", "#117733", "#aa4499"}.at(owner);
}

const char* titleOf(BarKind kind) {
    return std::array{
        "matmuls and convolutions", "attention", "generated", "other", "communication", "", "", "idle"}
        .at(static_cast<size_t>(kind));
}

std::string writeTimelineSvg(const Lanes& lanes) {
    return lanes.length > 0 ? SvgWriter(lanes).run() : "";
}

std::string writeChromeTrace(const Lanes& lanes, const std::string& title) {
    std::vector<std::string> events;
    const auto add = [&](const char* type, const std::string& name, int thread, Json event) {
        event.update({{"ph", type}, {"name", name}, {"pid", 1}, {"tid", thread}});
        events.push_back(dumpJson(event));
    };
    add("M", "process_name", 0, {{"args", {{"name", title}}}});
    std::string laneTitle;
    for (int thread = 1; const Lane& lane : lanes.lanes) {
        laneTitle = lane.title.empty() ? laneTitle : lane.title;
        add("M", "thread_name", thread, {{"args", {{"name", laneTitle}}}});
        add("M", "thread_sort_index", thread, {{"args", {{"sort_index", thread}}}});
        for (size_t i = 0; i < lane.bars.size(); ++i) {
            // Perfetto drops a slice that overlaps the next without holding it.
            const Bar& bar = lane.bars[i];
            const double start = std::round(bar.start * 1e3);
            const double end = std::round(
                std::min(bar.end(), i + 1 < lane.bars.size() ? lane.bars[i + 1].start : bar.end()) * 1e3);
            add("X", lanes.labels[bar.label], thread,
                {{"ts", start / 1e3},
                 {"dur", (end - start) / 1e3},
                 {"args", {{"where", lanes.labels[bar.detail]}}}});
        }
        ++thread;
    }
    for (const Stack& stack : lanes.memory) {
        Json bytes;
        for (size_t owner = 0; owner < lanes.owners.size(); ++owner) {
            bytes[lanes.owners[owner]] = stack.bytes[owner];
        }
        add("C", "computed bytes of", 0, {{"ts", stack.start}, {"args", bytes}});
    }
    return "{\"traceEvents\": [\n" + join(events, ",\n") + "\n]}\n";
}

} // namespace fusebench

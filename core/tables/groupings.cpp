#include "core/tables/groupings.h"

#include "core/plan/grouping.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

/// One plan's part of a grouping.
struct Side {
    std::vector<std::string> names;
    int launches = 0;
    std::optional<int64_t> bytes = 0;
    std::optional<double> timeUs = 0;
    std::vector<std::string> sources; ///< Of the time.

    bool isTimed() const { return timeUs && sources.size() == 1; }
};

struct Difference {
    const GraphRecord* graph;
    Grouping first;
    std::array<Side, 2> sides;
    int repeats = 0;

    int64_t weight() const {
        return repeats * std::abs(sides[0].bytes.value_or(0) - sides[1].bytes.value_or(0));
    }
};

using enum Unit;

Columns<Side> sideColumns(const std::string& origin) {
    return {{origin + "_steps", None, "The calls of one repeat in that plan", GET(join(it.names, " "))},
            {origin + "_launches", None, "Of those calls", GET(it.launches)},
            {origin + "_bytes_moved", Bytes, "Computed", GET(it.bytes)},
            {origin + "_us", Us, "Tuned, or else profiled", GET_IF(it.isTimed(), it.timeUs)},
            {origin + "_time_source", None, "Compare two times only if these agree",
             GET_IF(it.isTimed(), it.sources[0])}};
}

const auto columns =
    Columns<Difference>{
        {"model_name", None, "The script or folder", GET(it.graph->model)},
        {"graph", None, "As PyTorch named it", GET(it.graph->name)},
        {"nodes", None, "The FX nodes of one repeat", GET(join(it.first.nodes, " "))},
        {"repeats", None, "How often the graph has them", GET(it.repeats)},
    }
        .with(sideColumns("native"), PART(it.sides.data()))
        .with(sideColumns("inductor"), PART(&it.sides[1]))
        .then({
            {"run", None, "Its label", GET(it.graph->run.label)},
            {"torch_version", None, "That wrote the graph", GET(it.graph->torchVersion)},
            {"gpu", None, "On which it did", GET(it.graph->captureGpu)},
        });

/// A tuned time goes before a profile's, since the other side's comes from the same timer. Times from
/// different sources are not added.
Side sideOf(const PlanReport& report, const std::vector<int>& calls) {
    Side side;
    for (const int position : calls) {
        const Call& call = report.plan.calls[position];
        const KernelReport* kernel = call.kernel ? &report.kernels[*call.kernel] : nullptr;
        double timeUs = report.callTimesUs.empty() ? -1 : report.callTimesUs[position].value_or(-1);
        if (const auto best = kernel != nullptr ? kernel->best() : std::nullopt; best && kernel->outcome) {
            timeUs = best->medianUs;
            addOnce(side.sources, "tuned on " + kernel->outcome->setup.describe());
        } else {
            addOnce(side.sources, "profiled on " + report.profiledOn);
        }
        const auto bytes = call.bytesMoved();
        side.names.push_back(call.name);
        side.launches += call.kernel ? report.plan.kernels[*call.kernel].launchesPerCall : 1;
        side.bytes = side.bytes && bytes ? std::optional(*side.bytes + *bytes) : std::nullopt;
        side.timeUs = side.timeUs && timeUs >= 0 ? std::optional(*side.timeUs + timeUs) : std::nullopt;
    }
    return side;
}

void addRows(const PlanReport& native, const PlanReport& inductor, Table& table) {
    std::vector<Difference> differences;
    for (const Grouping& grouping : matchCalls(native.plan, inductor.plan)) {
        const std::array sides{sideOf(native, grouping.calls[0]), sideOf(inductor, grouping.calls[1])};
        const auto same = std::ranges::find_if(differences, [&](const Difference& known) {
            return known.sides[0].names == sides[0].names && known.sides[1].names == sides[1].names &&
                   known.sides[0].bytes == sides[0].bytes;
        });
        const auto isKernel = [&](const PlanReport& report, int side) {
            return report.plan.calls[grouping.calls.at(side)[0]].kernel.has_value();
        };
        if (!grouping.isAlike() || isKernel(native, 0) != isKernel(inductor, 1)) {
            ++(same != differences.end()
                   ? *same
                   : differences.emplace_back(Difference{&native.graph, grouping, sides}))
                  .repeats;
        }
    }
    std::ranges::stable_sort(differences, std::greater(), &Difference::weight);
    for (const Difference& difference : differences) {
        table.rows.push_back(columns.rowOf(difference));
    }
}

} // namespace

TableNote groupingsNote() {
    return {"groupings", "place where a graph's two plans group ops differently",
            "It needs both plans of a graph; `fusebench explain --side-by-side` makes the native one.",
            columns.heading()};
}

Table groupingsTable(std::span<const PlanReport> reports) {
    Table table = columns.heading();
    for (const PlanReport& native : reports) {
        for (const PlanReport& inductor : reports) {
            const auto placesNodes = [](const Call& call) { return call.kernel && !call.nodes.empty(); };
            if (native.hasPlan() && native.record.isCurrent && native.plan.origin == Origin::Native &&
                inductor.plan.origin == Origin::Inductor && native.graph.id == inductor.graph.id &&
                std::ranges::any_of(inductor.plan.calls, placesNodes)) {
                addRows(native, inductor, table);
            }
        }
    }
    return table;
}

} // namespace fusebench

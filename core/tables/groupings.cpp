#include "core/tables/groupings.h"

#include "core/plan/grouping.h"
#include "core/support/cells.h"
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

    Row cells() const {
        return row(join(names, " "), launches, bytes) +
               (timeUs && sources.size() == 1 ? row(timeUs, sources[0]) : Row(2));
    }
};

/// A tuned time goes before a profile's, since the other side's comes from the same timer. Times from
/// different sources are not added.
Side sideOf(const PlanReport& report, const std::vector<int>& steps) {
    Side side;
    for (const int position : steps) {
        const Step& step = report.plan.steps[position];
        const KernelReport* kernel = step.kernel ? &report.kernels[*step.kernel] : nullptr;
        double timeUs = report.stepTimesUs.empty() ? -1 : report.stepTimesUs[position].value_or(-1);
        if (const auto best = kernel != nullptr ? kernel->best() : std::nullopt; best && kernel->outcome) {
            timeUs = best->medianUs;
            addOnce(side.sources, "tuned on " + kernel->outcome->setup.describe());
        } else {
            addOnce(side.sources, "profiled on " + report.profiledOn);
        }
        const auto bytes = step.bytesMoved();
        side.names.push_back(step.name);
        side.launches += step.kernel ? report.plan.kernels[*step.kernel].launchesPerStep : 1;
        side.bytes = side.bytes && bytes ? std::optional(*side.bytes + *bytes) : std::nullopt;
        side.timeUs = side.timeUs && timeUs >= 0 ? std::optional(*side.timeUs + timeUs) : std::nullopt;
    }
    return side;
}

void addRows(const PlanReport& native, const PlanReport& inductor, Table& table) {
    struct Difference {
        Grouping first;
        std::array<Side, 2> sides;
        int repeats = 0;

        int64_t weight() const {
            return repeats * std::abs(sides[0].bytes.value_or(0) - sides[1].bytes.value_or(0));
        }
    };
    std::vector<Difference> differences;
    for (const Grouping& grouping : matchSteps(native.plan, inductor.plan)) {
        const std::array sides{sideOf(native, grouping.steps[0]), sideOf(inductor, grouping.steps[1])};
        const auto same = std::ranges::find_if(differences, [&](const Difference& known) {
            return known.sides[0].names == sides[0].names && known.sides[1].names == sides[1].names &&
                   known.sides[0].bytes == sides[0].bytes;
        });
        const auto isKernel = [&](const PlanReport& report, int side) {
            return report.plan.steps[grouping.steps.at(side)[0]].kernel.has_value();
        };
        if (!grouping.isAlike() || isKernel(native, 0) != isKernel(inductor, 1)) {
            ++(same != differences.end() ? *same : differences.emplace_back(Difference{grouping, sides}))
                  .repeats;
        }
    }
    std::ranges::stable_sort(differences, std::greater(), &Difference::weight);
    for (const auto& [first, sides, repeats] : differences) {
        const GraphRecord& graph = native.graph;
        table.rows.push_back(row(graph.model, graph.name, join(first.nodes, " "), repeats) +
                             sides[0].cells() + sides[1].cells() +
                             row(graph.run.label, graph.torchVersion, graph.captureGpu));
    }
}

} // namespace

Table groupingsTable(std::span<const PlanReport> reports) {
    Table table = tableWith("model_name graph nodes repeats native_steps native_launches native_bytes_moved "
                            "native_us native_time_source "
                            "inductor_steps inductor_launches inductor_bytes_moved inductor_us "
                            "inductor_time_source run torch_version gpu");
    for (const PlanReport& native : reports) {
        for (const PlanReport& inductor : reports) {
            const auto placesNodes = [](const Step& step) { return step.kernel && !step.nodes.empty(); };
            if (native.hasPlan() && native.record.isCurrent && native.plan.origin == Origin::Native &&
                inductor.plan.origin == Origin::Inductor && native.graph.id == inductor.graph.id &&
                std::ranges::any_of(inductor.plan.steps, placesNodes)) {
                addRows(native, inductor, table);
            }
        }
    }
    return table;
}

} // namespace fusebench

#include "core/analysis/summary.h"

#include "core/analysis/findings.h"
#include "core/plan/memory.h"
#include "core/plan/traffic.h"
#include "core/support/cells.h"
#include "core/support/text.h"

#include <cmath>
#include <fmt/core.h>

namespace fusebench {
namespace {

std::string kindOf(const Plan& plan, const Call& call) {
    if (call.kernel) {
        const std::string& kind = plan.kernels[*call.kernel].kind;
        return (kind.find("reduction") != std::string::npos ? "reduction" : replaceAll(kind, "_", " ")) +
               " kernels";
    }
    const std::string op = libraryOp(call);
    const auto has = [&](const char* word) { return op.find(word) != std::string::npos; };
    if (isMatmul(op) || has("addmm")) {
        return "matmuls";
    }
    if (has("attention")) {
        return "attention";
    }
    return has("conv") ? "convolutions" : "other library calls";
}

/// Rows that add up by a key.
class Tally {
public:
    void add(const std::string& key, const Row& cells, std::optional<double> amount, double calls,
             const Whereabouts& place) {
        const auto [entry, isNew] = positions_.emplace(key, entries_.size());
        Entry& sum = isNew ? entries_.emplace_back(Entry{cells, place}) : entries_[entry->second];
        sum.amount = amount ? sum.amount.value_or(0) + *amount : sum.amount;
        sum.calls += calls;
    }

    /// Each row has the cells, the calls, what `format` makes of the amount, and its share.
    Summary::Part ranked(std::string_view columns, double total,
                         const std::function<Row(std::optional<double>)>& format) {
        std::ranges::stable_sort(entries_, std::greater(), &Entry::amount);
        Summary::Part part{tableWith(columns)};
        for (const Entry& entry : entries_) {
            part.table.rows.push_back(
                entry.cells + (entry.calls > 0 ? row(static_cast<int64_t>(std::ceil(entry.calls))) : Row(1)) +
                format(entry.amount) + (entry.amount && total > 0 ? row(*entry.amount / total) : Row(1)));
            part.places.push_back(entry.place);
        }
        return part;
    }

private:
    struct Entry {
        Row cells;
        Whereabouts place;
        std::optional<double> amount;
        double calls = 0;
    };

    std::vector<Entry> entries_;
    std::map<std::string, size_t> positions_;
};

void addCosts(std::span<const PlanReport> reports, Summary& summary) {
    const Costs& costs = summary.costs;
    Tally kinds;
    Tally kernels;
    for (size_t i = 0; i < reports.size(); ++i) {
        const PlanReport& report = reports[i];
        for (int position = 0; costs.runs[i] > 0 && position < count(report.plan.calls); ++position) {
            const Call& call = report.plan.calls[position];
            const auto cost = costs.ofCalls[i][position]
                                  ? std::optional(*costs.ofCalls[i][position] * costs.runs[i])
                                  : std::nullopt;
            const std::string kind = kindOf(report.plan, call);
            const Whereabouts place{report.graph, report.plan.origin, position};
            kinds.add(kind, row(summary.model, kind), cost, costs.runs[i], place);
            kernels.add(fmt::format("{} {}", i, call.name),
                        row(summary.model, report.graph.name, report.graph.phase, call.name,
                            call.kernel ? kind.substr(0, kind.rfind(' ')) : "library"),
                        cost, costs.runs[i], place);
        }
    }
    if (costs.outsideUs > 0) {
        kinds.add("", row(summary.model, std::string("outside these plans")), costs.outsideUs, 0, {});
    }
    const auto format = [&](std::optional<double> cost) { return costs.cells(cost); };
    summary.kinds = kinds.ranked("model_name kind calls time_us bytes_moved share", costs.total, format);
    summary.kinds.places.clear();
    summary.kernels = kernels.ranked(
        "model_name graph phase kernel_name kind calls time_us bytes_moved share", costs.total, format);
}

void addPeak(std::span<const PlanReport> reports, Summary& summary) {
    const PlanReport* highest = nullptr;
    int64_t peak = 0;
    int unknown = 0;
    for (const PlanReport& report : reports) {
        const auto own = report.plan.calls.empty() || (isJoint(report.graph) && reports.size() > 1)
                             ? std::optional<int64_t>(0)
                             : peakBytes(report.plan);
        unknown += own ? 0 : 1;
        highest = own > peak ? &report : highest;
        peak = std::max(peak, own.value_or(0));
    }
    Tally holders;
    std::map<std::string, std::vector<std::string>> names;
    summary.peakLine = "The peak is unknown, since the files do not give every buffer's size.";
    if (highest != nullptr) {
        const Plan& plan = highest->plan;
        const auto live = liveBytes(plan);
        const auto call = static_cast<int>(std::ranges::max_element(live) - live.begin());
        for (const Holding& held : holdingsAt(plan, call)) {
            const int64_t bytes = plan.buffers[held.buffer].bytes.value_or(0);
            const std::string maker =
                held.maker
                    ? plan.calls[*held.maker].name
                    : (highest->graph.phase == Phase::Backward ? "inputs and saved tensors" : "inputs");
            names[fmt::format("{} {}", bytes, maker)].push_back(held.name);
            holders.add(fmt::format("{} {}", bytes, maker),
                        row(summary.model, highest->graph.name, maker, bytes), bytes, 1,
                        {highest->graph, plan.origin, call, {}, {}, held.buffer});
        }
        summary.peakLine =
            fmt::format("The computed peak is {}, at step {} of {}.", formatBytes(peak), call,
                        highest->graph.phase == Phase::Forward || highest->graph.phase == Phase::Backward
                            ? "the " + nameOf(highest->graph.phase) + " graph"
                            : highest->graph.name);
        summary.peakLine +=
            unknown > 0 ? fmt::format(" That of {} is unknown.", counted(unknown, "other graph")) : "";
    }
    summary.peak = holders.ranked(
        "model_name graph made_by each_bytes buffers total_bytes share", static_cast<double>(peak),
        [](std::optional<double> bytes) { return row(static_cast<int64_t>(bytes.value_or(0))); });
    Table& table = summary.peak.table;
    table.columns.emplace_back("names");
    for (size_t i = 0; i < table.rows.size(); ++i) {
        const std::string key = toString(table.at(i, "each_bytes")) + " " + toString(table.at(i, "made_by"));
        table.rows[i].emplace_back(join(names.at(key), " "));
    }
}

std::string headlineOf(const Costs& costs) {
    if (costs.total <= 0) {
        return "The files do not tell what runs.";
    }
    if (costs.basis == Costs::Basis::Profile) {
        return "A step takes " + costs.format(costs.total) + ".";
    }
    return (costs.isTime() ? "The generated kernels take " : "The calls move ") + costs.format(costs.total) +
           ".";
}

} // namespace

Summary summarize(std::span<const PlanReport> reports) {
    Summary summary{reports.empty() ? "" : reports[0].graph.model, costsOf(reports)};
    const Costs& costs = summary.costs;
    addCosts(reports, summary);
    addPeak(reports, summary);
    summary.findings = rankFindings(reports, costs);
    summary.headline = headlineOf(costs);
    return summary;
}

} // namespace fusebench

#include "core/analysis/findings.h"

#include "core/plan/verdicts.h"
#include "core/support/cells.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

/// A kernel that reaches less of the copy rate is reported.
constexpr double farBelow = 0.7;
/// Below this floor a launch takes longer than the copying, and the copy rate says nothing.
constexpr double shortestFloorUs = 2;

struct Lead {
    const char* kind;
    std::string subject;
    std::string detail;
    std::optional<double> gain; ///< In one run of its graph, until it is collected.
    Whereabouts place;
};

class Finder {
public:
    Finder(const PlanReport& report, const Costs& costs, size_t position)
        : report_(report), plan_(report.plan), costs_(costs), ofCalls_(costs.ofCalls[position]) {}

    std::vector<Lead> run() {
        addMissedFusions();
        addCopies();
        std::vector<std::vector<int>> calls(plan_.kernels.size());
        for (int call = 0; call < count(plan_.calls); ++call) {
            if (const auto kernel = plan_.calls[call].kernel) {
                calls[*kernel].push_back(call);
            }
        }
        for (int kernel = 0; kernel < count(calls); ++kernel) {
            if (!calls[kernel].empty()) {
                addSlowness(kernel, calls[kernel]);
                addWinner(kernel, calls[kernel]);
            }
        }
        return std::move(leads_);
    }

private:
    Whereabouts at(int call) const { return {report_.graph, plan_.origin, call}; }

    /// At the pace of the generated kernels among the calls, and no more than they take.
    std::optional<double> costOfMoving(int64_t bytes, std::initializer_list<int> calls) const {
        double moved = 0;
        double cost = 0;
        for (const int position : calls) {
            const Call& call = plan_.calls[position];
            if (call.kernel && costs_.isTime() && !ofCalls_[position]) {
                return std::nullopt;
            }
            if (call.kernel && plan_.kernels[*call.kernel].kind != "template" && call.bytesMoved() &&
                ofCalls_[position]) {
                moved += static_cast<double>(call.bytesMoved().value());
                cost += ofCalls_[position].value();
            }
        }
        if (!costs_.isTime()) {
            return static_cast<double>(bytes);
        }
        return moved > 0 ? std::optional(cost * std::min(1.0, static_cast<double>(bytes) / moved))
                         : std::nullopt;
    }

    void addMissedFusions() {
        for (const Finding& finding : rankMissedFusions(plan_)) {
            const auto& [first, second, bytes, isEpilogue] = finding.example;
            const auto isTemplate = [&](int call) {
                return plan_.calls[call].kernel &&
                       plan_.kernels[plan_.calls[call].kernel.value()].kind == "template";
            };
            // A measurement has spoken against it already, and no kernel holds two matmuls.
            const bool couldPay = finding.decision.basis != Decision::Class::Measured &&
                                  !(isTemplate(first) && isTemplate(second));
            const auto each = couldPay ? costOfMoving(bytes, {first, second}) : std::nullopt;
            Whereabouts place = at(second);
            place.otherCall = first;
            leads_.push_back(
                {"missed fusion", plan_.calls[first].name + " + " + plan_.calls[second].name,
                 fmt::format("{}{} of traffic. {}",
                             finding.repeats > 1 ? fmt::format("{} times ", finding.repeats) : "",
                             formatBytes(bytes), finding.decision.reason),
                 each ? std::optional(*each * finding.repeats) : std::nullopt, place});
        }
    }

    /// Inductor gives no figure. A call copies if it reads about as much from one buffer as it writes to
    /// another.
    std::optional<int64_t> bytesCopied(const Decision& decision, const Call& call) const {
        std::array<int64_t, 2> largest{};
        for (const Transfer& each : call.transfers) {
            largest[each.isWrite ? 1 : 0] = std::max(largest[each.isWrite ? 1 : 0], each.bytes.value_or(0));
        }
        const bool copies = largest[1] > 0 && largest[0] >= largest[1] * 3 / 4;
        return decision.bytesSaved
                   ? decision.bytesSaved
                   : (copies ? std::optional(std::min(largest[0], largest[1]) + largest[1]) : std::nullopt);
    }

    void addCopies() {
        std::map<std::string, size_t> positions; // Layers repeat a kernel.
        std::set<int> seen;
        for (int i = 0; i < count(plan_.decisions); ++i) {
            const Decision& decision = plan_.decisions[i];
            if (decision.kind != Decision::Kind::Reinplace ||
                decision.verdict != Decision::Verdict::Refused || !decision.firstCall ||
                !seen.insert(*decision.firstCall).second) {
                continue;
            }
            const int call = decision.firstCall.value();
            const auto bytes = bytesCopied(decision, plan_.calls[call]);
            const auto gain = bytes ? costOfMoving(*bytes, {call}) : std::nullopt;
            if (!bytes || *bytes <= 0) {
                continue;
            }
            if (const auto [entry, isNew] = positions.emplace(plan_.calls[call].name, leads_.size()); isNew) {
                leads_.push_back({"scatter copies", decision.first + " in " + plan_.calls[call].name,
                                  decision.reason, gain, at(call)});
                leads_.back().place.decision = i;
            } else if (auto& total = leads_[entry->second].gain; total && gain) {
                *total += *gain;
            }
        }
    }

    void addSlowness(int kernel, const std::vector<int>& calls) {
        const KernelReport& results = report_.kernels[kernel];
        const auto& rate = results.copyRate;
        double timeUs = 0;
        double floorUs = 0;
        const bool isBounded = costs_.isTime() && rate && rate->deviceModel == costs_.deviceModel &&
                               plan_.kernels[kernel].kind != "template";
        for (const int call : isBounded ? calls : std::vector<int>()) {
            const double floor = rate.value().timeUs(plan_.calls[call].bytesMoved().value_or(0));
            if (floor >= shortestFloorUs && ofCalls_[call]) {
                floorUs += floor;
                timeUs += ofCalls_[call].value();
            }
        }
        const Resources resources = results.runningResources(plan_.origin);
        const bool spills = resources.spillStoreBytes.value_or(0) > 0;
        if (!spills && floorUs >= farBelow * timeUs) {
            return;
        }
        std::string detail =
            spills
                ? fmt::format("It stores {} of spills for each thread, with {} registers. ",
                              formatBytes(resources.spillStoreBytes.value()), resources.registers.value_or(0))
                : "";
        detail += timeUs > 0 ? fmt::format("It reaches {:.0f}% of the measured copy rate, in {}.",
                                           100 * floorUs / timeUs, counted(count(calls), "launch"))
                             : "";
        leads_.push_back({spills ? "spills" : "below copy rate", plan_.kernels[kernel].name,
                          std::string(trim(detail)),
                          timeUs > floorUs ? std::optional(timeUs - floorUs) : std::nullopt, at(calls[0])});
    }

    /// Native plans run their winners anyway.
    void addWinner(int kernel, const std::vector<int>& calls) {
        const KernelReport& results = report_.kernels[kernel];
        const auto start = results.baseline();
        const auto best = results.best();
        if (plan_.origin != Origin::Inductor || !start || !best ||
            results.outcome.value().result.verdict != Outcome::Verdict::Improved) {
            return;
        }
        double cost = 0;
        std::ranges::for_each(calls, [&](int call) { cost += ofCalls_[call].value_or(0); });
        leads_.push_back({"faster config", plan_.kernels[kernel].name,
                          fmt::format("{} takes {} against {}, measured on {}. Apply hands it to PyTorch.",
                                      results.outcome.value().result.best.value_or(Config()).toString(),
                                      formatTime(best->medianUs), formatTime(start->medianUs),
                                      results.outcome.value().setup.describe()),
                          cost * (1 - best->medianUs / start->medianUs), at(calls[0])});
    }

    const PlanReport& report_;
    const Plan& plan_;
    const Costs& costs_;
    const std::vector<std::optional<double>>& ofCalls_;
    std::vector<Lead> leads_;
};

} // namespace

Summary::Part rankFindings(std::span<const PlanReport> reports, const Costs& costs) {
    std::vector<Lead> leads;
    for (size_t i = 0; i < reports.size(); ++i) {
        for (Lead& lead : costs.runs[i] > 0 ? Finder(reports[i], costs, i).run() : std::vector<Lead>()) {
            // Nothing tells whether a single sample was disturbed.
            const bool restsOnOneSample =
                costs.basis == Costs::Basis::Profile && reports[i].profiledCalls == 1;
            lead.gain =
                lead.gain && !restsOnOneSample ? std::optional(*lead.gain * costs.runs[i]) : std::nullopt;
            leads.push_back(std::move(lead));
        }
    }
    std::ranges::stable_sort(leads, std::greater(), &Lead::gain);
    Summary::Part part{tableWith(
        "model_name graph phase finding subject estimated_gain_us estimated_gain_bytes share detail step")};
    for (const Lead& lead : leads) {
        const GraphRecord& graph = lead.place.graph;
        part.table.rows.push_back(
            row(graph.model, graph.name, graph.phase, std::string(lead.kind), lead.subject) +
            costs.cells(lead.gain) + (lead.gain && costs.total > 0 ? row(*lead.gain / costs.total) : Row(1)) +
            row(lead.detail, lead.place.call));
        part.places.push_back(lead.place);
    }
    return part;
}

} // namespace fusebench

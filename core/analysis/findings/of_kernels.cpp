#include "core/analysis/findings/finders.h"
#include "core/catalog/captured_settings.h"
#include "core/plan/verdicts.h"
#include "core/support/cells.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

using Kind = Finding::Kind;
using Action = Finding::Action;

/// A kernel that reaches less of the copy rate is reported.
constexpr double farBelow = 0.7;
/// Below this floor a launch takes longer than the copying, and the copy rate says nothing.
constexpr double shortestFloorUs = 2;
/// Of the library's rate: what a matmul template reaches with an epilogue. docs/performance.md has its range.
constexpr double templateRate = 0.85;

/// What one what-if measured of fusing two FX nodes, or of parting them.
struct MeasuredFusion {
    NodePair nodes;
    double gainUs = 0;
    std::string measuredOn;
};

std::optional<MeasuredFusion> measuredFusionIn(const StoredWhatIf& whatIf) {
    const Table& totals = whatIf.totals;
    const std::string before = toString(totals.at(0, "settings_before"));
    const std::string after = toString(totals.at(0, "settings_after"));
    auto changes = split(after, ' ');
    std::erase_if(changes, [&](std::string_view change) { return contains(split(before, ' '), change); });
    const auto beforeUs = numberIn(totals.at(0, "changed_us_before"));
    const auto afterUs = numberIn(totals.at(0, "changed_us_after"));
    const auto sides = split(changes.size() == 1 ? changes[0] : "", '=');
    const auto nodes = split(sides.back(), ',');
    if (!beforeUs || !afterUs || nodes.size() != 2 || (sides[0] != "fuse" && sides[0] != "split")) {
        return std::nullopt;
    }
    return MeasuredFusion{NodePair(nodes[0], nodes[1]),
                          (sides[0] == "fuse" ? 1 : -1) * (*beforeUs - *afterUs),
                          toString(totals.at(0, "measured_on"))};
}

class KernelFinder {
public:
    explicit KernelFinder(const PlanInStep& plan)
        : step_(plan), report_(*plan.described().report), plan_(plan.plan()), costs_(plan.account.costs) {}

    std::vector<Finding> run() {
        for (const RankedFusion& missed : rankMissedFusions(plan_)) {
            addMissedFusion(missed);
        }
        addCopies();
        std::vector<std::vector<int>> calls(plan_.kernels.size());
        for (int call = 0; call < count(plan_.calls); ++call) {
            if (const auto kernel = plan_.calls[call].kernel) {
                calls[*kernel].push_back(call);
            }
        }
        for (int kernel = 0; kernel < count(calls); ++kernel) {
            if (!calls[kernel].empty() && !addWinner(kernel, calls[kernel])) {
                addSlowness(kernel, calls[kernel]);
            }
        }
        return std::move(findings_);
    }

private:
    Finding& add(Kind kind, int call) { return findings_.emplace_back(step_.findingAt(kind, call)); }
    const std::string& titleOf(int call) const { return step_.described().calls[call].title; }
    double runs() const { return costs_.runs[step_.position]; }

    bool isTemplate(int call) const {
        const auto kernel = plan_.calls[call].kernel;
        return kernel && plan_.kernels[*kernel].kind == "template";
    }

    static void adviseBackend(Finding& finding, std::string_view purpose) {
        finding.action = Action::Backend;
        finding.advice = fmt::format("Try {}, which {}.", useBackend, purpose);
    }

    /// At the pace of the generated kernels among the calls, and no more than they take.
    std::optional<double> costOfMoving(int64_t bytes, std::initializer_list<int> calls) const {
        if (!costs_.isTime()) {
            return static_cast<double>(bytes) * runs();
        }
        double moved = 0;
        double cost = 0;
        for (const int position : calls) {
            const Call& call = plan_.calls[position];
            if (call.kernel && !step_.costOf(position)) {
                return std::nullopt;
            }
            if (call.kernel && !isTemplate(position) && call.bytesMoved()) {
                moved += static_cast<double>(call.bytesMoved().value());
                cost += step_.costOf(position).value();
            }
        }
        return moved > 0 ? std::optional(cost * std::min(1.0, static_cast<double>(bytes) / moved))
                         : std::nullopt;
    }

    /// The latest, if it was on the kind of device that the costs are of.
    std::optional<MeasuredFusion> measurementOf(const RankedFusion& missed) const {
        for (auto whatIf = report_.whatIfs.rbegin(); costs_.isTime() && whatIf != report_.whatIfs.rend();
             ++whatIf) {
            const auto measured = measuredFusionIn(*whatIf);
            const auto isOf = [&](const MissedFusion& pair) {
                const auto areIn = [&](const std::string& a, const std::string& b) {
                    return contains(plan_.calls[pair.first].nodes, a) &&
                           contains(plan_.calls[pair.second].nodes, b);
                };
                const auto& [one, other] = measured.value().nodes;
                return areIn(one, other) || areIn(other, one);
            };
            if (measured && measured->measuredOn.starts_with(costs_.deviceModel) &&
                std::ranges::any_of(missed.places, isOf)) {
                return measured;
            }
        }
        return std::nullopt;
    }

    void addMissedFusion(const RankedFusion& missed) {
        const auto& [first, second, bytes, isEpilogue] = missed.example;
        // A kernel can be the epilogue of only one of the matmuls that feed it.
        const auto repeats =
            static_cast<int>(std::ranges::count_if(missed.places, [&](const MissedFusion& pair) {
                return !pair.isEpilogue || epilogues_.insert(pair.second).second;
            }));
        if (repeats == 0) {
            return;
        }
        Finding& finding = add(Kind::MissedFusion, second);
        finding.where.value().otherCall = first;
        finding.subject = fmt::format("{} is not fused with {}", titleOf(first), titleOf(second));
        finding.evidence =
            fmt::format("{}{} go through memory. {}", repeats > 1 ? fmt::format("{} times ", repeats) : "",
                        formatBytes(bytes), missed.decision.reason);
        adviseBackend(finding, "measures its own fusions against these");
        if (const std::string& setting = missed.decision.setting;
            plan_.origin == Origin::Inductor && enablesFusion(setting) && !isEpilogue) {
            finding.action = Action::Setting;
            finding.setting = setting + "=True";
            finding.advice = fmt::format("Set torch._inductor.config.{} = True.", setting);
        }
        if (const auto measured = measurementOf(missed)) {
            finding.gain = std::max(measured->gainUs, 0.0) * repeats * runs();
            finding.how = fmt::format("measured: a what-if on {}, times its repeats", measured->measuredOn);
            return;
        }
        // A measurement has spoken against it already, and no kernel holds two matmuls.
        const bool couldPay =
            missed.decision.basis != Decision::Class::Measured && !(isTemplate(first) && isTemplate(second));
        if (const auto saved = couldPay ? costOfMoving(bytes, {first, second}) : std::nullopt) {
            const double slowdown =
                isEpilogue && costs_.isTime() ? step_.costOf(first).value_or(0) * (1 / templateRate - 1) : 0;
            finding.gain = std::max(*saved - slowdown, 0.0) * repeats;
            finding.how = slowdown > 0
                              ? "estimated: the traffic saved, less what a template loses to the library"
                              : "estimated: the traffic saved";
        }
    }

    /// Inductor gives no figure. A call copies if it reads about as much from one buffer as it writes to
    /// another.
    static int64_t bytesCopied(const Decision& decision, const Call& call) {
        std::array<int64_t, 2> largest{};
        for (const Transfer& each : call.transfers) {
            largest[each.isWrite ? 1 : 0] = std::max(largest[each.isWrite ? 1 : 0], each.bytes.value_or(0));
        }
        const bool copies = largest[0] >= largest[1] * 3 / 4;
        return decision.bytesSaved.value_or(copies ? std::min(largest[0], largest[1]) + largest[1] : 0);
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
            const int64_t bytes = bytesCopied(decision, plan_.calls[call]);
            if (bytes <= 0) {
                continue;
            }
            const auto gain = costOfMoving(bytes, {call});
            if (const auto [entry, isNew] = positions.emplace(plan_.calls[call].name, findings_.size());
                isNew) {
                Finding& finding = add(Kind::ScatterCopies, call);
                finding.where.value().decision = i;
                finding.subject = "A scatter copies the tensor that it writes into";
                finding.evidence = decision.reason;
                finding.gain = gain;
                finding.how = "estimated: the copy, at its kernel's pace";
                // No compiler may drop a copy that the program asks for.
                if (decision.basis == Decision::Class::Illegal) {
                    finding.advice = "If the old values can go, write in place, as index_put_ does.";
                } else {
                    adviseBackend(finding, "writes in place wherever that is safe");
                }
            } else if (auto& total = findings_[entry->second].gain; total && gain) {
                *total += *gain;
            }
        }
    }

    void addSlowness(int kernel, const std::vector<int>& calls) {
        const KernelReport& results = report_.kernels[kernel];
        const auto& rate = results.copyRate;
        double timeUs = 0;
        double floorUs = 0;
        const bool isBounded =
            costs_.isTime() && rate && rate->deviceModel == costs_.deviceModel && !isTemplate(calls[0]);
        for (const int call : isBounded ? calls : std::vector<int>()) {
            const double floor = rate.value().timeUs(plan_.calls[call].bytesMoved().value_or(0));
            if (floor >= shortestFloorUs && step_.costOf(call)) {
                floorUs += floor * runs();
                timeUs += step_.costOf(call).value();
            }
        }
        const Resources resources = results.runningResources(plan_.origin);
        const bool spills = resources.spillsMuch();
        // Nothing is left to advise on a kernel of ours that has been tuned.
        const bool isSettled =
            plan_.origin == Origin::Native && results.outcome && results.outcome->result.wasSearched();
        if (isSettled || (!spills && floorUs >= farBelow * timeUs)) {
            return;
        }
        Finding& finding = add(spills ? Kind::Spills : Kind::BelowCopyRate, calls[0]);
        finding.subject = titleOf(calls[0]) + (spills ? " spills registers" : " is far from the copy rate");
        std::vector<std::string> facts;
        if (spills) {
            facts.push_back(fmt::format("It stores {} of spills for each thread, with {} registers.",
                                        formatBytes(resources.spillStoreBytes.value()),
                                        resources.registers.value_or(0)));
        }
        if (timeUs > floorUs) {
            facts.push_back(fmt::format("It reaches {:.0f}% of the measured copy rate, in {}.",
                                        100 * floorUs / timeUs, counted(count(calls), "launch")));
            finding.gain = timeUs - floorUs;
        }
        finding.evidence = join(facts, " ");
        finding.how = "estimated: its time above the floor, which is the most that could go";
        adviseBackend(finding, "tunes it, and measures its own kernel against it");
    }

    /// Native plans run their winners anyway.
    bool addWinner(int kernel, const std::vector<int>& calls) {
        const KernelReport& results = report_.kernels[kernel];
        const auto start = results.baseline();
        const auto best = results.best();
        if (plan_.origin != Origin::Inductor || !start || !best ||
            results.outcome.value().result.verdict != Outcome::Verdict::Improved) {
            return false;
        }
        const auto& [setup, outcome] = results.outcome.value();
        Finding& finding = add(Kind::FasterConfig, calls[0]);
        finding.subject = titleOf(calls[0]) + " has a faster config";
        finding.evidence =
            fmt::format("{} takes {} against {}, measured on {}.", outcome.best.value_or(Config()).toString(),
                        formatTime(best->medianUs), formatTime(start->medianUs), setup.describe());
        finding.action = Action::Apply;
        finding.advice = "Hand it to PyTorch with `fusebench apply`.";
        if (const auto& verified = results.verification; verified && verified->change && costs_.isTime()) {
            finding.gain = std::max(-verified->change->difference.medianUs, 0.0);
            finding.how = "measured: inside the model, by `verify`";
            return true;
        }
        double cost = 0;
        std::ranges::for_each(calls, [&](int call) { cost += step_.costOf(call).value_or(0); });
        finding.gain = cost * (1 - best->medianUs / start->medianUs);
        finding.how = "estimated: its cost in the model, by the ratio that was measured outside it";
        return true;
    }

    const PlanInStep& step_;
    const PlanReport& report_;
    const Plan& plan_;
    const Costs& costs_;
    std::set<int> epilogues_;
    std::vector<Finding> findings_;
};

} // namespace

std::vector<Finding> findingsOfKernels(const PlanInStep& plan) {
    return KernelFinder(plan).run();
}

} // namespace fusebench

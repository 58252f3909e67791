#include "ui/state/step.h"

#include "core/analysis/step/fitted_step.h"
#include "core/analysis/step/step_lanes.h"
#include "core/support/text.h"
#include <fmt/core.h>

namespace fusebench {

Step::Step(Summary whole)
    : summary(std::move(whole)), fitted(fittedToWallTime(summary.account)),
      lanes(lanesOf(drawn(), summary.memory)), trunk(trunkOf(summary.account)) {}

std::optional<int> Step::planOf(const Document& document) const {
    const auto& reports = *summary.reports;
    const auto found = std::ranges::find_if(reports, [&](const PlanReport& report) {
        return report.hasPlan() && report.record.id == document.report.record.id &&
               report.plan.calls.size() == document.plan().calls.size();
    });
    return found == reports.end() ? std::nullopt : std::optional(static_cast<int>(found - reports.begin()));
}

std::string Step::describeSlowing() const {
    if (fitted) {
        return " " + describeFitting(summary.account);
    }
    if (!lanes.isProfiled || summary.account.timelines.at(0).isOfHost() ||
        lanes.length <= 1.02 * summary.account.wallUs()) {
        return "";
    }
    return fmt::format(
        " The profiler slows the host, so the timeline has {} more idle time than a real step.",
        lanes.format(lanes.length - summary.account.wallUs()));
}

std::string Step::shortModule(const std::string& module) const {
    return join(levelsBelow(trunk, module), ".");
}

std::optional<Whereabouts> Step::costliestIn(const std::string& module) const {
    const Item* costliest = nullptr;
    for (const Item& item : summary.account.items) {
        const bool isWithin =
            item.plan && commonModule(summary.account.folded(item.module), module) == module;
        costliest = isWithin && (costliest == nullptr || item.cost > costliest->cost) ? &item : costliest;
    }
    return costliest == nullptr
               ? std::nullopt
               : std::optional(Whereabouts{costliest->plan.value(), costliest->call.value()});
}

std::optional<int> Step::findingOnIdle(IdleCause cause, const CodePlace& place) const {
    std::optional<int> found;
    for (int position = count(summary.findings) - 1; position >= 0; --position) {
        const Finding& finding = summary.findings[position];
        const bool isOfCause =
            nameOf(finding.kind) == (cause == IdleCause::Launching ? "host_bound" : nameOf(cause));
        const bool wasThere = found && summary.findings[*found].place == place;
        found = isOfCause && (finding.place == place || !wasThere) ? position : found;
    }
    return found;
}

std::optional<int> Step::findingOnIdleAt(double timeUs) const {
    for (const HostSpan& span : drawn().timelines.at(0).idle) {
        if (span.when.startUs <= timeUs && timeUs <= span.when.endUs()) {
            return findingOnIdle(span.cause, span.place);
        }
    }
    return std::nullopt;
}

const char* Step::pageOf(const std::optional<Whereabouts>& where, std::optional<int> finding) const {
    if (!where) {
        return "timeline";
    }
    if (where->buffer) {
        return "memory/buffers";
    }
    if (where->otherCall || where->decision) {
        return "fusion/decisions";
    }
    if (finding && summary.findings.at(*finding).kind == Finding::Kind::FasterConfig) {
        return "tuning";
    }
    return summary.plans[where->plan].plan().calls[where->call].kernel ? "kernels/code" : "graph";
}

} // namespace fusebench

#include "core/analysis/findings/finders.h"
#include "core/analysis/step/idle.h"
#include "core/catalog/captured_settings.h"
#include "core/support/cells.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Kind = Finding::Kind;
using Action = Finding::Action;

/// Of the step. Less idle time than this is no finding.
constexpr double leastShare = 0.01;

/// Without the compile id before it, and the comment after it.
std::string guardIn(std::string_view reason) {
    const size_t colon = reason.find(": ");
    const bool hasId = colon != reason.npos && reason.find_first_not_of("0123456789/_") == colon;
    reason.remove_prefix(hasId ? colon + 2 : 0);
    return std::string(trim(reason.substr(0, reason.find("  #"))));
}

class HostFinder {
public:
    HostFinder(const PlanReport& report, const Account& account)
        : report_(report), account_(account), events_(dynamoEventsIn(*report.imported)) {}

    std::vector<Finding> run() {
        if (account_.timeline() != nullptr) {
            addHostBound();
            addLateRank();
            std::ranges::for_each(account_.idle, [this](const IdleShare& share) { addIdle(share); });
        }
        addGraphBreaks();
        addRecompiles();
        return std::move(findings_);
    }

private:
    bool isOfHost() const { return account_.timelines[0].isOfHost(); }
    bool matters(double timeUs) const { return timeUs >= leastShare * account_.wallUs(); }

    Finding& add(Kind kind, const CodePlace& place, std::optional<double> idleUs) {
        return findings_.emplace_back(
            Finding{.kind = kind, .gain = idleUs, .how = "estimated: all of this idle time", .place = place});
    }

    std::string describeWait(double timeUs) const {
        return fmt::format("{} waits {} in a step.", isOfHost() ? "The model" : "The GPU",
                           formatTime(timeUs));
    }

    /// Visits the rows of the table `compilations`.
    template <class Visit> void forEachCompilation(const Visit& visit) const {
        for (const ImportedTable& imported : *report_.imported) {
            for (size_t row = 0; imported.name == "compilations" && row < imported.table.rows.size(); ++row) {
                visit([&](const char* column) { return imported.table.at(row, column); });
            }
        }
    }

    CodePlace firstCompiledFunction() const {
        CodePlace place;
        forEachCompilation([&](const auto& at) {
            if (place.file.empty()) {
                place = {toString(at("file")), static_cast<int>(valueIn<int64_t>(at("line")).value_or(0))};
            }
        });
        return place;
    }

    void addHostBound() {
        std::map<std::string, double> bySubject;
        std::map<bool, CodePlace> places; // The costliest of the optimizer's, and of the others.
        for (const IdleShare& share : account_.idle) {
            if (share.cause == IdleCause::Launching) {
                bySubject[share.subject] += share.timeUs;
                places.emplace(share.subject == HostSpan::optimizer, share.place);
            }
        }
        // The profiler's own start takes milliseconds, and looks like slow launching.
        constexpr double longProfileUs = 500'000;
        const Timeline& timeline = account_.timelines[0];
        if (isOfHost() || (timeline.bounds == Timeline::Bounds::Whole && timeline.spanUs < longProfileUs)) {
            return;
        }
        const double modelUs = bySubject[HostSpan::compiledGraphs] + bySubject[HostSpan::eagerOps];
        if (matters(modelUs)) {
            Finding& finding =
                add(Kind::HostBound, places[false].file.empty() ? firstCompiledFunction() : places[false],
                    modelUs);
            finding.subject = "The GPU waits for the host to launch kernels";
            finding.evidence =
                fmt::format("{} It runs {} in {}.", describeWait(modelUs),
                            counted(count(account_.items), "kernel"), formatTime(account_.busyUs));
            adviseOnLaunching(finding, bySubject[HostSpan::eagerOps] > bySubject[HostSpan::compiledGraphs]);
        }
        if (const double optimizerUs = bySubject[HostSpan::optimizer]; matters(optimizerUs)) {
            Finding& finding = add(Kind::HostBound, places[true], optimizerUs);
            const bool isFused = std::ranges::any_of(
                account_.items, [](const Item& item) { return item.name.starts_with("aten::_fused_"); });
            finding.subject = "The GPU waits for the optimizer's launches";
            finding.evidence = describeWait(optimizerUs);
            finding.module = "optimizer";
            finding.advice =
                isFused ? "Make the optimizer with capturable=True, and capture its step in a CUDA graph."
                        : "Make the optimizer with fused=True.";
        }
    }

    void adviseOnLaunching(Finding& finding, bool isMostlyEager) const {
        const auto& work = account_.timelines[0].work;
        const bool replays = std::ranges::any_of(work, &DeviceSpan::isReplayed);
        if (replays) {
            finding.advice =
                "CUDA graphs are in use. Capture more of the step in one, or give it a larger batch.";
        } else if (isMostlyEager) {
            finding.advice =
                "Most launches are of eager ops: compile them too, with mode=\"reduce-overhead\".";
        } else if (settingsOf(report_)["inductor.triton.cudagraphs"] == "True") {
            finding.advice =
                "CUDA graphs are on, but were skipped. Remove the cause that TORCH_LOGS=perf_hints names.";
        } else {
            finding.action = Action::Setting;
            finding.setting = "mode=reduce-overhead";
            finding.advice = "Use CUDA graphs: torch.compile(..., mode=\"reduce-overhead\").";
        }
    }

    void addLateRank() {
        const Timeline* latest = latestRank(account_.timelines);
        double waitUs = 0;
        for (const Timeline& rank : account_.timelines) {
            waitUs = std::max(waitUs, latest == nullptr ? 0 : waitOf(rank, *latest));
        }
        if (latest != nullptr && matters(waitUs)) {
            const auto idlest = std::ranges::max_element(
                latest->idle, {}, [](const HostSpan& span) { return span.when.timeUs; });
            const bool isExplained = idlest != latest->idle.end() && idlest->when.timeUs > waitUs / 2;
            Finding& finding = add(Kind::LateRank, isExplained ? idlest->place : CodePlace(), waitUs);
            finding.subject = fmt::format("The other ranks wait for rank {}", latest->rank.value_or(0));
            finding.evidence =
                fmt::format("Their collectives take up to {} longer than its own.", formatTime(waitUs));
            finding.evidence +=
                isExplained ? " It is itself idle for " + replaceAll(nameOf(idlest->cause), "_", " ") + "."
                            : "";
            finding.advice =
                "Even out the ranks' work. `summary` of that rank's profile alone says where its time goes.";
        }
    }

    void addIdle(const IdleShare& share) {
        struct Words {
            Kind kind;
            const char* subject;
            const char* advice;
        };
        static const std::map<IdleCause, Words> words{
            {IdleCause::Sync,
             {Kind::Sync, "{} makes the host wait for the GPU",
              "Keep the value on the GPU, or read it only every so many steps."}},
            {IdleCause::DataLoading,
             {Kind::DataLoading, "The step waits for {}",
              "Load ahead in other processes, as with a DataLoader's num_workers and pin_memory=True."}},
            {IdleCause::HostCode,
             {Kind::HostCode, "The step waits for {} that calls no op",
              "Move this work out of the loop, or into another thread or process."}},
            {IdleCause::Communication,
             {Kind::Communication, "No computation hides {}",
              "Overlap it with computation, or send less: smaller buckets, or gradients in bf16."}}};
        const auto found = words.find(share.cause);
        const bool wouldWait = share.cause == IdleCause::Sync && isOfHost();
        if (found == words.end() || !(wouldWait || matters(share.timeUs))) {
            return;
        }
        Finding& finding =
            add(found->second.kind, share.place, wouldWait ? std::nullopt : std::optional(share.timeUs));
        finding.subject = fmt::format(fmt::runtime(found->second.subject), share.subject);
        finding.evidence = wouldWait ? "On the CPU it costs nothing. A GPU would run out of work there."
                                     : describeWait(share.timeUs);
        finding.advice = found->second.advice;
    }

    void addGraphBreaks() {
        std::map<CodePlace, std::pair<std::string, std::optional<double>>> breaks;
        for (const DynamoEvent& event : events_) {
            if (event.isBreak) {
                breaks.emplace(event.place, std::pair(event.reason, std::nullopt));
            }
        }
        for (const IdleShare& share : account_.idle) {
            if (share.cause == IdleCause::GraphBreak) {
                auto& idleUs = breaks[share.place].second;
                idleUs = idleUs.value_or(0) + share.timeUs;
            }
        }
        for (const auto& [place, cause] : breaks) {
            const auto& [reason, idleUs] = cause;
            Finding& finding = add(Kind::GraphBreak, place, idleUs);
            finding.subject = reason.empty() ? "A graph break" : "A graph break: " + reason;
            finding.evidence = (idleUs ? describeWait(*idleUs) + " " : "") + "Nothing is fused across it.";
            finding.advice = "Move this out of the compiled function, or write it with tensor ops.";
        }
    }

    void addRecompiles() {
        std::map<std::string, double> compileUs;
        forEachCompilation([&](const auto& at) {
            compileUs[toString(at("compile_id"))] += numberIn(at("time_us")).value_or(0);
        });
        std::map<std::string, std::map<std::string, const DynamoEvent*>> byFrame; // Each rank tells of them.
        for (const DynamoEvent& event : events_) {
            if (!event.isBreak) {
                byFrame[event.compileId.substr(0, event.compileId.rfind('/'))].emplace(event.compileId,
                                                                                       &event);
            }
        }
        // The median step compiles only if most steps do.
        std::optional<double> idleUs = account_.idleUs(IdleCause::Recompile);
        idleUs = idleUs > 0 ? idleUs : std::nullopt;
        if (idleUs && byFrame.empty()) {
            Finding& finding = add(Kind::Recompile, {}, idleUs);
            finding.subject = "The step compiles";
            finding.advice = "Run it under `capture`, which names the guard that fails.";
        }
        for (const auto& [frame, events] : byFrame) {
            double totalUs = 0;
            for (const auto& entry : events) {
                totalUs += compileUs[entry.first];
            }
            const DynamoEvent& last = *events.rbegin()->second;
            Finding& finding = add(Kind::Recompile, last.place, std::exchange(idleUs, std::nullopt));
            finding.subject = fmt::format("{}, after this guard failed: {}",
                                          counted(count(events), "recompilation"), guardIn(last.reason));
            finding.evidence = totalUs > 0 ? fmt::format("That took {} in all.", formatTime(totalUs)) : "";
            finding.advice =
                last.reason.find("size mismatch") != std::string::npos
                    ? "Mark that size with torch._dynamo.mark_dynamic, or pad it to a few values."
                    : "Keep that value the same from call to call, or pass it as a tensor.";
        }
    }

    const PlanReport& report_;
    const Account& account_;
    std::vector<DynamoEvent> events_;
    std::vector<Finding> findings_;
};

} // namespace

std::vector<Finding> findingsOfHost(const std::vector<DescribedPlan>& plans, const Account& account) {
    return plans.empty() ? std::vector<Finding>() : HostFinder(*plans[0].report, account).run();
}

} // namespace fusebench

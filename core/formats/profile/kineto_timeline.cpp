#include "core/formats/profile/kineto_timeline.h"

#include "core/formats/files/limits.h"
#include "core/formats/profile/kineto_host.h"
#include "core/support/numbers.h"
#include "core/support/text.h"

#include <map>

namespace fusebench::kineto {
namespace {

/// Work that was launched at least so long before the device fell idle was in its queue.
constexpr int64_t launchLatencyNs = 20'000;

/// Moves idle time to the sync before it. Had the host not waited there, it would be ahead by as much, and
/// the device would not have noticed so much of what follows.
std::vector<Activity> blameSyncs(const std::vector<Activity>& idle, const std::vector<Activity>& activities) {
    std::vector<Activity> blamed;
    const Activity* sync = nullptr;
    int64_t leadNs = 0;
    auto next = activities.begin();
    for (Activity piece : idle) {
        for (; next != activities.end() && next->startNs <= piece.startNs; ++next) {
            if (next->cause == IdleCause::Sync && next->endNs - next->startNs > leadNs) {
                sync = &*next;
                leadNs = next->endNs - next->startNs;
            }
        }
        const bool couldHide = piece.cause == IdleCause::Launching || piece.cause == IdleCause::GraphBreak;
        const int64_t hiddenNs = std::min(leadNs, piece.endNs - piece.startNs);
        leadNs -= piece.cause == IdleCause::KernelGaps ? 0 : hiddenNs;
        if (couldHide && hiddenNs > 0) {
            Activity& part = blamed.emplace_back(*sync);
            part.startNs = piece.startNs;
            part.endNs = piece.startNs += hiddenNs;
        }
        if (piece.startNs < piece.endNs) {
            blamed.push_back(piece);
        }
    }
    return blamed;
}

class TimelineMaker {
public:
    /// The window begins a step earlier, since a sync there is felt here.
    TimelineMaker(const Events& events, const Attribution& attribution, StepSpan step, StepSpan window)
        : events_(events), host_(events.host), attribution_(attribution), step_(step), window_(window),
          activities_(activitiesIn(window, events, attribution)) {}

    void fill(Timeline& timeline, const std::vector<const Work*>& work) {
        noteForwardOps();
        addWork(work, timeline.work);
        settlePhases(timeline.work);
        timeline.host = spansOf(activities_);
        std::vector<Activity> idle = findIdle();
        timeline.idle = spansOf(attribution_.hostOnly ? idle : blameSyncs(idle, activities_));
        for (const HostSpan& span : timeline.host) {
            if (span.cause == IdleCause::Sync) {
                timeline.idle.emplace_back(span).when.timeUs = 0;
            }
        }
        std::ranges::stable_sort(timeline.idle, {}, [](const HostSpan& span) { return span.when.startUs; });
    }

private:
    const NameMeaning& meaning(int event) const { return attribution_.meanings[host_[event].name]; }

    Interval withinStep(int64_t startNs, int64_t endNs) const {
        const int64_t fromNs = std::max(startNs, step_.startNs);
        const int64_t toNs = std::min(endNs, step_.endNs);
        return {static_cast<double>(fromNs - step_.startNs) / 1000,
                static_cast<double>(toNs - fromNs) / 1000};
    }

    CodePlace placeOf(const LineEvent* line) const {
        return line == nullptr ? CodePlace() : CodePlace{events_.names[line->file], line->line};
    }

    template <class Visit> void forEachAround(int event, const Visit& visit) const {
        for (int depth = 0; event != none && depth < deepestNesting; ++depth, event = host_[event].parent) {
            visit(event);
        }
    }

    std::string modulesAround(int event) const {
        std::vector<std::string> classes;
        forEachAround(event, [&](int outer) {
            if (meaning(outer).role == Role::Module) {
                classes.insert(classes.begin(), meaning(outer).label);
            }
        });
        return join(classes, ".");
    }

    void noteForwardOps() {
        for (int event = 0; event < count(host_); ++event) {
            const bool isInWindow =
                host_[event].startNs >= window_.startNs && host_[event].startNs < window_.endNs;
            if (isInWindow && host_[event].sequence != none && meaning(event).role == Role::Operator) {
                forwardOps_[host_[event].sequence] = event;
            }
        }
    }

    /// A backward op has the module and the line of its forward op.
    void describeLauncher(const Work& work, DeviceSpan& span) const {
        int origin = work.launcher;
        const LineEvent* line =
            lineOf(events_, work.launchNs, attribution_.hostOnly ? work.endNs : work.launchNs);
        forEachAround(work.launcher, [&](int event) {
            const Role role = meaning(event).role;
            if (role == Role::Optimizer) {
                span.phase = StepPhase::Optimizer;
            } else if (role == Role::Autograd || role == Role::Backward) {
                span.phase = StepPhase::Backward;
            }
            if (const auto forward = forwardOps_.find(host_[event].sequence);
                role == Role::Autograd && forward != forwardOps_.end()) {
                origin = forward->second;
                line = lineOf(events_, host_[origin].startNs, host_[origin].endNs);
            }
        });
        span.module = modulesAround(origin);
        span.place = placeOf(line);
    }

    DeviceSpan spanOf(const Work& work) const {
        DeviceSpan span{.when = withinStep(work.startNs, work.endNs),
                        .category = work.category,
                        .stream = work.stream,
                        .graphCall = work.call,
                        .isReplayed = work.isReplayed};
        if (work.name != none) {
            span.name =
                attribution_.hostOnly ? attribution_.meanings[work.name].label : events_.names[work.name];
        }
        if (work.op != none) {
            span.op = meaning(work.op).label;
        }
        if (const int inputs = work.op == none ? none : host_[work.op].inputs; inputs != none) {
            const auto parts = split(events_.names[inputs], '\n');
            span.inputSizes = parts.front();
            span.inputType = parts.back();
        }
        if (work.call != none) {
            span.compileId = attribution_.regions[attribution_.calls[work.call].region].compileId;
        }
        describeLauncher(work, span);
        return span;
    }

    void addWork(std::vector<const Work*> work, std::vector<DeviceSpan>& spans) const {
        std::ranges::stable_sort(work, {}, &Work::launchNs);
        int launch = -1;
        int lastOp = none;
        for (const Work* each : work) {
            launch += each->op == none || each->op != lastOp || each->isReplayed ? 1 : 0;
            lastOp = each->op;
            spans.emplace_back(spanOf(*each)).launch = launch;
        }
        std::ranges::stable_sort(spans, {}, [](const DeviceSpan& span) { return span.when.startUs; });
    }

    /// No event marks the forward pass: it is what leads up to a backward pass.
    static void settlePhases(std::vector<DeviceSpan>& spans) {
        const bool trains = std::ranges::count(spans, StepPhase::Backward, &DeviceSpan::phase) > 0;
        StepPhase following = trains ? StepPhase::Other : StepPhase::Inference;
        for (auto span = spans.rbegin(); span != spans.rend(); ++span) {
            if (span->phase == StepPhase::Other) {
                span->phase = following;
            } else if (trains) {
                following = span->phase == StepPhase::Backward ? StepPhase::Forward : StepPhase::Other;
            }
        }
    }

    std::vector<Activity> findIdle() const {
        std::vector<Activity> idle;
        int64_t busyUntilNs = window_.startNs;
        for (const Work& work : attribution_.work) {
            if (busyUntilNs >= window_.endNs) {
                break;
            }
            const int64_t untilNs = std::min(work.startNs, window_.endNs);
            const bool wasQueued = !attribution_.hostOnly && work.launchNs <= busyUntilNs - launchLatencyNs;
            if (untilNs > busyUntilNs && wasQueued) {
                idle.push_back({busyUntilNs, untilNs, IdleCause::KernelGaps});
            } else {
                addWaitForHost(busyUntilNs, untilNs, idle);
            }
            busyUntilNs = std::max(busyUntilNs, work.endNs);
        }
        addWaitForHost(busyUntilNs, window_.endNs, idle);
        return idle;
    }

    void addWaitForHost(int64_t startNs, int64_t endNs, std::vector<Activity>& idle) const {
        auto activity = std::ranges::upper_bound(activities_, startNs, {}, &Activity::endNs);
        for (; startNs < endNs && activity != activities_.end() && activity->startNs < endNs; ++activity) {
            Activity& piece = idle.emplace_back(*activity);
            piece.startNs = std::max(piece.startNs, startNs);
            piece.endNs = std::min(piece.endNs, endNs);
        }
    }

    /// Those within the step, with equal neighbours joined.
    std::vector<HostSpan> spansOf(const std::vector<Activity>& activities) const {
        std::vector<HostSpan> spans;
        const Activity* previous = nullptr;
        for (const Activity& each : activities) {
            const Interval when = withinStep(each.startNs, each.endNs);
            if (when.timeUs <= 0) {
                continue;
            }
            const auto kind = [](const Activity& of) {
                return std::tie(of.cause, of.name, of.compileId, of.line);
            };
            if (previous != nullptr && previous->endNs == each.startNs && kind(*previous) == kind(each)) {
                spans.back().when.timeUs += when.timeUs;
            } else {
                spans.push_back({when, each.cause, std::string(each.name), std::string(each.compileId),
                                 placeOf(each.line)});
            }
            previous = &each;
        }
        return spans;
    }

    const Events& events_;
    const std::deque<HostEvent>& host_;
    const Attribution& attribution_;
    StepSpan step_;
    StepSpan window_;
    std::vector<Activity> activities_;
    std::map<int, int> forwardOps_; ///< By autograd's sequence number.
};

/// Of two in the middle, the shorter, since a disturbance only ever adds.
size_t medianOf(const std::vector<StepSpan>& steps) {
    std::vector<std::pair<int64_t, size_t>> lengths;
    for (const StepSpan& step : steps) {
        lengths.emplace_back(step.endNs - step.startNs, lengths.size());
    }
    std::ranges::sort(lengths);
    return lengths[(lengths.size() - 1) / 2].second;
}

} // namespace

std::optional<Timeline> timelineOf(Events& events, const Attribution& attribution, const Job& job) {
    const auto [steps, bounds] = attribution.work.empty() ? FoundSteps() : findSteps(events, attribution);
    if (steps.empty()) {
        return std::nullopt;
    }
    const size_t median = medianOf(steps);
    const StepSpan& step = steps[median];
    std::vector<const Work*> work;
    for (const Work& each : attribution.work) {
        if (each.startNs < step.endNs && each.endNs > step.startNs) {
            work.push_back(&each);
        }
    }
    if (std::ssize(work) > limits::stepEvents.most) {
        job.warn(limits::stepEvents.refusal() + ", so it has no timeline; profile fewer steps, or mark them");
        return std::nullopt;
    }
    std::ranges::sort(events.lines, {}, &LineEvent::startNs);
    Timeline timeline{.deviceModel = attribution.hostOnly ? "host" : events.gpuName.value_or(""),
                      .rank = events.rank,
                      .multiprocessors = events.multiprocessors,
                      .bounds = bounds,
                      .steps = count(steps),
                      .spanUs = static_cast<double>(step.endNs - step.startNs) / 1000};
    const StepSpan window{std::nullopt, steps[median > 0 ? median - 1 : 0].startNs, step.endNs};
    TimelineMaker(events, attribution, step, window).fill(timeline, work);
    return timeline;
}

} // namespace fusebench::kineto

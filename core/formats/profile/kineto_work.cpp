#include "core/formats/profile/kineto_work.h"

#include "core/support/numbers.h"

#include <algorithm>
#include <map>

namespace fusebench::kineto {
namespace {

/// Where a host event stands among those that enclose it, itself included.
struct Context {
    int marker = none; ///< The innermost event that marks compiled code.
    int call = none;
    int op = none; ///< See Work::op.
};

/// The event, or the innermost one around it, that is on this thread and lasts until this time.
int openAt(const std::deque<HostEvent>& host, int event, int thread, int64_t timeNs) {
    if (event == none || host[event].thread != thread) {
        return none;
    }
    while (event != none && host[event].endNs < timeNs) {
        event = host[event].parent;
    }
    return event;
}

struct Launch {
    int launcher = none; ///< The innermost host event that was open.
    int64_t timeNs = beforeProfile;
    bool replaysGraph = false;
};

class Attributor {
public:
    explicit Attributor(Events& events) : events_(events), host_(events.host) {}

    Attribution run() {
        for (const std::string& name : events_.names) {
            result_.meanings.push_back(meaningOf(name));
        }
        nestHostEvents();
        findCalls();
        // Kineto writes the device's events last, so a cut may have taken them all.
        const bool lostDevice = events_.cut && (events_.listsGpus || !events_.apiCalls.empty());
        result_.hostOnly = events_.device.empty() && !lostDevice;
        if (result_.hostOnly) {
            addHostWork();
        } else {
            addDeviceWork();
        }
        if (events_.cut) {
            result_.completeUntilNs = beforeProfile;
            for (const Work& work : result_.work) {
                result_.completeUntilNs = std::max(result_.completeUntilNs, work.launchNs);
            }
        }
        return std::move(result_);
    }

private:
    const NameMeaning& meaning(int event) const { return result_.meanings[host_[event].name]; }
    Role role(int event) const { return meaning(event).role; }

    bool isOp(int event) const {
        return !host_[event].annotation && (role(event) == Role::Operator || role(event) == Role::Other);
    }

    int enclosingMarker(int event) const {
        return host_[event].parent == none ? none : contexts_[host_[event].parent].marker;
    }

    void nestHostEvents() {
        // Of two events with the same times, the one that was recorded first is the outer one.
        std::ranges::sort(host_, {}, [](const HostEvent& event) {
            return std::tuple(event.thread, event.startNs, -event.endNs, event.externalId);
        });
        contexts_.resize(host_.size());
        for (int event = 0; event < count(host_); ++event) {
            HostEvent& current = host_[event];
            // Older traces count whole microseconds, so an op may start just as the last one ends.
            current.parent =
                openAt(host_, event - 1, current.thread, std::min(current.startNs + 1, current.endNs));
            const Role kind = role(event);
            const bool marks =
                kind == Role::Frame || kind == Role::Forward || kind == Role::Backward || kind == Role::Graph;
            contexts_[event].marker = marks ? event : enclosingMarker(event);
        }
    }

    /// A call is the most exact marker that the trace has. Older versions mark only Dynamo's frame or
    /// autograd's function; a frame also holds the eager ops of a graph break.
    void findCalls() {
        std::vector<bool> refined(host_.size());
        for (int event = 0; event < count(host_); ++event) {
            marksGraphs_ = marksGraphs_ || role(event) == Role::Graph;
            if (role(event) == Role::Forward && enclosingMarker(event) != none) {
                refined[enclosingMarker(event)] = true;
                noteForward(event);
            }
        }
        for (int event = 0; event < count(host_); ++event) {
            Context& context = contexts_[event];
            if (context.marker == event) {
                if (marksGraphs_ ? role(event) == Role::Graph : !refined[event]) {
                    context.call = count(result_.calls);
                    result_.calls.push_back({event, regionOf(event)});
                }
                continue;
            }
            if (host_[event].parent != none) {
                context = contexts_[host_[event].parent];
            }
            // Outside a wrapper, an autograd node such as MmBackward0 gives way to the operators in it.
            const bool givesWay =
                context.op == none || (context.call == none && role(context.op) == Role::Other);
            if (givesWay && isOp(event)) {
                context.op = event;
            }
        }
    }

    void noteForward(int event) {
        const int frame = enclosingMarker(event);
        if (role(frame) == Role::Frame && host_[event].sequence != none) {
            const auto entry = compileIds_.try_emplace(host_[event].sequence, meaning(frame).label).first;
            if (entry->second != meaning(frame).label) {
                entry->second.clear(); // Threads count on their own, and two have used this number.
            }
        }
    }

    int regionOf(int marker) {
        RegionName name;
        if (role(marker) == Role::Graph) {
            name.key = meaning(marker).label;
            marker = enclosingMarker(marker);
        }
        if (marker != none && role(marker) == Role::Forward) {
            marker = enclosingMarker(marker);
        }
        if (marker != none && role(marker) == Role::Frame) {
            name.compileId = meaning(marker).label;
        } else if (marker != none && role(marker) == Role::Backward) {
            name.backward = true;
            const auto forward = compileIds_.find(host_[marker].sequence);
            name.compileId = forward == compileIds_.end() ? "" : forward->second;
        }
        const auto [entry, isNew] = regions_.try_emplace(name, count(regions_));
        if (isNew) {
            result_.regions.push_back(name);
        }
        return entry->second;
    }

    void addHostWork() {
        bool timesKernels = false;
        for (int event = 0; event < count(host_); ++event) {
            const Context& context = contexts_[event];
            if (context.op == event && role(event) == Role::Operator && !meaning(event).movesNoData) {
                const HostEvent& op = host_[event];
                result_.work.push_back({op.startNs, op.endNs, op.startNs, op.name, event, context.call,
                                        op.details, meaning(event).asOp.value_or(WorkCategory::Eager), false,
                                        event});
                timesKernels = timesKernels || meaning(event).generated;
            }
        }
        if (!timesKernels && !events_.cut) {
            addTimeBetweenOps();
        }
    }

    void addTimeBetweenOps() {
        std::vector<int64_t> reachedNs;
        for (const RegionCall& call : result_.calls) {
            reachedNs.push_back(host_[call.event].startNs);
        }
        const auto addUntil = [&](int call, int64_t endNs) {
            if (endNs > reachedNs[call]) {
                result_.work.push_back({reachedNs[call], endNs, reachedNs[call], none, none, call, none,
                                        WorkCategory::Generated, false, result_.calls[call].event});
            }
        };
        for (int index = 0, ops = count(result_.work); index < ops; ++index) {
            if (const Work op = result_.work[index]; op.call != none) {
                addUntil(op.call, op.startNs);
                reachedNs[op.call] = op.endNs;
            }
        }
        for (int call = 0; call < count(result_.calls); ++call) {
            addUntil(call, host_[result_.calls[call].event].endNs);
        }
    }

    void addDeviceWork() {
        std::ranges::sort(events_.apiCalls, {}, &ApiCall::correlation);
        indexExternalIds();
        std::optional<int64_t> firstLinkedNs;
        for (; !events_.device.empty(); events_.device.pop_front()) {
            const DeviceEvent& event = events_.device.front();
            const auto [launcher, launchNs, isReplayed] = launchOf(event);
            const Context context = launcher == none ? Context{} : contexts_[launcher];
            result_.work.push_back({event.startNs, event.endNs, launchNs, event.name, context.op,
                                    context.call, event.details, categoryOf(event, launcher, context.op),
                                    isReplayed, launcher, event.stream});
            if (launchNs != beforeProfile) {
                firstLinkedNs = std::min(firstLinkedNs.value_or(event.startNs), event.startNs);
            }
        }
        for (Work& work : result_.work) {
            if (work.launchNs == beforeProfile && work.startNs >= firstLinkedNs.value_or(work.startNs)) {
                work.launchNs = work.startNs;
            }
        }
        events_.apiCalls.clear();
    }

    void indexExternalIds() {
        // Some versions repeat the correlation as the external id, where it would name the wrong op.
        if (std::ranges::all_of(events_.device, [](const DeviceEvent& event) {
                return event.externalId == event.correlation;
            })) {
            return;
        }
        for (int event = 0; event < count(host_); ++event) {
            if (host_[event].externalId > 0) {
                byExternalId_.push_back(event);
            }
        }
        std::ranges::stable_sort(byExternalId_, {}, [&](int event) { return host_[event].externalId; });
    }

    Launch launchOf(const DeviceEvent& event) const {
        Launch launch;
        const auto api =
            std::ranges::lower_bound(events_.apiCalls, event.correlation, {}, &ApiCall::correlation);
        if (event.correlation != none && api != events_.apiCalls.end() &&
            api->correlation == event.correlation) {
            launch = {hostEventAt(events_, api->thread, api->startNs), api->startNs, api->replaysGraph};
        }
        if (launch.launcher != none) {
            return launch;
        }
        const auto found = std::ranges::lower_bound(byExternalId_, event.externalId, {},
                                                    [&](int op) { return host_[op].externalId; });
        if (found != byExternalId_.end() && host_[*found].externalId == event.externalId) {
            launch.launcher = *found;
            launch.timeNs = launch.timeNs == beforeProfile ? host_[*found].startNs : launch.timeNs;
        }
        return launch;
    }

    /// The op that launched a kernel says more than the kernel's name, which each library makes up.
    WorkCategory categoryOf(const DeviceEvent& event, int launcher, int op) const {
        const std::optional<WorkCategory> byName = result_.meanings[event.name].asKernel;
        if (!event.kernel) {
            return WorkCategory::Eager;
        }
        if (byName == WorkCategory::Communication) {
            return *byName;
        }
        if (op != none && meaning(op).asOp == WorkCategory::Attention) {
            return WorkCategory::Attention;
        }
        if (launcher != none && isOp(launcher) && meaning(launcher).asOp) {
            return *meaning(launcher).asOp;
        }
        return byName.value_or(WorkCategory::Eager);
    }

    Events& events_;
    std::deque<HostEvent>& host_;
    Attribution result_;
    std::vector<Context> contexts_;
    std::vector<int> byExternalId_;
    std::map<int, std::string> compileIds_; ///< By autograd's sequence number.
    std::map<RegionName, int> regions_;
    bool marksGraphs_ = false;
};

} // namespace

int hostEventAt(const Events& events, int thread, int64_t timeNs) {
    const auto next = std::ranges::upper_bound(events.host, std::pair(thread, timeNs), {},
                                               [](auto& op) { return std::pair(op.thread, op.startNs); });
    return openAt(events.host, static_cast<int>(next - events.host.begin()) - 1, thread, timeNs);
}

Attribution attributeWork(Events& events) {
    return Attributor(events).run();
}

} // namespace fusebench::kineto

#include "core/formats/profile/kineto_host.h"

#include "core/support/containers.h"
#include "core/support/numbers.h"

#include <queue>

namespace fusebench::kineto {
namespace {

/// A shorter stretch with no op in it is the Python that goes with any launch.
constexpr int64_t shortestHostCodeNs = 1'000'000;

/// Lower for the one that has the claim on a moment.
std::pair<IdleCause, int> precedenceOf(const Activity& activity) {
    const int kind = activity.name == HostSpan::optimizer ? 0 : 1;
    return {activity.cause, activity.name == HostSpan::eagerOps ? 2 : kind};
}

/// Finds the activities, which may overlap.
class Collector {
public:
    Collector(const StepSpan& window, const Events& events, const Attribution& attribution)
        : window_(window), events_(events), host_(events.host), attribution_(attribution) {}

    std::vector<Activity> run() {
        for (int event = 0; event < count(host_); ++event) {
            if (isInWindow(host_[event].startNs, host_[event].endNs)) {
                addEvent(event);
            }
        }
        for (const SyncCall& sync : events_.syncs) {
            addSync(sync);
        }
        for (const LineEvent& line : events_.lines) {
            if (line.fetches) {
                add(line.startNs, line.endNs, IdleCause::DataLoading, "an iterator");
            }
        }
        return std::move(found_);
    }

private:
    const NameMeaning& meaning(int event) const { return attribution_.meanings[host_[event].name]; }

    bool isInWindow(int64_t startNs, int64_t endNs) const {
        return endNs > window_.startNs && startNs < window_.endNs;
    }

    void add(int64_t startNs, int64_t endNs, IdleCause cause, std::string_view name,
             std::string_view frame = {}) {
        if (startNs < endNs && isInWindow(startNs, endNs)) {
            found_.push_back({startNs, endNs, cause, name, frame, lineOf(events_, startNs, endNs)});
        }
    }

    /// The innermost event around this one that has the role.
    int enclosing(int event, Role role) const {
        int outer = host_[event].parent;
        for (int depth = 0; outer != none && depth < deepestNesting; ++depth, outer = host_[outer].parent) {
            if (meaning(outer).role == role) {
                return outer;
            }
        }
        return none;
    }

    void addEvent(int event) {
        const auto addAs = [&](IdleCause cause, std::string_view name) {
            add(host_[event].startNs, host_[event].endNs, cause, name);
        };
        switch (meaning(event).role) {
        case Role::Compiler:
            return addAs(IdleCause::Recompile, "compiling");
        case Role::Loader:
            return addAs(IdleCause::DataLoading, "the DataLoader");
        case Role::Collective:
            return addAs(IdleCause::Communication, meaning(event).label);
        case Role::Optimizer:
            return addAs(IdleCause::Launching, HostSpan::optimizer);
        case Role::Frame:
            addBreakBefore(event);
            return addAs(IdleCause::Launching, HostSpan::compiledGraphs);
        case Role::Graph:
        case Role::Forward:
            noteGraph(event);
            return addAs(IdleCause::Launching, HostSpan::compiledGraphs);
        case Role::Backward:
        case Role::Plumbing:
            return addAs(IdleCause::Launching, HostSpan::compiledGraphs);
        case Role::Operator:
        case Role::Autograd:
            return addAs(readsValueOnHost(event) ? IdleCause::Sync : IdleCause::Launching,
                         readsValueOnHost(event) ? std::string_view(meaning(event).label)
                                                 : HostSpan::eagerOps);
        default:
            return;
        }
    }

    /// With no device it waits for nothing, but it would. Optimizers and loaders read tensors that stay on
    /// the host.
    bool readsValueOnHost(int event) const {
        const auto isWithin = [&](Role role) { return enclosing(event, role) != none; };
        return attribution_.hostOnly &&
               contains(std::array{"aten::item", "aten::is_nonzero", "aten::nonzero"},
                        meaning(event).label) &&
               std::ranges::none_of(std::array{Role::Operator, Role::Optimizer, Role::Loader, Role::Graph},
                                    isWithin);
    }

    void noteGraph(int event) {
        int64_t& reached = compiledUntilNs_[enclosing(event, Role::Frame)];
        reached = std::max(reached, host_[event].endNs);
    }

    /// After a break, a frame runs Python, and then calls the frame that goes on from there.
    void addBreakBefore(int frame) {
        const int outer = enclosing(frame, Role::Frame);
        if (outer != none) {
            const int64_t startNs = std::max(compiledUntilNs_[outer], host_[outer].startNs);
            add(startNs, host_[frame].startNs, IdleCause::GraphBreak, "a graph break", meaning(outer).label);
            compiledUntilNs_[outer] = host_[frame].endNs;
        }
    }

    /// A copy to the host does its waiting before the call that synchronises, so the whole op counts.
    void addSync(const SyncCall& sync) {
        if (!isInWindow(sync.startNs, sync.endNs)) {
            return;
        }
        int op = none;
        int event = hostEventAt(events_, sync.thread, sync.startNs);
        for (int depth = 0; event != none && depth < deepestNesting; ++depth, event = host_[event].parent) {
            op = meaning(event).role == Role::Operator ? event : op;
        }
        if (op == none) {
            add(sync.startNs, sync.endNs, IdleCause::Sync, events_.names[sync.name]);
        } else {
            add(host_[op].startNs, sync.endNs, IdleCause::Sync, meaning(op).label);
        }
    }

    const StepSpan& window_;
    const Events& events_;
    const std::deque<HostEvent>& host_;
    const Attribution& attribution_;
    std::map<int, int64_t> compiledUntilNs_; ///< By frame.
    std::vector<Activity> found_;
};

/// Fills a stretch in which the host called nothing of PyTorch's.
void addHostCode(int64_t startNs, int64_t endNs, const Events& events, std::vector<Activity>& activities) {
    if (endNs - startNs < shortestHostCodeNs) {
        activities.push_back(
            {startNs, endNs, IdleCause::Launching, HostSpan::eagerOps, {}, lineAt(events, startNs)});
        return;
    }
    for (int64_t now = startNs; now < endNs;) {
        const auto next = std::ranges::upper_bound(events.lines, now, {}, &LineEvent::startNs);
        const int64_t until = next == events.lines.end() ? endNs : std::min(endNs, next->startNs);
        activities.push_back({now, until, IdleCause::HostCode, "Python", {}, lineAt(events, now)});
        now = until;
    }
}

} // namespace

const LineEvent* lineAt(const Events& events, int64_t timeNs) {
    const auto next = std::ranges::upper_bound(events.lines, timeNs, {}, &LineEvent::startNs);
    return next != events.lines.begin() && std::prev(next)->endNs >= timeNs ? &*std::prev(next) : nullptr;
}

const LineEvent* lineOf(const Events& events, int64_t startNs, int64_t endNs) {
    // The two clocks differ by microseconds, so the very start may lie on the line before.
    constexpr int64_t settlingNs = 20'000;
    return lineAt(events, startNs + std::min((endNs - startNs) / 2, settlingNs));
}

std::vector<Activity> activitiesIn(const StepSpan& window, const Events& events,
                                   const Attribution& attribution) {
    std::vector<Activity> found = Collector(window, events, attribution).run();
    std::ranges::stable_sort(found, {}, &Activity::startNs);
    const auto yields = [](const Activity* a, const Activity* b) {
        return std::pair(precedenceOf(*a), a) > std::pair(precedenceOf(*b), b);
    };
    std::priority_queue<const Activity*, std::vector<const Activity*>, decltype(yields)> open;
    std::vector<Activity> activities;
    const Activity* latest = nullptr;
    auto next = found.begin();
    for (int64_t now = window.startNs; now < window.endNs;) {
        for (; next != found.end() && next->startNs <= now; ++next) {
            open.push(&*next);
        }
        while (!open.empty() && open.top()->endNs <= now) {
            open.pop();
        }
        const Activity* current = open.empty() ? nullptr : open.top();
        int64_t until = std::min(window.endNs, next == found.end() ? window.endNs : next->startNs);
        if (current == nullptr) {
            addHostCode(now, until, events, activities);
        } else {
            until = std::min(until, current->endNs);
            if (current != latest) {
                activities.emplace_back(*current).startNs = now;
            }
            activities.back().endNs = until;
        }
        latest = current;
        now = until;
    }
    return activities;
}

} // namespace fusebench::kineto

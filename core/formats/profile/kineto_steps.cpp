#include "core/formats/profile/kineto_steps.h"

#include "core/support/text.h"

#include <algorithm>
#include <map>

namespace fusebench::kineto {
namespace {

constexpr size_t categoryCount = enumNames(WorkCategory{}).size();

std::vector<StepSpan> annotatedSteps(const Events& events, const Attribution& attribution) {
    std::vector<StepSpan> steps;
    for (const HostEvent& event : events.host) {
        const NameMeaning& meaning = attribution.meanings[event.name];
        if (meaning.role == Role::Step) {
            steps.push_back({parseInteger(meaning.label), event.startNs, event.endNs});
        }
    }
    std::ranges::sort(steps, {}, &StepSpan::startNs);
    return steps;
}

std::vector<StepSpan> between(std::vector<int64_t> boundsNs) {
    std::ranges::sort(boundsNs);
    std::vector<StepSpan> steps;
    for (size_t next = 1; next < boundsNs.size(); ++next) {
        steps.push_back({std::nullopt, boundsNs[next - 1], boundsNs[next]});
    }
    return steps;
}

std::vector<StepSpan> stepsByOptimizer(const Events& events, const Attribution& attribution) {
    std::map<int, std::vector<int64_t>> endsNs; // A model may have several optimizers.
    for (const HostEvent& event : events.host) {
        if (attribution.meanings[event.name].label.starts_with("Optimizer.step#")) {
            endsNs[event.name].push_back(event.endNs);
        }
    }
    return endsNs.empty() ? std::vector<StepSpan>() : between(endsNs.begin()->second);
}

StepSpan wholeProfile(const Events& events, const Attribution& attribution) {
    StepSpan span{std::nullopt, attribution.work.front().startNs, 0};
    for (const HostEvent& event : events.host) {
        span.startNs = std::min(span.startNs, event.startNs);
    }
    for (const Work& work : attribution.work) {
        span.endNs = std::max(span.endNs, work.endNs);
    }
    return span;
}

/// The first call waits milliseconds for the profiler's buffers, so it is no step.
std::vector<StepSpan> stepsByGraph(const Events& events, const Attribution& attribution) {
    std::vector<std::vector<int64_t>> startsNs(attribution.regions.size());
    for (const RegionCall& call : attribution.calls) {
        startsNs[call.region].push_back(events.host[call.event].startNs);
    }
    const auto rarest = std::ranges::min_element(
        startsNs, {}, [](const auto& starts) { return std::pair(starts.size(), std::ranges::min(starts)); });
    if (rarest == startsNs.end()) {
        return {};
    }
    std::vector<int64_t> boundsNs = *rarest;
    boundsNs.erase(std::ranges::min_element(boundsNs));
    if (boundsNs.size() == 1 && !events.cut) {
        boundsNs.push_back(wholeProfile(events, attribution).endNs);
    }
    return between(boundsNs);
}

/// Moves the steps from the host's clock to the time in which their work ran.
std::vector<StepSpan> followWork(const std::vector<StepSpan>& annotated, const Attribution& attribution) {
    std::vector<StepSpan> spans = annotated;
    // The end of the work that was launched before each step, and in no step.
    std::vector<int64_t> strayEndNs(annotated.size() + 1);
    // Steps after the last work are left out: the last profiler.step() opens one in which nothing happens.
    size_t used = 0;
    for (const Work& work : attribution.work) {
        const size_t next =
            std::ranges::upper_bound(annotated, work.launchNs, {}, &StepSpan::startNs) - annotated.begin();
        if (next > 0 && work.launchNs <= annotated[next - 1].endNs) {
            spans[next - 1].endNs = std::max(spans[next - 1].endNs, work.endNs);
            used = std::max(used, next);
        } else {
            strayEndNs[next] = std::max(strayEndNs[next], work.endNs);
        }
    }
    while (used > 0 && annotated[used - 1].endNs > attribution.completeUntilNs) {
        --used;
    }
    spans.resize(used);
    int64_t reachedNs = 0;
    for (size_t i = 0; i < spans.size(); ++i) {
        spans[i].startNs = std::max({spans[i].startNs, reachedNs, strayEndNs[i]});
        spans[i].endNs = std::max(spans[i].endNs, spans[i].startNs);
        reachedNs = spans[i].endNs;
    }
    return spans;
}

/// Walks once through work that is in order of its start. Spans must come in order too.
class Sweep {
public:
    explicit Sweep(const std::deque<Work>& work) : next_(work.begin()), end_(work.end()) {}

    ProfiledStep split(const StepSpan& span) {
        std::array<int64_t, categoryCount + 1> spentNs{}; // The last is idle.
        for (int64_t now = span.startNs; now < span.endNs;) {
            for (; next_ != end_ && next_->startNs <= now; ++next_) {
                int64_t& until = busyUntilNs_[static_cast<size_t>(next_->category)];
                until = std::max(until, next_->endNs);
            }
            const size_t owner =
                std::ranges::find_if(busyUntilNs_, [&](int64_t until) { return until > now; }) -
                busyUntilNs_.begin();
            const int64_t change = std::min({span.endNs, next_ == end_ ? span.endNs : next_->startNs,
                                             owner == categoryCount ? span.endNs : busyUntilNs_[owner]});
            spentNs[owner] += change - now;
            now = change;
        }
        const auto microseconds = [](int64_t time) { return static_cast<double>(time) / 1000; };
        const auto spentUs = [&](WorkCategory each) {
            return microseconds(spentNs[static_cast<size_t>(each)]);
        };
        return {.number = span.number,
                .spanUs = microseconds(span.endNs - span.startNs),
                .generatedUs = spentUs(WorkCategory::Generated),
                .matmulUs = spentUs(WorkCategory::Matmul),
                .attentionUs = spentUs(WorkCategory::Attention),
                .communicationUs = spentUs(WorkCategory::Communication),
                .eagerUs = spentUs(WorkCategory::Eager),
                .idleUs = microseconds(spentNs.back())};
    }

private:
    std::deque<Work>::const_iterator next_;
    std::deque<Work>::const_iterator end_;
    std::array<int64_t, categoryCount> busyUntilNs_{};
};

} // namespace

FoundSteps findSteps(const Events& events, const Attribution& attribution) {
    using enum Timeline::Bounds;
    for (const auto& [find, bounds] :
         {std::pair(&annotatedSteps, Marked), {stepsByOptimizer, ByOptimizer}, {stepsByGraph, ByGraph}}) {
        if (auto spans = followWork(find(events, attribution), attribution); !spans.empty()) {
            return {std::move(spans), bounds};
        }
    }
    return {events.cut ? std::vector<StepSpan>() : std::vector{wholeProfile(events, attribution)}, Whole};
}

std::vector<ProfiledStep> splitSteps(const Events& events, Attribution& attribution) {
    if (attribution.work.empty()) {
        return {};
    }
    std::ranges::sort(attribution.work, {}, &Work::startNs);
    const std::vector<StepSpan> annotated = annotatedSteps(events, attribution);
    if (annotated.empty() && events.cut) {
        return {};
    }
    const std::vector<StepSpan> spans = annotated.empty() ? std::vector{wholeProfile(events, attribution)}
                                                          : followWork(annotated, attribution);
    Sweep sweep(attribution.work);
    std::vector<ProfiledStep> steps;
    steps.reserve(spans.size());
    for (const StepSpan& span : spans) {
        steps.push_back(sweep.split(span));
    }
    return steps;
}

} // namespace fusebench::kineto

#include "core/formats/profile/kineto_steps.h"

#include "core/support/text.h"

#include <algorithm>

namespace fusebench::kineto {
namespace {

constexpr size_t categoryCount = enumNames(WorkCategory{}).size();

struct Span {
    std::optional<int64_t> number;
    int64_t startNs = 0;
    int64_t endNs = 0;
};

std::vector<Span> annotatedSteps(const Events& events, const Attribution& attribution) {
    std::vector<Span> steps;
    for (const HostEvent& event : events.host) {
        const NameMeaning& meaning = attribution.meanings[event.name];
        if (meaning.role == Role::Step) {
            steps.push_back({parseInteger(meaning.label), event.startNs, event.endNs});
        }
    }
    std::ranges::sort(steps, {}, &Span::startNs);
    return steps;
}

Span wholeProfile(const Events& events, const Attribution& attribution) {
    Span span{std::nullopt, attribution.work.front().startNs, 0};
    for (const HostEvent& event : events.host) {
        span.startNs = std::min(span.startNs, event.startNs);
    }
    for (const Work& work : attribution.work) {
        span.endNs = std::max(span.endNs, work.endNs);
    }
    return span;
}

/// Moves the steps from the host's clock to the time in which their work ran.
std::vector<Span> followWork(const std::vector<Span>& annotated, const Attribution& attribution) {
    std::vector<Span> spans = annotated;
    // The end of the work that was launched before each step, and in no step.
    std::vector<int64_t> strayEndNs(annotated.size() + 1);
    // Steps after the last work are left out: the last profiler.step() opens one in which nothing happens.
    size_t used = 0;
    for (const Work& work : attribution.work) {
        const size_t next =
            std::ranges::upper_bound(annotated, work.launchNs, {}, &Span::startNs) - annotated.begin();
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

    ProfiledStep split(const Span& span) {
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

std::vector<ProfiledStep> splitSteps(const Events& events, Attribution& attribution) {
    if (attribution.work.empty()) {
        return {};
    }
    std::ranges::sort(attribution.work, {}, &Work::startNs);
    const std::vector<Span> annotated = annotatedSteps(events, attribution);
    if (annotated.empty() && events.cut) {
        return {};
    }
    const std::vector<Span> spans = annotated.empty() ? std::vector{wholeProfile(events, attribution)}
                                                      : followWork(annotated, attribution);
    Sweep sweep(attribution.work);
    std::vector<ProfiledStep> steps;
    steps.reserve(spans.size());
    for (const Span& span : spans) {
        steps.push_back(sweep.split(span));
    }
    return steps;
}

} // namespace fusebench::kineto

#include "core/device/testbed.h"

#include <chrono>
#include <deque>

namespace fusebench {
namespace {

constexpr int64_t flagBytes = 4;

bool isClearLoser(const CandidateReport& report, const Sampling& sampling) {
    return sampling.giveUpAboveUs &&
           *std::min_element(report.samplesUs.begin(), report.samplesUs.end()) > *sampling.giveUpAboveUs;
}

} // namespace

Testbed::Testbed(Device& device, Harness& harness, Workload workload)
    : device_(device), harness_(harness), workload_(std::move(workload)),
      originals_(workload_.arguments.size()), expected_(originals_), slacks_(originals_),
      tolerances_(originals_.size(), Tolerance::sameBits()) {
    counting([this] { makeArguments(); });
    if (workload_.reference) {
        runReference(*workload_.reference);
    }
}

void Testbed::makeArguments() {
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        const Argument& argument = workload_.arguments[i];
        void* memory = buffers_.emplace_back(device_.allocate(argument.bytes)).get();
        if (argument.data) {
            require(std::ssize(*argument.data) == argument.bytes, "an argument's data has the wrong size");
            device_.upload(memory, *argument.data);
        } else if (argument.use == Argument::Use::Written) {
            device_.fill(memory, poison, argument.bytes);
        } else {
            harness_.fill(argument, (workload_.seed << 20) + i, memory);
        }
    }
    auto budget = workload_.cloneBudgetBytes;
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        if (const Argument& argument = workload_.arguments[i]; argument.use == Argument::Use::Mutated) {
            const int64_t before = hostBytes_;
            originals_[i] = allocateWithin(budget, argument.bytes);
            restoresFromHost_ =
                restoresFromHost_ || (argument.isRead && hostBytes_ - before > device_.cacheBytes());
            device_.copy(originals_[i].get(), buffers_[i].get(), argument.bytes);
        }
    }
    buffers_.push_back(device_.allocate(flagBytes));
}

Memory Testbed::allocateWithin(std::optional<int64_t>& budgetBytes, int64_t bytes) {
    // What the timer's cache filler and a kernel's own code and stack will still need.
    const int64_t reserveBytes = 4 * device_.cacheBytes();
    if (bytes > budgetBytes.value_or(bytes) || bytes > device_.freeBytes() - reserveBytes) {
        if (Memory pinned = device_.allocateOnHost(bytes)) {
            hostBytes_ += bytes;
            return pinned;
        }
    }
    budgetBytes = budgetBytes ? std::optional(*budgetBytes - bytes) : std::nullopt;
    return device_.allocate(bytes);
}

void Testbed::counting(const std::function<void()>& allocate) {
    const int64_t freeBefore = device_.freeBytes();
    const int64_t allocatedBefore = device_.allocatedBytes();
    allocate();
    const int64_t taken = freeBefore - device_.freeBytes();
    // The device hands out pages of 2 MiB. What that does not explain is another program's doing.
    const int64_t roundingBytes = (int64_t{2} << 20) * (2 * count(buffers_) + 4);
    const bool isOurs = std::abs(taken - (device_.allocatedBytes() - allocatedBefore)) <= roundingBytes;
    heldBytes_ = heldBytes_ && isOurs ? std::optional(*heldBytes_ + taken) : std::nullopt;
}

void Testbed::keepExpected() {
    auto mutatedBudget = workload_.checkBudgetBytes;
    std::optional<int64_t> noBudget;
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        const Argument& argument = workload_.arguments[i];
        auto& budget = argument.use == Argument::Use::Mutated ? mutatedBudget : noBudget;
        if (argument.use != Argument::Use::Read && !argument.isScratch) {
            // What the reference does not write, a candidate must leave as it was.
            expected_[i] = allocateWithin(budget, argument.bytes);
            device_.copy(expected_[i].get(), buffers_[i].get(), argument.bytes);
        }
        if (expected_[i] && workload_.check == Workload::Check::Bounded) {
            const int64_t slackBytes = argument.bytes / elementBytes(argument.dtype) * 4;
            slacks_[i] = allocateWithin(budget, slackBytes);
            device_.fill(slacks_[i].get(), 0, slackBytes);
        } else if (expected_[i] && workload_.check == Workload::Check::Close) {
            tolerances_[i] = harness_.toleranceFor(argument, buffers_[i].get());
        }
    }
}

void Testbed::runReference(const Routine& reference) {
    const bool isBounded = workload_.check == Workload::Check::Bounded;
    if (!isBounded) {
        LoadedRoutine(device_, reference, buffers_).runFrugally();
        device_.download(buffers_.back().get(), flagBytes);
    }
    counting([this] { keepExpected(); });
    std::vector<Memory> buffers = buffers_;
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        buffers.push_back(expected_[i]);
        buffers.push_back(slacks_[i]);
    }
    if (isBounded) {
        referenceBytes_ = LoadedRoutine(device_, reference, buffers).runFrugally();
    }
    // Waits, so that a fault here is not blamed on a candidate.
    device_.download(buffers_.back().get(), flagBytes);
}

void Testbed::restoreMutated(bool evenUnread) {
    for (size_t i = 0; i < originals_.size(); ++i) {
        if (originals_[i] && (evenUnread || workload_.arguments[i].isRead)) {
            device_.copy(buffers_[i].get(), originals_[i].get(), workload_.arguments[i].bytes);
        }
    }
}

void Testbed::reset() {
    restoreMutated(true);
    device_.fill(buffers_.back().get(), 0, flagBytes);
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        if (const Argument& argument = workload_.arguments[i]; argument.use == Argument::Use::Written) {
            device_.fill(buffers_[i].get(), poison, argument.bytes);
        }
    }
}

CandidateReport Testbed::check(LoadedRoutine& candidate, bool isReference, bool returnMemory) {
    reset();
    CandidateReport report{.peakBytes = candidate.runFrugally()};
    report.indexOutOfRange =
        device_.download(buffers_.back().get(), flagBytes) != std::string(flagBytes, '\0');
    report.occupancy = candidate.occupancy();
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        const Argument& argument = workload_.arguments[i];
        if (expected_[i] && !isReference) {
            report.comparisons.push_back(harness_.compare(argument, buffers_[i].get(), expected_[i].get(),
                                                          slacks_[i].get(), tolerances_[i]));
        }
        if (returnMemory) {
            report.memory.push_back(device_.download(buffers_[i].get(), argument.bytes));
        }
    }
    return report;
}

void Testbed::prepareRun(CachePolicy cache) {
    restoreMutated(false);
    if (cache == CachePolicy::Cold) {
        const int64_t fillerBytes = 2 * device_.cacheBytes();
        if (!cacheFiller_) {
            counting([&] { cacheFiller_ = device_.allocate(fillerBytes); });
        }
        device_.fill(cacheFiller_.get(), 0, fillerBytes);
    }
}

CandidateReport Testbed::probe(const Routine& routine, const Sampling& sampling) {
    std::optional<LoadedRoutine> loaded;
    const auto launch = [&] {
        if (!loaded) {
            loaded.emplace(device_, routine, buffers_).allocateAll();
        }
        loaded->launch();
    };
    if (sampling.probe == Probe::Counters) {
        launch();
        const auto prepare = [&] {
            prepareRun(sampling.cache);
            if (sampling.cache ==
                CachePolicy::Cold) { // Reading it leaves no line that the kernel must write back.
                harness_.toleranceFor({.bytes = 2 * device_.cacheBytes()}, cacheFiller_.get());
            }
        };
        return {.counters = device_.readCounters(prepare, launch)};
    }
    return {.stalls = device_.sampleStalls([&] {
        for (int run = 0; run < sampling.most; ++run) {
            prepareRun(sampling.cache);
            launch();
        }
    })};
}

void Testbed::sample(const Candidates& candidates, CachePolicy cache, int rounds) {
    // Each round starts with another candidate, so that none always follows the same neighbour.
    const int width = count(candidates);
    const auto turn = [&](int sample) { return candidates[(sample + sample / width) % width]; };
    // The first samples after a pause meet other clocks and caches than the rest, and are dropped.
    // Restoring from the host is itself such a pause, before every sample.
    const int dropped = device_.target().isCpu() || restoresFromHost_ ? 0 : 2 * width;
    const auto prepare = [&](int /*sample*/) { prepareRun(cache); };
    const auto times = device_.timer().time(
        dropped + rounds * width, prepare,
        [&](int sample) -> const std::vector<Launch>& { return turn(sample).first->launch(); });
    for (int sample = dropped; sample < count(times); ++sample) {
        turn(sample).second->samplesUs.push_back(times[sample]);
    }
}

std::vector<CandidateReport> Testbed::measure(const std::vector<Routine>& candidates,
                                              const Sampling& sampling, bool returnMemory) {
    if (sampling.probe != Probe::None && !candidates.empty()) {
        return {probe(candidates[0], sampling)};
    }
    std::deque<LoadedRoutine> loaded;
    std::vector<CandidateReport> reports(candidates.size());
    Candidates passed;
    for (size_t i = 0; i < candidates.size(); ++i) {
        // Atomics may not give the same bits twice, and the start is right by definition.
        const bool isReference =
            workload_.check != Workload::Check::Bounded && candidates[i] == workload_.reference;
        reports[i] = check(loaded.emplace_back(device_, candidates[i], buffers_), isReference, returnMemory);
        if (sampling.fewest > 0 && !anyWrong(reports[i].comparisons) && !candidates[i].launches.empty()) {
            loaded.back().allocateAll();
            passed.emplace_back(&loaded.back(), &reports[i]);
        }
    }
    if (!passed.empty()) {
        sampleWithin(passed, sampling);
    }
    int64_t argumentBytes = 0;
    for (const Argument& argument : workload_.arguments) {
        argumentBytes += argument.bytes;
    }
    for (CandidateReport& report : reports) {
        const int64_t temporaryBytes = std::max(report.peakBytes, referenceBytes_);
        report.tuningPeakBytes = heldBytes_ ? std::optional(*heldBytes_ + temporaryBytes) : std::nullopt;
        report.peakBytes += argumentBytes;
        report.hostBytes = hostBytes_;
    }
    return reports;
}

void Testbed::sampleWithin(Candidates passed, const Sampling& sampling) {
    const auto start = std::chrono::steady_clock::now();
    sample(passed, sampling.cache, sampling.fewest);
    const double spent = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const auto affordable = static_cast<int>(
        std::min<double>((sampling.seconds / spent - 1) * sampling.fewest, sampling.most - sampling.fewest));
    std::erase_if(passed, [&](const auto& candidate) { return isClearLoser(*candidate.second, sampling); });
    if (affordable > 0 && !passed.empty()) {
        sample(passed, sampling.cache, affordable);
    }
}

} // namespace fusebench

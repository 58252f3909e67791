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
      originals_(workload_.arguments.size()), expected_(originals_), slacks_(originals_) {
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        const Argument& argument = workload_.arguments[i];
        void* memory = buffers_.emplace_back(device.allocate(argument.bytes)).get();
        if (argument.data) {
            require(std::ssize(*argument.data) == argument.bytes, "an argument's data has the wrong size");
            device.upload(memory, *argument.data);
        } else if (argument.use == Argument::Use::Written) {
            device.fill(memory, poison, argument.bytes);
        } else {
            harness.fill(argument, (workload_.seed << 20) + i, memory);
        }
        if (argument.use == Argument::Use::Mutated) {
            originals_[i] = device.allocate(argument.bytes);
            device.copy(originals_[i].get(), memory, argument.bytes);
        }
    }
    buffers_.push_back(device.allocate(flagBytes));
    if (workload_.reference) {
        runReference(*workload_.reference);
    }
}

void Testbed::runReference(const Routine& reference) {
    std::vector<Memory> buffers = buffers_;
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        const Argument& argument = workload_.arguments[i];
        if (argument.use != Argument::Use::Read) {
            // What the reference does not write, a candidate must leave exactly as it was.
            const int64_t slackBytes = argument.bytes / elementBytes(argument.dtype) * 4;
            expected_[i] = device_.allocate(argument.bytes);
            slacks_[i] = device_.allocate(slackBytes);
            device_.copy(expected_[i].get(), buffers_[i].get(), argument.bytes);
            device_.fill(slacks_[i].get(), 0, slackBytes);
        }
        buffers.push_back(expected_[i]);
        buffers.push_back(slacks_[i]);
    }
    LoadedRoutine loaded(device_, reference, buffers);
    loaded.runFrugally();
    device_.download(buffers_.back().get(),
                     flagBytes); // Waits, so that a fault here is not blamed on a candidate.
}

void Testbed::restoreMutated() {
    for (size_t i = 0; i < originals_.size(); ++i) {
        if (originals_[i]) {
            device_.copy(buffers_[i].get(), originals_[i].get(), workload_.arguments[i].bytes);
        }
    }
}

CandidateReport Testbed::check(LoadedRoutine& candidate, bool returnMemory) {
    CandidateReport report;
    restoreMutated();
    device_.fill(buffers_.back().get(), 0, flagBytes);
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        const Argument& argument = workload_.arguments[i];
        report.peakBytes += argument.bytes;
        if (argument.use == Argument::Use::Written) {
            device_.fill(buffers_[i].get(), poison, argument.bytes);
        }
    }
    report.peakBytes += candidate.runFrugally();
    report.indexOutOfRange =
        device_.download(buffers_.back().get(), flagBytes) != std::string(flagBytes, '\0');
    report.occupancy = candidate.occupancy();
    for (size_t i = 0; i < workload_.arguments.size(); ++i) {
        const Argument& argument = workload_.arguments[i];
        if (expected_[i]) {
            report.comparisons.push_back(
                harness_.compare(argument, buffers_[i].get(), expected_[i].get(), slacks_[i].get()));
        }
        if (returnMemory) {
            report.memory.push_back(device_.download(buffers_[i].get(), argument.bytes));
        }
    }
    return report;
}

void Testbed::sample(const std::vector<std::pair<LoadedRoutine*, CandidateReport*>>& candidates,
                     CachePolicy cache, int rounds) {
    const int64_t fillerBytes = 2 * device_.cacheBytes();
    if (cache == CachePolicy::Cold && !cacheFiller_) {
        cacheFiller_ = device_.allocate(fillerBytes);
    }
    // Each round starts with another candidate, so that none always follows the same neighbour.
    const int width = count(candidates);
    const auto turn = [&](int sample) { return candidates[(sample + sample / width) % width]; };
    // The first samples after a pause meet other clocks and caches than the rest, and are dropped.
    const int dropped = device_.target().isCpu() ? 0 : 2 * width;
    const auto prepare = [&](int /*sample*/) {
        restoreMutated();
        if (cache == CachePolicy::Cold) {
            device_.fill(cacheFiller_.get(), 0, fillerBytes);
        }
    };
    const auto times = device_.timer().time(
        dropped + rounds * width, prepare,
        [&](int sample) -> const std::vector<Launch>& { return turn(sample).first->launch(); });
    for (int sample = dropped; sample < count(times); ++sample) {
        turn(sample).second->samplesUs.push_back(times[sample]);
    }
}

std::vector<CandidateReport> Testbed::measure(const std::vector<Routine>& candidates,
                                              const Sampling& sampling, bool returnMemory) {
    std::deque<LoadedRoutine> loaded;
    std::vector<CandidateReport> reports(candidates.size());
    std::vector<std::pair<LoadedRoutine*, CandidateReport*>> passed;
    for (size_t i = 0; i < candidates.size(); ++i) {
        reports[i] = check(loaded.emplace_back(device_, candidates[i], buffers_), returnMemory);
        if (sampling.fewest > 0 && !anyWrong(reports[i].comparisons) && !candidates[i].launches.empty()) {
            loaded.back().allocateAll();
            passed.emplace_back(&loaded.back(), &reports[i]);
        }
    }
    if (passed.empty()) {
        return reports;
    }
    const auto start = std::chrono::steady_clock::now();
    sample(passed, sampling.cache, sampling.fewest);
    const double spent = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const auto affordable = static_cast<int>(
        std::min<double>((sampling.seconds / spent - 1) * sampling.fewest, sampling.most - sampling.fewest));
    std::erase_if(passed, [&](const auto& candidate) { return isClearLoser(*candidate.second, sampling); });
    if (affordable > 0 && !passed.empty()) {
        sample(passed, sampling.cache, affordable);
    }
    return reports;
}

} // namespace fusebench

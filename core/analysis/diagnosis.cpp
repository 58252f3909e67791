#include "core/analysis/diagnosis.h"

#include "core/analysis/bottleneck.h"
#include "core/inductor/footprint.h"
#include "core/plan/traffic.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

using Cause = Diagnosis::Cause;
using Verdict = std::optional<std::pair<Cause, std::string>>;

/// Of the floor's rate: with this much, little is left to win. Data sheets are further from what cards reach.
constexpr double nearCopyRate = 0.8;
constexpr double nearDataSheet = 0.6;
/// A kernel takes about so long to start and to drain.
constexpr double shortestKernelUs = 2;

/// The product of "[4, 8, 1]".
std::optional<int64_t> extentIn(const Cell& cell) {
    const std::string text = replaceAll(replaceAll(toString(cell), "[", ""), "]", "");
    Sizes sizes;
    for (const std::string_view number : split(text, ',')) {
        sizes.push_back(parseInteger(trim(number)).value_or(0));
    }
    return text.empty() ? std::nullopt : std::optional(product(sizes));
}

class Examiner {
public:
    Examiner(const Summary& summary, int plan, int call)
        : summary_(summary), described_(summary.plans.at(plan)), report_(*described_.report),
          call_(report_.plan.calls.at(call)), facts_(described_.calls[call]),
          results_(call_.kernel ? &report_.kernels[*call_.kernel] : nullptr), result_{{plan, call}} {}

    Diagnosis run() {
        findTime();
        findFloor();
        findLaunch();
        findFinding();
        findReading();
        for (const auto check :
             {&Examiner::hasFinding, &Examiner::isTiny, &Examiner::isAtFloor, &Examiner::showsInCounters,
              &Examiner::spills, &Examiner::lacksBlocks, &Examiner::addsAtomically, &Examiner::strides,
              &Examiner::lacksWarps, &Examiner::multipliesBadly, &Examiner::isUnexplained}) {
            if (const Verdict verdict = (this->*check)()) {
                std::tie(result_.cause, result_.why) = *verdict;
                break;
            }
        }
        result_.alternative = bestAlternative();
        return result_;
    }

private:
    void findTime() {
        const Costs& costs = summary_.account.costs;
        deviceModel_ = costs.deviceModel;
        result_.timeUs =
            costs.isTime() ? costs.ofCalls[result_.where.plan][result_.where.call] : std::nullopt;
        if (!result_.timeUs && results_ != nullptr && results_->outcome) {
            const auto timing =
                report_.plan.origin == Origin::Native ? results_->best() : results_->baseline();
            result_.timeUs = timing ? std::optional(timing->medianUs) : std::nullopt;
            deviceModel_ = results_->outcome->setup.deviceModel;
        }
        deviceModel_ = deviceModel_.empty() ? report_.graph.captureGpu.value_or("") : deviceModel_;
    }

    void findFloor() {
        const auto floor = described_.floorOf(result_.where.call, deviceModel_);
        const auto rate = results_ != nullptr ? results_->copyRate : std::nullopt;
        isOfMemory_ = floor ? floor->isOfMemory : !facts_.arithmetic.flops;
        if (rate && rate->deviceModel == deviceModel_ && isOfMemory_ && call_.bytesMoved()) {
            result_.floorUs = rate->timeUs(call_.bytesMoved().value());
            result_.floorIs = "its bytes at the measured copy rate";
            nearShare_ = nearCopyRate;
        } else if (floor) {
            result_.floorUs = floor->timeUs;
            result_.floorIs = fmt::format("its {} at the data sheet's rate for the {}",
                                          isOfMemory_ ? "bytes" : "arithmetic", deviceModel_);
        }
    }

    /// Graphs may use one name for different kernels, so it must have been launched in one way only.
    void findLaunch() {
        std::set<std::pair<std::optional<int64_t>, std::optional<int64_t>>> launches;
        for (const auto& [name, file, table] : *report_.imported) {
            for (size_t row = 0; call_.kernel && name == "profile_kernels" && row < table.rows.size();
                 ++row) {
                if (table.at(row, "kernel_name") == Cell(call_.name)) {
                    launches.emplace(extentIn(table.at(row, "grid")), extentIn(table.at(row, "block")));
                }
            }
        }
        if (launches.size() == 1) {
            std::tie(blocks_, threads_) = *launches.begin();
        }
    }

    void findFinding() {
        const auto isAbout = [&](const Finding& finding) {
            if (!finding.where) {
                return false;
            }
            const DescribedPlan& its = summary_.plans[finding.where->plan];
            const CallFacts& facts = its.calls[finding.where->call];
            const bool isItsBackward =
                !call_.kernel && facts.place == facts_.place && facts.title + " backward" == facts_.title;
            const bool isSame = &its == &described_ &&
                                its.plan().calls[finding.where->call].name == call_.name &&
                                facts.arithmetic.shape == facts_.arithmetic.shape;
            return finding.gain.value_or(1) > 0 && (isSame || isItsBackward);
        };
        if (const auto found = std::ranges::find_if(summary_.findings, isAbout);
            found != summary_.findings.end()) {
            result_.finding = static_cast<int>(found - summary_.findings.begin());
        }
    }

    void findReading() {
        const auto found = std::ranges::find(report_.readings, subjectOf(described_, result_.where.call),
                                             &CounterReading::subject);
        result_.reading = found == report_.readings.end() ? nullptr : &*found;
    }

    Verdict showsInCounters() const {
        if (result_.reading == nullptr) {
            return std::nullopt;
        }
        const Bottleneck found = bottleneckIn(*result_.reading, call_.bytesMoved());
        const Verdict atomics = found.cause == Cause::TooFewBlocks || found.cause == Cause::Spills
                                    ? std::nullopt
                                    : addsAtomically();
        return atomics ? atomics : std::pair(found.cause, found.why);
    }

    Resources resources() const {
        return results_ != nullptr ? results_->runningResources(report_.plan.origin) : Resources();
    }

    Verdict hasFinding() const {
        using enum Finding::Kind;
        const Finding* finding = result_.finding ? &summary_.findings[*result_.finding] : nullptr;
        if (finding == nullptr || (finding->kind != DenseCausalMask && finding->kind != ConvolutionAsMatmul &&
                                   finding->kind != LayoutCopies)) {
            return std::nullopt;
        }
        return {{Cause::Finding, finding->subject + "."}};
    }

    Verdict isTiny() const {
        if (!result_.floorUs || *result_.floorUs >= shortestKernelUs ||
            result_.timeUs.value_or(0) > 3 * shortestKernelUs) {
            return std::nullopt;
        }
        return {{Cause::TooLittleWork,
                 "It has too little work to fill the GPU, so starting and ending it take most of its time."}};
    }

    Verdict isAtFloor() const {
        if (!result_.timeUs || !result_.floorUs || *result_.floorUs < nearShare_ * *result_.timeUs) {
            return std::nullopt;
        }
        if (isOfMemory_ && *result_.floorUs > 1.05 * *result_.timeUs) {
            const auto hits = result_.reading != nullptr
                                  ? describeCacheHits(*result_.reading, call_.bytesMoved().value_or(0))
                                  : std::nullopt;
            return {{Cause::ServedByCache, hits.value_or("It is faster than memory allows, so the L2 cache "
                                                         "serves some of its data, or it mostly reads.")}};
        }
        return {{Cause::AtItsFloor,
                 isOfMemory_
                     ? "Memory bounds it, so only moving fewer bytes would help."
                     : "Its arithmetic bounds it, so only less of that, or a narrower type, would help."}};
    }

    Verdict spills() const {
        if (!resources().spillsMuch()) {
            return std::nullopt;
        }
        const int64_t bytes = resources().spillStoreBytes.value_or(0);
        return {{Cause::Spills,
                 fmt::format("Each thread spills {} of registers to local memory.", formatBytes(bytes))}};
    }

    Verdict lacksBlocks() const {
        const Timeline* timeline = summary_.account.timeline();
        if (timeline == nullptr || !blocks_ || *blocks_ >= timeline->multiprocessors.value_or(0) * 3 / 4) {
            return std::nullopt;
        }
        return {{Cause::TooFewBlocks,
                 fmt::format("It has {} for {} multiprocessors, so the others stand idle.",
                             counted(*blocks_, "block"), timeline->multiprocessors.value())}};
    }

    Verdict addsAtomically() const {
        if (!call_.kernel || report_.plan.kernels[*call_.kernel].imported().source.find("tl.atomic_add") ==
                                 std::string::npos) {
            return std::nullopt;
        }
        return {{Cause::Atomics,
                 "It stores with atomic adds, which wait for each other where their indices meet."}};
    }

    Verdict strides() const {
        for (const Transfer& each : call_.transfers) {
            const auto footprint = parseFootprint(each.index);
            if (footprint && footprint->finestStride() > 1 &&
                4 * each.bytes.value_or(0) > call_.bytesMoved()) {
                return {
                    {Cause::StridedAccess,
                     fmt::format(
                         "It {} {} with a stride of {} elements, so most of each memory sector is wasted.",
                         each.isWrite ? "writes" : "reads", each.name, footprint->finestStride())}};
            }
        }
        return std::nullopt;
    }

    Verdict lacksWarps() const {
        constexpr int64_t registerFile = 65536;
        constexpr int64_t fewestThreads = 512;
        const auto registers = resources().registers;
        if (!isOfMemory_ || registers.value_or(0) <= 0 || threads_.value_or(0) <= 0) {
            return std::nullopt;
        }
        const int64_t resident = registerFile / *registers / *threads_ * *threads_;
        if (resident >= fewestThreads) {
            return std::nullopt;
        }
        return {{Cause::LowOccupancy, fmt::format("With {} registers each, only {} threads fit on a "
                                                  "multiprocessor, too few to hide the memory's latency.",
                                                  *registers, resident)}};
    }

    Verdict multipliesBadly() const {
        if (!isMatmul(libraryOp(call_)) || !facts_.node || limitsOf(deviceModel_) == nullptr) {
            return std::nullopt;
        }
        if (facts_.arithmetic.dtype == DType::F32 && !described_.graph.torch.allowsTf32 && !isOfMemory_) {
            return {{Cause::NoTensorCores, "It multiplies in f32 without TF32, so it uses no tensor cores."}};
        }
        const Node& node = described_.graph.nodes[*facts_.node];
        const Sizes right = node.inputs().empty()
                                ? Sizes()
                                : sizesOf(described_.graph, &described_.graph.nodes[node.inputs().back()]);
        for (const int64_t size : std::span(right).last(std::min<size_t>(right.size(), 2))) {
            if (size > 8 && size % 8 != 0) {
                return {
                    {Cause::UnalignedSizes,
                     fmt::format(
                         "Its size of {} is no multiple of 8, which rules out the library's fastest kernels.",
                         size)}};
            }
        }
        return std::nullopt;
    }

    Verdict isUnexplained() const {
        if (!result_.timeUs) {
            return {{Cause::NoTime, "It has not been timed. `capture` or `tune` times it."}};
        }
        return {{Cause::Unknown,
                 "Its launch, registers and indices show no cause. Its hardware counters would."}};
    }

    std::string bestAlternative() const {
        if (result_.finding) {
            const Finding& finding = summary_.findings[*result_.finding];
            const std::string gain =
                finding.gain ? fmt::format(" That saves {} in a step ({}).",
                                           summary_.account.costs.format(*finding.gain), finding.how)
                             : "";
            const std::string opening =
                finding.kind == Finding::Kind::FasterConfig ? finding.evidence : finding.subject + ".";
            return (result_.cause == Cause::Finding ? "" : opening + " ") + finding.advice + gain;
        }
        if (results_ == nullptr) {
            return "None is known.";
        }
        const bool wasSearched = results_->outcome && results_->outcome->result.wasSearched();
        return wasSearched ? "None is known: it runs the best config that tuning found."
                           : "None is known: it has not been tuned.";
    }

    const Summary& summary_;
    const DescribedPlan& described_;
    const PlanReport& report_;
    const Call& call_;
    const CallFacts& facts_;
    const KernelReport* results_; ///< Null for a library call.
    Diagnosis result_;
    std::string deviceModel_;
    bool isOfMemory_ = true;
    double nearShare_ = nearDataSheet;
    std::optional<int64_t> blocks_;
    std::optional<int64_t> threads_;
};

} // namespace

std::string Diagnosis::describeTime() const {
    if (!timeUs) {
        return floorUs ? fmt::format("Unknown. Its floor is {}: {}.", formatTime(*floorUs), floorIs)
                       : "Unknown.";
    }
    return floorUs ? fmt::format("{} against a floor of {} ({:.0f}%): {}.", formatTime(*timeUs),
                                 formatTime(*floorUs), 100 * *floorUs / *timeUs, floorIs)
                   : formatTime(*timeUs) + ". Its floor is unknown.";
}

std::string subjectOf(const DescribedPlan& plan, int call) {
    const Call& own = plan.plan().calls.at(call);
    return own.kernel ? plan.plan().kernels[*own.kernel].key()
                      : own.name + " " + plan.calls[call].arithmetic.shape;
}

Diagnosis diagnose(const Summary& summary, int plan, int call) {
    return Examiner(summary, plan, call).run();
}

std::vector<Diagnosis> diagnose(const Summary& summary, const std::string& pattern) {
    std::map<std::tuple<int, std::string, std::string>, std::pair<double, int>>
        matches; // The cost, and the first call.
    for (int plan = 0; plan < count(summary.plans); ++plan) {
        const DescribedPlan& described = summary.plans[plan];
        for (int call = 0; call < count(described.calls); ++call) {
            const Call& each = described.plan().calls[call];
            if (matchesAny({pattern}, each.name) || (!each.kernel && pattern == "aten." + libraryOp(each))) {
                const auto key = std::tuple(plan, each.name, described.calls[call].arithmetic.shape);
                matches.try_emplace(key, 0, call).first->second.first +=
                    summary.account.costs.ofCalls[plan][call].value_or(0);
            }
        }
    }
    std::multimap<double, Diagnosis, std::greater<>> byCost;
    for (const auto& [key, match] : matches) {
        byCost.emplace(match.first, diagnose(summary, std::get<0>(key), match.second));
    }
    std::vector<Diagnosis> diagnoses;
    for (auto& entry : byCost) {
        diagnoses.push_back(std::move(entry.second));
    }
    return diagnoses;
}

} // namespace fusebench

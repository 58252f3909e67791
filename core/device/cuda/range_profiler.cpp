#include "core/device/cuda/range_profiler.h"

#include "core/device/cuda/cupti.h"
#include "core/device/cuda/driver.h"
#include "core/device/device.h"

#include <cmath>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

namespace fusebench {
namespace {

struct Api {
    CudaLibrary library = openCupti();

    FUSEBENCH_IMPORT(cuptiDeviceGetChipName);
    FUSEBENCH_IMPORT(cuptiProfilerGetCounterAvailability);
    FUSEBENCH_IMPORT(cuptiProfilerHostInitialize);
    FUSEBENCH_IMPORT(cuptiProfilerHostConfigAddMetrics);
    FUSEBENCH_IMPORT(cuptiProfilerHostGetConfigImageSize);
    FUSEBENCH_IMPORT(cuptiProfilerHostGetConfigImage);
    FUSEBENCH_IMPORT(cuptiProfilerHostEvaluateToGpuValues);
    FUSEBENCH_IMPORT(cuptiRangeProfilerEnable);
    FUSEBENCH_IMPORT(cuptiRangeProfilerDisable);
    FUSEBENCH_IMPORT(cuptiRangeProfilerGetCounterDataSize);
    FUSEBENCH_IMPORT(cuptiRangeProfilerCounterDataImageInitialize);
    FUSEBENCH_IMPORT(cuptiRangeProfilerSetConfig);
    FUSEBENCH_IMPORT(cuptiRangeProfilerStart);
    FUSEBENCH_IMPORT(cuptiRangeProfilerStop);
    FUSEBENCH_IMPORT(cuptiRangeProfilerDecodeData);
    FUSEBENCH_IMPORT(cuptiRangeProfilerGetCounterDataInfo);
};

using Image = std::vector<std::uint8_t>;

/// Each kernel is a range.
constexpr size_t mostRanges = 8;

/// Its objects end with the worker.
class RangeProfiler {
public:
    RangeProfiler() : context_(startProfilers()) {
        openHost();
        chooseMetrics();
        auto enabling = FUSEBENCH_CUPTI_PARAMETERS(RangeProfiler_Enable, .ctx = context_);
        checkCupti(api_.cuptiRangeProfilerEnable(&enabling), "taking the counters");
        profiler_ = enabling.pRangeProfilerObject;
        makeRoomForData();
    }

    /// The hardware has too few counters for one pass.
    void replay(const std::function<void()>& prepare, const std::function<void()>& launch) {
        const Image config = configImage();
        auto settings = FUSEBENCH_CUPTI_PARAMETERS(
            RangeProfiler_SetConfig, .pRangeProfilerObject = profiler_, .configSize = config.size(),
            .pConfig = config.data(), .counterDataImageSize = data_.size(), .pCounterDataImage = data_.data(),
            .range = CUPTI_AutoRange, .replayMode = CUPTI_UserReplay, .maxRangesPerPass = mostRanges,
            .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1);
        checkCupti(api_.cuptiRangeProfilerSetConfig(&settings), "choosing the counters");
        auto start = FUSEBENCH_CUPTI_PARAMETERS(RangeProfiler_Start, .pRangeProfilerObject = profiler_);
        auto stop = FUSEBENCH_CUPTI_PARAMETERS(RangeProfiler_Stop, .pRangeProfilerObject = profiler_);
        while (stop.isAllPassSubmitted == 0) {
            prepare();
            synchronize();
            checkCupti(api_.cuptiRangeProfilerStart(&start), "starting a pass");
            launch();
            checkCupti(api_.cuptiRangeProfilerStop(&stop), "ending a pass");
        }
        synchronize();
        auto decoding =
            FUSEBENCH_CUPTI_PARAMETERS(RangeProfiler_DecodeData, .pRangeProfilerObject = profiler_);
        checkCupti(api_.cuptiRangeProfilerDecodeData(&decoding), "decoding the counters");
        auto disabling = FUSEBENCH_CUPTI_PARAMETERS(RangeProfiler_Disable, .pRangeProfilerObject = profiler_);
        checkCupti(api_.cuptiRangeProfilerDisable(&disabling), "giving the counters back");
    }

    Counters longestRange() {
        auto info =
            FUSEBENCH_CUPTI_PARAMETERS(RangeProfiler_GetCounterDataInfo, .pCounterDataImage = data_.data(),
                                       .counterDataImageSize = data_.size());
        checkCupti(api_.cuptiRangeProfilerGetCounterDataInfo(&info), "counting the kernels");
        std::map<double, Counters> byDuration;
        for (size_t range = 0; range < info.numTotalRanges; ++range) {
            if (const Counters counters = evaluate(range); counters.contains("duration")) {
                byDuration[counters.at("duration")] = counters;
            }
        }
        if (byDuration.empty()) {
            throw DeviceError(TrialStatus::TimerError, "CUPTI's profiler saw no kernel");
        }
        return byDuration.rbegin()->second;
    }

private:
    void openHost() {
        auto chip = FUSEBENCH_CUPTI_PARAMETERS(Device_GetChipName);
        checkCupti(api_.cuptiDeviceGetChipName(&chip), "naming the chip");
        auto asking = FUSEBENCH_CUPTI_PARAMETERS(Profiler_GetCounterAvailability, .ctx = context_);
        checkCupti(api_.cuptiProfilerGetCounterAvailability(&asking), "asking for the counters");
        availability_.resize(asking.counterAvailabilityImageSize);
        asking.pCounterAvailabilityImage = availability_.data();
        checkCupti(api_.cuptiProfilerGetCounterAvailability(&asking), "asking for the counters");
        auto opening = FUSEBENCH_CUPTI_PARAMETERS(
            Profiler_Host_Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
            .pChipName = chip.pChipName, .pCounterAvailabilityImage = availability_.data());
        checkCupti(api_.cuptiProfilerHostInitialize(&opening), "reading the chip's metrics");
        host_ = opening.pHostObject;
    }

    /// One by one, since a chip may lack some.
    void chooseMetrics() {
        for (const CounterKind& kind : counterKinds()) {
            const char* metric = kind.metric;
            auto adding = FUSEBENCH_CUPTI_PARAMETERS(Profiler_Host_ConfigAddMetrics, .pHostObject = host_,
                                                     .ppMetricNames = &metric, .numMetrics = 1);
            if (api_.cuptiProfilerHostConfigAddMetrics(&adding) == CUPTI_SUCCESS) {
                names_.emplace_back(kind.name);
                metrics_.push_back(metric);
            }
        }
    }

    Image configImage() const {
        auto sizing = FUSEBENCH_CUPTI_PARAMETERS(Profiler_Host_GetConfigImageSize, .pHostObject = host_);
        checkCupti(api_.cuptiProfilerHostGetConfigImageSize(&sizing), "planning the passes");
        Image image(sizing.configImageSize);
        auto getting =
            FUSEBENCH_CUPTI_PARAMETERS(Profiler_Host_GetConfigImage, .pHostObject = host_,
                                       .configImageSize = image.size(), .pConfigImage = image.data());
        checkCupti(api_.cuptiProfilerHostGetConfigImage(&getting), "planning the passes");
        return image;
    }

    void makeRoomForData() {
        auto sizing =
            FUSEBENCH_CUPTI_PARAMETERS(RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = profiler_,
                                       .pMetricNames = metrics_.data(), .numMetrics = metrics_.size(),
                                       .maxNumOfRanges = mostRanges, .maxNumRangeTreeNodes = mostRanges);
        checkCupti(api_.cuptiRangeProfilerGetCounterDataSize(&sizing), "making room for the counters");
        data_.resize(sizing.counterDataSize);
        auto clearing = FUSEBENCH_CUPTI_PARAMETERS(
            RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = profiler_,
            .counterDataSize = data_.size(), .pCounterData = data_.data());
        checkCupti(api_.cuptiRangeProfilerCounterDataImageInitialize(&clearing),
                   "making room for the counters");
    }

    Counters evaluate(size_t range) {
        std::vector<double> values(metrics_.size());
        auto asking = FUSEBENCH_CUPTI_PARAMETERS(
            Profiler_Host_EvaluateToGpuValues, .pHostObject = host_, .pCounterDataImage = data_.data(),
            .counterDataImageSize = data_.size(), .rangeIndex = range, .ppMetricNames = metrics_.data(),
            .numMetrics = metrics_.size(), .pMetricValues = values.data());
        checkCupti(api_.cuptiProfilerHostEvaluateToGpuValues(&asking), "evaluating the counters");
        Counters counters;
        for (size_t i = 0; i < values.size(); ++i) {
            if (std::isfinite(values[i])) {
                counters[names_[i]] = values[i];
            }
        }
        return counters;
    }

    Api api_;
    CUcontext context_;
    CUpti_Profiler_Host_Object* host_ = nullptr;
    CUpti_RangeProfiler_Object* profiler_ = nullptr;
    std::vector<std::string> names_;
    std::vector<const char*> metrics_;
    Image availability_;
    Image data_;
};

} // namespace

Counters readGpuCounters(const std::function<void()>& prepare, const std::function<void()>& launch) {
    RangeProfiler profiler;
    profiler.replay(prepare, launch);
    return profiler.longestRange();
}

} // namespace fusebench

#include "core/device/cuda/pc_sampler.h"

#include "core/device/cuda/cupti.h"
#include "core/device/cuda/driver.h"

#include <cupti_pcsampling.h>
#include <span>

namespace fusebench {
namespace {

struct Api {
    CudaLibrary library = openCupti();

    FUSEBENCH_IMPORT(cuptiPCSamplingEnable);
    FUSEBENCH_IMPORT(cuptiPCSamplingDisable);
    FUSEBENCH_IMPORT(cuptiPCSamplingGetNumStallReasons);
    FUSEBENCH_IMPORT(cuptiPCSamplingGetStallReasons);
    FUSEBENCH_IMPORT(cuptiPCSamplingSetConfigurationAttribute);
};

/// CUPTI drops the samples of any further ones.
constexpr size_t mostInstructions = 1 << 16;
/// A sample in every 2^11 cycles.
constexpr std::uint32_t samplingPeriod = 11;

/// By their indices. CUPTI counts each twice, the second time only where no other warp issued.
std::map<std::uint32_t, std::string> stallReasons(const Api& api, CUcontext context) {
    size_t total = 0;
    CUpti_PCSamplingGetNumStallReasonsParams counting{
        .size = CUpti_PCSamplingGetNumStallReasonsParamsSize, .ctx = context, .numStallReasons = &total};
    checkCupti(api.cuptiPCSamplingGetNumStallReasons(&counting), "listing the stalls");
    std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> names(total);
    std::vector<char*> places(total);
    std::ranges::transform(names, places.begin(), [](auto& name) { return name.data(); });
    std::vector<std::uint32_t> indices(total);
    CUpti_PCSamplingGetStallReasonsParams listing{.size = CUpti_PCSamplingGetStallReasonsParamsSize,
                                                  .ctx = context,
                                                  .numStallReasons = total,
                                                  .stallReasonIndex = indices.data(),
                                                  .stallReasons = places.data()};
    checkCupti(api.cuptiPCSamplingGetStallReasons(&listing), "listing the stalls");
    constexpr std::string_view prefix = "smsp__pcsamp_warps_issue_stalled_";
    std::map<std::uint32_t, std::string> reasons;
    for (size_t i = 0; i < total; ++i) {
        const std::string_view name = places[i];
        const bool counts = name.starts_with(prefix) && !name.ends_with("_not_issued");
        reasons[indices[i]] = counts ? name.substr(prefix.size()) : "";
    }
    return reasons;
}

void configure(const Api& api, CUcontext context, CUpti_PCSamplingData& data) {
    std::array<CUpti_PCSamplingConfigurationInfo, 2> settings{
        {{.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD},
         {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER}}};
    settings[0].attributeData.samplingPeriodData.samplingPeriod = samplingPeriod;
    settings[1].attributeData.samplingDataBufferData.samplingDataBuffer = &data;
    CUpti_PCSamplingConfigurationInfoParams parameters{.size = CUpti_PCSamplingConfigurationInfoParamsSize,
                                                       .ctx = context,
                                                       .numAttributes = settings.size(),
                                                       .pPCSamplingConfigurationInfo = settings.data()};
    checkCupti(api.cuptiPCSamplingSetConfigurationAttribute(&parameters), "setting up the sampling");
}

} // namespace

std::vector<StallSamples> sampleGpuStalls(const std::function<void()>& loadAndLaunch) {
    const Api api;
    CUcontext context = startProfilers();
    CUpti_PCSamplingEnableParams enabling{.size = CUpti_PCSamplingEnableParamsSize, .ctx = context};
    checkCupti(api.cuptiPCSamplingEnable(&enabling), "starting to sample");
    const auto reasons = stallReasons(api, context);
    std::vector<CUpti_PCSamplingStallReason> stalls(mostInstructions * reasons.size());
    std::vector<CUpti_PCSamplingPCData> instructions(mostInstructions);
    for (size_t i = 0; i < mostInstructions; ++i) {
        instructions[i] = {.size = sizeof(CUpti_PCSamplingPCData),
                           .stallReason = &stalls[i * reasons.size()]};
    }
    CUpti_PCSamplingData data{.size = sizeof(CUpti_PCSamplingData),
                              .collectNumPcs = mostInstructions,
                              .pPcData = instructions.data()};
    configure(api, context, data);

    loadAndLaunch();
    synchronize();
    CUpti_PCSamplingDisableParams disabling{.size = CUpti_PCSamplingDisableParamsSize, .ctx = context};
    checkCupti(api.cuptiPCSamplingDisable(&disabling), "collecting the samples");

    std::vector<StallSamples> samples;
    for (const CUpti_PCSamplingPCData& instruction : std::span(instructions).first(data.totalNumPcs)) {
        for (const auto& stall : std::span(instruction.stallReason, instruction.stallReasonCount)) {
            if (const std::string& reason = reasons.at(stall.pcSamplingStallReasonIndex);
                !reason.empty() && instruction.functionName != nullptr) {
                samples.push_back({instruction.functionName, static_cast<std::int64_t>(instruction.pcOffset),
                                   reason, stall.samples});
            }
        }
    }
    return samples;
}

} // namespace fusebench

#include "core/protocol/messages.h"

#include "core/plan/trial_json.h"

namespace fusebench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, arch, withLines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gemm::Strides, batch, row, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gemm, dtype, batch, m, n, k, a, b, c, alpha, beta, allowsTf32,
                                   widensResult, algorithm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pointer, buffer, offsetBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScalarBits, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorMap, base, elementBytes, sizes, strideBytes, tile, swizzleBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TritonRequest, json)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, module, entry, grid, threads, arguments, sharedBytes,
                                   isCooperative, isPersistent, overlapsEarlier, gemm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Routine, modules, temporaryBytes, launches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, kind, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, name, dtype, bytes, use, recipe, data, isRead, isScratch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Workload, seed, arguments, reference, check, cloneBudgetBytes,
                                   checkBudgetBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuState, usedBytes, load, processes, throttling)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, name, uuid, model, target, toolchain, memoryBytes, state)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ListRequest, withGpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ListReply, devices, whyNoGpu, whyNoCpu, hasUnusableGpu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildRequest, target, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildReply, status, binary, log, compiler, resources, ptx)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sampling, cache, fewest, most, seconds, giveUpAboveUs, probe)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StallSamples, function, offset, reason, samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasureRequest, deviceUuid, workload, candidates, sampling, returnMemory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CandidateReport, comparisons, indexOutOfRange, samplesUs, occupancy,
                                   peakBytes, tuningPeakBytes, hostBytes, memory, counters, stalls)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasureReply, status, message, timer, reports, isIntact, disturbance)

namespace {

// Binaries and tensors travel in CBOR's string type, which nlohmann-json passes through unchecked.
template <class Message> std::string encodeVariant(const Message& message) {
    std::string bytes;
    Json::to_cbor(Json(message), bytes);
    return bytes;
}

/// The parser recurses, and believes the lengths that it reads. What we write is shallow, has no tags, and
/// gives every length.
void checkShape(std::string_view bytes) {
    constexpr size_t deepest = 32;
    for (std::vector<std::uint64_t> open{1}; !open.empty();) {
        if (open.back()-- == 0) {
            open.pop_back();
            continue;
        }
        const auto head = static_cast<unsigned char>(bytes.empty() ? 0xff : bytes[0]);
        const int type = head >> 5;
        const size_t size = head % 32 < 24 ? 1 : 1 + (size_t{1} << (head % 32 - 24));
        std::uint64_t number = size == 1 ? head % 32 : 0;
        for (const unsigned char each : bytes.substr(0, size).substr(bytes.empty() ? 0 : 1)) {
            number = number << 8 | each;
        }
        const bool hasLength = type >= 2 && type <= 5;
        if (size > std::min<size_t>(bytes.size(), 9) || type == 6 || open.size() > deepest ||
            (hasLength && number > bytes.size() - size)) {
            throw WorkError("a worker message is malformed: it is cut off, or nested too deeply");
        }
        bytes.remove_prefix(size + (type == 2 || type == 3 ? number : 0));
        open.insert(open.end(), type == 4 || type == 5 ? 1 : 0, type == 5 ? 2 * number : number);
    }
}

template <class Message> Message decodeVariant(std::string_view bytes) {
    checkShape(bytes);
    try {
        return Json::from_cbor(bytes).get<Message>();
    } catch (const Json::exception& error) {
        throw WorkError(std::string("a worker message is malformed: ") + error.what());
    } catch (const InputError& error) {
        throw WorkError(std::string("a worker message is malformed: ") + error.what());
    }
}

} // namespace

std::string encode(const WorkerRequest& request) {
    return encodeVariant(request);
}

std::string encode(const WorkerReply& reply) {
    return encodeVariant(reply);
}

WorkerRequest decodeRequest(std::string_view bytes) {
    return decodeVariant<WorkerRequest>(bytes);
}

WorkerReply decodeReply(std::string_view bytes) {
    return decodeVariant<WorkerReply>(bytes);
}

} // namespace fusebench

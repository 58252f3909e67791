#include "core/protocol/messages.h"

#include "core/plan/trial_json.h"

namespace fusebench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, arch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gemm::Strides, batch, row, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gemm, dtype, batch, m, n, k, a, b, c, alpha, beta)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, module, entry, grid, threads, arguments, addends, sharedBytes,
                                   isCooperative, gemm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Routine, modules, temporaryBytes, launches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recipe, kind, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, name, dtype, bytes, use, recipe, data, isRead, isScratch)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Workload, seed, arguments, reference, check, cloneBudgetBytes,
                                   checkBudgetBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, name, uuid, model, target, toolchain, memoryBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ListRequest, withGpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ListReply, devices, whyNoGpu, whyNoCpu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildRequest, target, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BuildReply, status, binary, log, compiler, resources, ptx)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sampling, cache, fewest, most, seconds, giveUpAboveUs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasureRequest, deviceUuid, workload, candidates, sampling, returnMemory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CandidateReport, comparisons, indexOutOfRange, samplesUs, occupancy,
                                   peakBytes, tuningPeakBytes, hostBytes, memory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MeasureReply, status, message, timer, reports, isIntact)

namespace {

// Binaries and tensors travel in CBOR's string type, which nlohmann-json passes through unchecked.
template <class Message> std::string encodeVariant(const Message& message) {
    Json json = Json::array({message.index()});
    std::visit([&](const auto& body) { json.push_back(body); }, message);
    std::string bytes;
    Json::to_cbor(json, bytes);
    return bytes;
}

template <class Message, size_t Kind = 0> Message alternative(size_t kind, const Json& body) {
    if constexpr (Kind < std::variant_size_v<Message>) {
        return kind == Kind ? body.get<std::variant_alternative_t<Kind, Message>>()
                            : alternative<Message, Kind + 1>(kind, body);
    } else {
        throw WorkError("a worker message is of an unknown kind");
    }
}

template <class Message> Message decodeVariant(std::string_view bytes) {
    try {
        const Json json = Json::from_cbor(bytes);
        return alternative<Message>(json.at(0).get<size_t>(), json.at(1));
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

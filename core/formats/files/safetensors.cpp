#include "core/formats/files/safetensors.h"

#include "core/formats/files/limits.h"
#include "core/support/json.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

constexpr size_t lengthBytes = 8;

const std::map<DType, std::string>& dtypeNames() {
    static const std::map<DType, std::string> names{
        {DType::Bool, "BOOL"}, {DType::U8, "U8"},          {DType::I8, "I8"},          {DType::I16, "I16"},
        {DType::I32, "I32"},   {DType::I64, "I64"},        {DType::U16, "U16"},        {DType::U32, "U32"},
        {DType::U64, "U64"},   {DType::F16, "F16"},        {DType::BF16, "BF16"},      {DType::F32, "F32"},
        {DType::F64, "F64"},   {DType::F8E4M3, "F8_E4M3"}, {DType::F8E5M2, "F8_E5M2"}, {DType::C64, "C64"}};
    return names;
}

HostTensor readTensor(const std::string& name, const Json& entry, std::string_view data) {
    const auto dtypeName = entry.at("dtype").get<std::string>();
    const auto dtype = std::find_if(dtypeNames().begin(), dtypeNames().end(),
                                    [&](const auto& known) { return known.second == dtypeName; });
    if (dtype == dtypeNames().end()) {
        throw InputError(fmt::format("{} has the unknown dtype {}", name, dtypeName));
    }
    HostTensor tensor{dtype->first, entry.at("shape").get<Sizes>(), {}};
    const auto begin = entry.at("data_offsets").at(0).get<int64_t>();
    const auto end = entry.at("data_offsets").at(1).get<int64_t>();
    const bool negative =
        begin < 0 || end < begin ||
        std::any_of(tensor.sizes.begin(), tensor.sizes.end(), [](int64_t size) { return size < 0; });
    if (negative || end - begin != checkedMultiply(tensor.elements(), elementBytes(tensor.dtype))) {
        throw InputError(fmt::format("the shape of {} does not match its bytes", name));
    }
    if (end > std::ssize(data)) {
        throw InputError(fmt::format("the file is cut off within {}", name));
    }
    tensor.bytes = data.substr(begin, end - begin);
    return tensor;
}

} // namespace

NamedTensors readSafetensors(std::string_view bytes, const std::string& file) {
    if (bytes.size() <= lengthBytes || bytes[lengthBytes] != '{') {
        throw InputError(file, 0, bytes.empty() ? "the file is empty" : "not a safetensors file");
    }
    const auto headerBytes = static_cast<size_t>(Scalar::load(DType::I64, &bytes.front()).integer);
    bytes.remove_prefix(lengthBytes);
    if (headerBytes > bytes.size()) {
        throw InputError(file, 0, "the file is cut off within its header");
    }
    limits::jsonValue.check(static_cast<int64_t>(headerBytes), file);
    checkJsonNesting(bytes.substr(0, headerBytes), file);
    try {
        NamedTensors tensors;
        size_t usedBytes = headerBytes;
        const Json header = Json::parse(bytes.substr(0, headerBytes));
        for (const auto& entry : header.items()) {
            if (entry.key() != "__metadata__") {
                tensors[entry.key()] = readTensor(entry.key(), entry.value(), bytes.substr(headerBytes));
                usedBytes += tensors[entry.key()].bytes.size();
            }
            // Each tensor gets a copy, so shared bytes would let a small file fill the memory.
            if (usedBytes > bytes.size()) {
                throw InputError("its tensors overlap");
            }
        }
        return tensors;
    } catch (const Json::exception&) {
        throw InputError(file, 0, "the safetensors header is malformed");
    } catch (const InputError& error) {
        throw InputError(file, 0, error.what());
    }
}

std::string writeSafetensors(const NamedTensors& tensors) {
    // Wide elements go first, which aligns every tensor.
    std::vector<const NamedTensors::value_type*> order;
    for (const auto& entry : tensors) {
        order.push_back(&entry);
    }
    std::stable_sort(order.begin(), order.end(), [](const auto* a, const auto* b) {
        return elementBytes(a->second.dtype) > elementBytes(b->second.dtype);
    });
    Json header = Json::object();
    size_t end = 0;
    for (const auto* entry : order) {
        const auto& [name, tensor] = *entry;
        if (!dtypeNames().contains(tensor.dtype)) {
            throw WorkError(
                fmt::format("safetensors cannot hold {}, which is {}", name, nameOf(tensor.dtype)));
        }
        header[name] = {{"dtype", dtypeNames().at(tensor.dtype)},
                        {"shape", tensor.sizes},
                        {"data_offsets", {end, end + tensor.bytes.size()}}};
        end += tensor.bytes.size();
    }
    std::string text = header.dump();
    text.resize((text.size() + 7) / 8 * 8, ' ');
    std::string file(lengthBytes, '\0');
    Scalar::ofInteger(std::ssize(text)).store(file.data());
    file += text;
    for (const auto* entry : order) {
        file += entry->second.bytes;
    }
    return file;
}

} // namespace fusebench

#include "core/inductor/launches.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// Two parameters point into one buffer.
void merge(Argument& buffer, const Argument& other) {
    const auto isPlain = [](const Recipe& recipe) { return recipe.kind == Recipe::Kind::Normal; };
    if (buffer.use == Argument::Use::Written || isPlain(buffer.recipe) ||
        (other.use != Argument::Use::Written && !isPlain(other.recipe) &&
         other.recipe.high < buffer.recipe.high)) {
        buffer.recipe = other.recipe;
    }
    buffer.use = buffer.use == other.use ? buffer.use : Argument::Use::Mutated;
    buffer.isRead = buffer.isRead || other.isRead;
    buffer.bytes = std::max(buffer.bytes, other.bytes);
}

} // namespace

std::string describeSizes(const KernelModule& kernel, const WrapperCall& call) {
    std::vector<std::string> sizes;
    for (size_t i = 0; i < call.arguments.size(); ++i) {
        if (const auto number = call.arguments[i].number) {
            const size_t known = kernel.parameters.size();
            sizes.push_back(fmt::format(
                "{}={}", i < known ? kernel.parameters[i].name : fmt::format("grid{}", i - known), *number));
        }
    }
    return join(sizes, " ");
}

LaunchData dataForLaunch(const WrapperCall& call, const Plan& plan,
                         const std::vector<std::optional<Argument>>& pointers) {
    LaunchData data{.places = {call.arguments.size(), std::nullopt}};
    std::vector<std::tuple<int, DType, int64_t>> storages;
    for (size_t i = 0; i < std::min(call.arguments.size(), pointers.size()); ++i) {
        const WrapperArgument& passed = call.arguments[i];
        const auto& pointer = pointers[i];
        if (!pointer || !passed.storage) {
            continue;
        }
        const Buffer& storage = plan.buffers.at(*passed.storage);
        const int64_t width = elementBytes(pointer->dtype);
        // Tensors in a pool are allocations of their own. Any other may be indexed as far as its storage
        // goes.
        const bool isPooled = storage.name.starts_with("pool");
        const auto viewBytes = checkedMultiply(checkedAdd(passed.offset, passed.extent.value_or(0)), width);
        if (!passed.extent && (isPooled || !storage.bytes)) {
            throw WorkError(
                fmt::format("the files do not give the size of {}; if it depends on the model's data, "
                            "--bind can give it",
                            passed.variable));
        }
        Argument argument = *pointer;
        argument.bytes =
            ceilDivide(std::max(viewBytes, isPooled ? 0 : storage.bytes.value_or(0)), width) * width;
        const int buffer = addOnce(storages, {*passed.storage, pointer->dtype, passed.poolOffsetBytes});
        if (buffer == count(data.buffers)) {
            data.buffers.push_back(std::move(argument));
        } else {
            merge(data.buffers[buffer], argument);
        }
        data.places[i] = {buffer, passed.offset * width};
    }
    return data;
}

} // namespace fusebench

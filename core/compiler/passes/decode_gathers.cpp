// Ops that read a tensor at positions which another tensor holds.
#include "core/compiler/passes/selection.h"

namespace fusebench {
namespace {

ValueId gather(Builder& builder) {
    const Sizes sizes = builder.sizes(builder.tensor(2, "index"));
    const ValueId source = withADimension(builder, builder.tensor(0));
    const ValueId index = withADimension(builder, builder.tensor(2, "index"));
    const ValueId result =
        gathered(builder, source, alongDimension(builder, source, builder.integer(1, "dim"), index));
    return sizes.empty() ? builder.reshape(result, {}) : result;
}

ValueId index(Builder& builder) {
    const ValueId source = builder.tensor(0);
    return gathered(builder, source, readIndices(builder, source, 1));
}

ValueId maskedIndex(Builder& builder) {
    const ValueId source = builder.tensor(0);
    const ValueId taken =
        gathered(builder, source, clamped(builder, source, readIndices(builder, source, 2)));
    return builder.where(builder.convert(builder.tensor(1, "mask"), DType::Bool), taken,
                         builder.constant(builder.number(3, "fill").to(builder[source].dtype())));
}

ValueId indexSelect(Builder& builder) {
    const ValueId source = builder.tensor(0);
    std::vector<std::optional<ValueId>> indices(dimensionOf(builder, source, builder.integer(1, "dim")));
    indices.emplace_back(withADimension(builder, builder.tensor(2, "index")));
    return gathered(builder, source, byIndices(builder, source, indices));
}

ValueId embedding(Builder& builder) {
    const ValueId table = builder.tensor(0, "weight");
    return gathered(builder, table, byIndices(builder, table, {builder.tensor(1, "indices")}));
}

} // namespace

std::optional<Results> decodeGather(Builder& builder) {
    static const std::map<std::string, ValueId (*)(Builder&)> ops{{"gather", gather},
                                                                  {"index", index},
                                                                  {"_unsafe_index", index},
                                                                  {"_unsafe_masked_index", maskedIndex},
                                                                  {"index_select", indexSelect},
                                                                  {"embedding", embedding}};
    return decodeBy(ops, builder);
}

} // namespace fusebench

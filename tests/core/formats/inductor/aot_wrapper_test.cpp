#include "core/formats/inductor/wrapper.h"
#include "core/support/text.h"
#include "tests/helpers/graphs.h"

#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// As it is for a GPU, with these statements after one launch.
std::string wrapperWith(const std::string& statements) {
    return R"cpp(#include <torch/csrc/inductor/aoti_runtime/interface.h>
static inline void call_triton_poi_fused_neg_0(){
    /*
    async_compile.triton('triton_poi_fused_neg_0', '''
    import triton
    @triton_heuristics.pointwise(
        size_hints={'x': 64},
        triton_meta={'signature': {'in_ptr0': '*fp16', 'out_ptr0': '*fp16', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}},
    )
    @triton.jit
    def triton_poi_fused_neg_0(in_ptr0, out_ptr0, xnumel, XBLOCK : tl.constexpr):
        x0 = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[:]
        tl.store(out_ptr0 + (x0), -tl.load(in_ptr0 + (x0), None), None)
    ''', device_str='cuda')
    */
}
void AOTInductorModel::run_impl(
) {
    auto x = std::move(inputs[0]);
    const int64_t int_array_0[] = {c10::div_floor_integer(static_cast<int64_t>(s7), static_cast<int64_t>(2L)), 8L};
    static constexpr int64_t int_array_1[] = {8L, 1L};
    AOTI_TORCH_ERROR_CODE_CHECK(aoti_torch_empty_strided(2, int_array_0, int_array_1, cached_torch_dtype_float16, cached_torch_device_type_cuda, this->device_idx_, &buf0_handle));
    call_triton_poi_fused_neg_0(x, buf0, 4L*s7, this->device_idx_, stream, kernels, this->cubin_dir_);
)cpp" + statements +
           "\n    output_handles[0] = buf0.release();\n} // AOTInductorModel::run_impl\n";
}

TEST(AotWrapper, GivesTritonKernelsAndSizesThatDependOnSymbols) {
    const Wrapper wrapper = readWrapper(wrapperWith(""), "a.cpp", {{"s7", 16}}, {});
    EXPECT_THAT(wrapper.inputs, ElementsAre("x"));
    EXPECT_THAT(wrapper.kernels.at(0).module.source, HasSubstr("\ndef triton_poi_fused_neg_0("));
    const auto& arguments = wrapper.calls.at(0).arguments;
    ASSERT_EQ(arguments.size(), 3U);
    EXPECT_EQ(arguments[2].number, 64);
    const WrapperStorage& result = wrapper.storages.at(arguments[1].storage.value());
    EXPECT_TRUE(result.isOutput);
    EXPECT_EQ(result.elements, 64);
    EXPECT_EQ(result.dtype, DType::F16);
}

TEST(AotWrapper, WarnsOfWhatItDoesNotKnowAndRefusesACutFile) {
    std::vector<std::string> warnings;
    const Job job{.warn = [&](const std::string& warning) { warnings.push_back(warning); }};
    const std::string text = wrapperWith("    something_new(buf0);");
    readWrapper(text, "a.cpp", {}, job);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("line 24: something_new")));
    EXPECT_THAT(
        messageOf<InputError>([&] { readWrapper(text.substr(0, text.size() - 40), "a.cpp", {}, job); }),
        HasSubstr("cut off"));
    EXPECT_FALSE(readWrapper(wrapperWith("    if (flag) {\n    }"), "a.cpp", {}, job).isStraight);
}

} // namespace
} // namespace fusebench::testing

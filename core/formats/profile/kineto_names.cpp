#include "core/formats/profile/kineto_names.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <cctype>

namespace fusebench::kineto {
namespace {

using Words = std::initializer_list<std::string_view>;

bool startsWithAny(std::string_view name, Words prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool mentionsAny(std::string_view name, Words parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != name.npos; });
}

/// Whether one of the name's words, between underscores and colons, is that of a matmul or convolution.
bool namesMatmul(std::string_view name) {
    const Words matmuls{"mm",     "addmm",   "bmm",    "baddbmm",     "addbmm", "mv",     "addmv",  "matmul",
                        "linear", "qlinear", "int8mm", "convolution", "conv",   "conv1d", "conv2d", "conv3d"};
    const std::string words = replaceAll(std::string(name), ":", "_");
    return std::ranges::any_of(split(words, '_'),
                               [&](std::string_view word) { return contains(matmuls, word); });
}

/// A generated kernel is named after the ops around it too, so only a template's name counts.
WorkCategory generatedCategory(std::string_view name) {
    if (!startsWithAny(name,
                       {"triton_tem_", "triton_mm", "triton_bmm", "triton_convolution", "triton_flex"})) {
        return WorkCategory::Generated;
    }
    if (mentionsAny(name, {"flex_attention", "flex_decoding"})) {
        return WorkCategory::Attention;
    }
    return namesMatmul(name) ? WorkCategory::Matmul : WorkCategory::Generated;
}

std::optional<WorkCategory> operatorCategory(std::string_view name) {
    if (startsWithAny(name, {"c10d::", "_c10d_functional", "c10d_functional::", "symm_mem::"})) {
        return WorkCategory::Communication;
    }
    if (mentionsAny(name, {"attention", "flash_attn"})) {
        return WorkCategory::Attention;
    }
    const bool isLibrary = startsWithAny(name, {"aten::", "mkldnn::", "mkl::", "onednn::", "inductor::"});
    return isLibrary && namesMatmul(name) ? std::optional(WorkCategory::Matmul) : std::nullopt;
}

std::optional<WorkCategory> kernelCategory(std::string_view kernel) {
    std::string name(kernel);
    std::ranges::transform(name, name.begin(), [](unsigned char each) { return std::tolower(each); });
    if (mentionsAny(name, {"nccl", "rccl", "msccl", "nvshmem"})) {
        return WorkCategory::Communication;
    }
    // Before the matmuls: attention kernels built with CUTLASS have "gemm" among their template arguments.
    if (mentionsAny(name, {"flash", "fmha", "sdpa", "attention", "attn_fwd", "attn_bwd"})) {
        return WorkCategory::Attention;
    }
    if (mentionsAny(name, {"gemm", "gemv", "nvjet", "cijk_", "xmma", "cublas", "convolve", "winograd",
                           "matmul", "fused_moe_kernel", "marlin", "machete", "grouped_mm", "gmm_kernel"})) {
        return WorkCategory::Matmul;
    }
    return std::nullopt;
}

/// A C++ kernel is recorded as "graph_3_cpp_fused_add_0", and called as "cpp_fused_add_0".
std::string_view withoutGraphPrefix(std::string_view name) {
    const size_t kernel = name.find("_cpp_");
    return name.starts_with("graph_") && kernel != name.npos ? name.substr(kernel + 1) : name;
}

std::optional<NameMeaning> markerMeaning(std::string_view name) {
    const auto after = [&](std::string_view prefix) {
        const std::string_view label = trim(name.substr(std::min(prefix.size(), name.size())));
        return std::string(label.substr(0, label.find(' ')));
    };
    if (name.starts_with("ProfilerStep#") && parseInteger(after("ProfilerStep#"))) {
        return NameMeaning{Role::Step, after("ProfilerStep#")};
    }
    if (name.starts_with("Torch-Compiled Region")) {
        return NameMeaning{Role::Frame, after("Torch-Compiled Region:")};
    }
    if (name.starts_with("## Call CompiledFxGraph")) {
        // With the graph cache off there is no key.
        const std::string key = after("## Call CompiledFxGraph");
        return NameMeaning{Role::Graph, key == "None" || key == "##" ? "" : key};
    }
    if (name == "CompiledFunction" || name == "CompiledFunctionBackward") {
        return NameMeaning{name == "CompiledFunction" ? Role::Forward : Role::Backward};
    }
    if (name.starts_with("Optimizer.")) {
        return NameMeaning{Role::Optimizer, std::string(name)};
    }
    if (name.starts_with("enumerate(DataLoader)")) {
        return NameMeaning{Role::Loader};
    }
    if (name.starts_with("gloo:")) {
        return NameMeaning{Role::Collective, std::string(name)};
    }
    if (name.ends_with("(dynamo_timed)")) {
        return NameMeaning{Role::Compiler};
    }
    if (name.starts_with(modulePrefix)) {
        const std::string instance = after(modulePrefix);
        return NameMeaning{Role::Module, instance.substr(0, instance.rfind('_'))};
    }
    if (name.starts_with("autograd::engine::evaluate_function")) {
        return NameMeaning{Role::Autograd};
    }
    if (startsWithAny(name,
                      {"autograd::", "torch::autograd::", "TorchDynamo ", "Pregraph ", "AOTDispatcher "})) {
        return NameMeaning{Role::Plumbing};
    }
    return std::nullopt;
}

} // namespace

NameMeaning meaningOf(std::string_view name) {
    if (auto marker = markerMeaning(name)) {
        return *marker;
    }
    NameMeaning meaning{.label = std::string(withoutGraphPrefix(name))};
    meaning.generated = startsWithAny(meaning.label, {"triton_", "cpp_fused"});
    if (meaning.generated) {
        meaning.role = Role::Operator;
        meaning.asOp = meaning.asKernel = generatedCategory(meaning.label);
        return meaning;
    }
    meaning.asKernel = kernelCategory(name);
    if (mentionsAny(name, {"::"})) {
        meaning.role = Role::Operator;
        meaning.asOp = operatorCategory(name);
        meaning.movesNoData =
            startsWithAny(name, {"aten::empty", "aten::as_strided", "aten::view", "aten::detach",
                                 "inductor::_reinterpret_tensor", "inductor::_alloc_from_pool"});
    }
    return meaning;
}

} // namespace fusebench::kineto

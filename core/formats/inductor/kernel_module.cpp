#include "core/formats/inductor/kernel_module.h"

#include "core/formats/files/limits.h"
#include "core/formats/python/python_lines.h"
#include "core/support/containers.h"
#include "core/support/hash.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

constexpr auto npos = std::string_view::npos;

bool isNameCharacter(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

std::string_view nameAt(std::string_view text, size_t at) {
    text.remove_prefix(std::min(at, text.size()));
    return text.substr(0, std::find_if_not(text.begin(), text.end(), isNameCharacter) - text.begin());
}

/// The name or the bracketed value that follows `key`.
std::string_view valueAfter(std::string_view text, std::string_view key) {
    const size_t found = text.find(key);
    const size_t at = found + key.size();
    if (found == npos || at >= text.size()) {
        return {};
    }
    const bool opens = text[at] == '{' || text[at] == '[';
    return opens ? text.substr(at, bracketed(text, at).size() + 2)
                 : nameAt(text, at + (text[at] == '\'' ? 1 : 0));
}

std::optional<DType> dtypeOf(std::string_view type) {
    static const std::map<std::string_view, DType> names{
        {"bool", DType::Bool},   {"float", DType::F32},     {"double", DType::F64},    {"half", DType::F16},
        {"Half", DType::F16},    {"bfloat16", DType::BF16}, {"BFloat16", DType::BF16}, {"long", DType::I64},
        {"int64_t", DType::I64}, {"int", DType::I32},       {"int32_t", DType::I32},   {"int8_t", DType::I8},
        {"uint8_t", DType::U8}};
    return names.contains(type) ? names.at(type) : dtypeFromTriton(type);
}

void guessUseFromName(KernelParameter& parameter) {
    const std::string& name = parameter.name;
    parameter.isWritten =
        name.starts_with("out_ptr") || name.starts_with("in_out_ptr") || name.starts_with("ws_ptr");
    parameter.isRead = parameter.isPointer && (!parameter.isWritten || name.starts_with("in_out_ptr"));
}

void readParameters(KernelModule& kernel, std::string_view decorator) {
    std::map<std::string, std::string> types; // By name, or in older versions by position.
    const std::string_view signature = valueAfter(decorator, "'signature': ");
    for (const auto entry :
         splitOutsideBrackets(signature.empty() ? signature : bracketed(signature, 0), ',')) {
        if (const auto sides = splitOutsideBrackets(entry, ':'); sides.size() == 2) {
            const std::string type = replaceAll(std::string(sides[1]), "'", "");
            types[replaceAll(std::string(sides[0]), "'", "")] = type;
            kernel.types += (kernel.types.empty() ? "" : " ") + type;
        }
    }
    const std::string_view mutated = valueAfter(decorator, "'mutated_arg_names': ");
    for (int position = 0; const auto declaration :
                           splitOutsideBrackets(bracketed(kernel.function, kernel.function.find('(')), ',')) {
        KernelParameter parameter{std::string(nameAt(declaration, 0))};
        const std::string type = types[parameter.name] + types[std::to_string(position++)];
        if (declaration.find("constexpr") != npos) {
            kernel.blockFields.push_back(parameter.name);
        } else if (!parameter.name.empty()) {
            parameter.isPointer = type.starts_with('*') || parameter.name.find("_ptr") != npos;
            parameter.dtype =
                type.starts_with('*') ? dtypeOf(std::string_view(type).substr(1)) : std::nullopt;
            guessUseFromName(parameter);
            parameter.isWritten = parameter.isWritten || mutated.find("'" + parameter.name + "'") != npos;
            kernel.parameters.push_back(std::move(parameter));
        }
    }
}

void readFixedConfig(KernelModule& kernel, std::string_view decorator) {
    Config config;
    for (const char* field : {"BLOCK_M", "BLOCK_N", "BLOCK_K", "XBLOCK"}) {
        if (const auto value =
                parseInteger(valueAfter(kernel.function, std::string(" ") + field + " : tl.constexpr = "))) {
            config = config.with(field, *value);
        }
    }
    for (const char* field : {"num_warps", "num_stages"}) {
        if (const auto value = parseInteger(valueAfter(decorator, std::string(field) + "="))) {
            kernel.fixedConfig = config = config.with(field, *value);
        }
    }
}

std::string identityOf(const KernelModule& kernel) {
    std::string text = kernel.kind;
    for (const std::string_view line :
         split(std::string_view(kernel.function).substr(kernel.function.find('(')), '\n')) {
        text += trim(line).empty() ? "" : "\n" + std::string(line);
    }
    for (const KernelParameter& parameter : kernel.parameters) {
        text += parameter.dtype ? " " + nameOf(*parameter.dtype) : " -";
    }
    return sha256(kernel.name.empty() ? text : replaceAll(text, kernel.name, "kernel"));
}

std::string variantOf(const KernelModule& kernel, std::string_view decorator) {
    std::string text = kernel.sizeHints + kernel.types + kernel.fixedConfig.value_or(Config()).toString();
    for (const char* key : {"config=", "configs=", "'configs': ", "'constants': ", "'enable_fp_fusion': ",
                            "'disable_ftz': ", "'assert_indirect_indexing': ", "'deterministic': "}) {
        text += "\n" + std::string(valueAfter(decorator, key));
    }
    return sha256(text).substr(0, 12);
}

std::string lookupKeyOf(const KernelModule& kernel, std::string_view decorator) {
    std::string hints = kernel.sizeHints.empty() ? "None" : kernel.sizeHints;
    // The heuristics change the hints of such a kernel before the autotuner sees them.
    if (const size_t x = hints.find("'x': "); x != npos && valueAfter(decorator, "'no_x_dim': ") == "True") {
        hints.replace(x + 5, nameAt(hints, x + 5).size(), "1");
    }
    return sha256(hints + kernel.function.substr(kernel.function.find('(')));
}

} // namespace

std::string_view bracketed(std::string_view text, size_t open) {
    int depth = 0;
    for (size_t at = open; at < text.size(); ++at) {
        const char c = text[at];
        depth += c == '(' || c == '[' || c == '{' ? 1 : (c == ')' || c == ']' || c == '}' ? -1 : 0);
        limits::codeNesting.check(depth);
        if (depth == 0) {
            return text.substr(open + 1, at - open - 1);
        }
    }
    return open < text.size() ? text.substr(open + 1) : std::string_view();
}

std::vector<std::string_view> namesIn(std::string_view code) {
    std::vector<std::string_view> names;
    for (size_t at = 0; at < code.size();) {
        const std::string_view name = nameAt(code, at);
        if (code[at] == '\'' || code[at] == '"') {
            at = std::min(code.find(code[at], at + 1), code.size());
        } else if (!name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
                   (at == 0 || code[at - 1] != '.')) {
            names.push_back(name);
        }
        at += std::max<size_t>(name.size(), 1);
    }
    return names;
}

bool isTritonModule(std::string_view text) {
    return text.find("\n@triton.jit") != npos && text.find("meta={") != npos &&
           text.find("async_compile") == npos;
}

KernelModule readTritonModule(std::string_view source) {
    checkLineCount(source);
    // Helper functions have @triton.jit too, but no metadata before it.
    const size_t meta = source.find("meta={");
    const size_t jit = source.find("@triton.jit", meta == npos ? 0 : meta);
    const size_t start = source.find("def ", jit);
    if (start == npos || source.find('(', start) >= source.find('\n', start)) {
        throw InputError("there is no Triton kernel in it; it may be cut off");
    }
    const size_t decoratorStart = meta == npos ? npos : source.rfind("\n@", meta);
    const std::string_view decorator = decoratorStart == npos
                                           ? std::string_view()
                                           : source.substr(decoratorStart + 2, jit - decoratorStart - 2);
    KernelModule kernel{.source = std::string(source)};
    size_t end = start;
    do {
        end = source.find('\n', end + 1);
    } while (end != npos && end + 1 < source.size() &&
             std::string_view(" \t\n)").find(source[end + 1]) != npos);
    kernel.function = trim(source.substr(start, end - start));
    kernel.name = nameAt(source, start + 4) == "triton_" ? valueAfter(decorator, "'kernel_name': ")
                                                         : nameAt(source, start + 4);
    kernel.name = kernel.name == "Placeholder" ? "" : kernel.name;
    kernel.kind = decorator.empty() ? "user" : split(decorator.substr(0, decorator.find('(')), '.').back();
    kernel.kind = decorator.find("MixOrderReductionGrid") != npos ? "mix_order_reduction" : kernel.kind;
    kernel.sizeHints = valueAfter(decorator, "size_hints=");
    kernel.reductionHint = valueAfter(decorator, "reduction_hint=ReductionHint.");
    kernel.maxAutotune = valueAfter(decorator, "'max_autotune': ") == "True";
    readParameters(kernel, decorator);
    if (kernel.kind == "template" || kernel.kind == "foreach") {
        readFixedConfig(kernel, decorator);
    }
    const std::string_view inductorMeta = valueAfter(decorator, "inductor_meta=");
    if (const std::string_view split = valueAfter(inductorMeta, "'RSPLIT_SIZE': "); !split.empty()) {
        kernel.types += " RSPLIT_SIZE=" + std::string(split);
    }
    kernel.descends = valueAfter(decorator, "'coordinate_descent_tuning': ") == "True";
    kernel.identity = identityOf(kernel);
    kernel.variant = variantOf(kernel, decorator);
    kernel.lookupKey = lookupKeyOf(kernel, decorator);
    return kernel;
}

KernelModule readCppKernel(std::string_view source) {
    const size_t start = source.rfind("extern \"C\"");
    const size_t open = source.find('(', start);
    if (open == npos) {
        throw InputError("there is no C++ kernel in it");
    }
    KernelModule kernel{.kind = source.find("tmp_acc") == npos ? "cpp" : "cpp_reduction",
                        .source = std::string(source),
                        .function = std::string(trim(source.substr(start)))};
    for (const auto declaration : splitOutsideBrackets(bracketed(source, open), ',')) {
        if (const auto words = namesIn(declaration); !words.empty()) {
            KernelParameter parameter{std::string(words.back()), declaration.find('*') != npos};
            for (const std::string_view word : words) {
                parameter.dtype = parameter.dtype || !parameter.isPointer ? parameter.dtype : dtypeOf(word);
            }
            guessUseFromName(parameter);
            parameter.isWritten = parameter.isPointer && !contains(words, "const");
            kernel.parameters.push_back(std::move(parameter));
        }
    }
    kernel.identity = identityOf(kernel);
    return kernel;
}

} // namespace fusebench

#include "core/formats/inductor/aot_wrapper.h"

#include "core/formats/files/limits.h"
#include "core/formats/inductor/aot_statements.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

constexpr auto npos = std::string_view::npos;

/// Each stands in a comment within the function that launches it, and is indented as that is.
std::string tritonSourceAt(std::string_view text, size_t start) {
    const size_t open = text.find('\n', start);
    const size_t close = text.find("'''", open);
    if (close == npos) {
        throw InputError("its source is cut off");
    }
    std::string source;
    for (const std::string_view line : split(text.substr(open, close - open), '\n')) {
        source += std::string(line.substr(line.starts_with("    ") ? 4 : 0)) + "\n";
    }
    return source;
}

std::vector<WrapperKernel> kernelsIn(std::string_view text, const std::string& file, const Job& job) {
    constexpr std::string_view tritonMark = "async_compile.triton('";
    std::vector<WrapperKernel> kernels;
    for (size_t at = text.find(tritonMark); at != npos; at = text.find(tritonMark, at)) {
        at += tritonMark.size();
        const std::string name(text.substr(at, text.find_first_of("'\n", at) - at));
        try {
            const std::string source = tritonSourceAt(text.substr(0, text.find(tritonMark, at)), at);
            kernels.emplace_back(WrapperKernel{readTritonModule(source)}).module.name = name;
        } catch (const InputError& error) {
            job.warn(fmt::format("{}: {} is left out: {}", file, shortened(name, 100), error.what()));
        }
    }
    // C++ kernels are declared before run_impl(), and defined after it.
    constexpr std::string_view cppMark = "\nextern \"C\"";
    for (size_t at = text.find(cppMark, text.rfind("AOTInductorModel::run_impl")); at != npos;) {
        const size_t next = text.find(cppMark, at + 1);
        const std::string_view rest = text.substr(at, next - at);
        const std::string_view code = rest.substr(0, rest.find("\n#include"));
        if (const auto words = namesIn(code.substr(0, code.find('('))); code.find('(') != npos) {
            kernels.emplace_back(WrapperKernel{readCppKernel(code)}).module.name = words.back();
        }
        at = next;
    }
    return kernels;
}

/// The constructor describes each weight, field by field. They are given as a benchmark section would.
std::vector<LogicalLine> constantsIn(std::string_view text) {
    std::map<std::string, std::string, std::less<>> fields;
    std::vector<LogicalLine> examples;
    for (const std::string_view whole : split(text, '\n')) {
        const std::string_view line = trim(whole);
        const size_t dot = line.find("].");
        const size_t equals = line.find(" = ", dot);
        if (!line.starts_with("constants_info_[") || equals == npos || !line.ends_with(';')) {
            continue;
        }
        const std::string field(line.substr(dot + 2, equals - dot - 2));
        fields[field] = withoutCpp(line.substr(equals + 3, line.size() - equals - 4));
        if (field == "stride") {
            examples.push_back(
                {.statements = {fmt::format("{} = rand_strided({}, {}, dtype={})",
                                            replaceAll(fields["name"], "\"", ""), fields["shape"],
                                            fields["stride"], dtypeIn(fields["dtype"]))}});
            fields.clear();
        }
    }
    return examples;
}

} // namespace

bool isAotWrapper(std::string_view text) {
    return trim(text).starts_with("#include") && text.find("torch/csrc/inductor/aoti_runtime/") != npos;
}

std::string_view bodyOfRunImpl(std::string_view text) {
    const size_t open = text.find("\n) {", text.find("\nvoid AOTInductorModel::run_impl("));
    const size_t close = text.find("\n} // AOTInductorModel::run_impl", open);
    return close == npos ? std::string_view() : text.substr(open + 3, close - open - 3);
}

WrapperSource splitAotWrapper(std::string_view text, const std::string& file, const Job& job) {
    checkLineCount(text, file);
    const std::string_view body = bodyOfRunImpl(text);
    if (body.empty()) {
        throw InputError(file, 0, "there is no whole run_impl() in it; the file may be cut off");
    }
    const std::string_view opening = text.substr(0, body.data() - text.data());
    WrapperSource source{kernelsIn(text, file, job)};
    source.functions["get_args"] = constantsIn(opening);
    source.functions["call"] =
        restateRunImpl(body.substr(1), static_cast<int>(std::ranges::count(opening, '\n')) + 1);
    return source;
}

} // namespace fusebench

#include "core/formats/inductor/wrapper_source.h"

#include "core/formats/files/limits.h"
#include "core/formats/inductor/aot_wrapper.h"
#include "core/support/hash.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

constexpr auto npos = std::string_view::npos;

/// Newer wrappers begin with a docstring that holds a whole second program, for compile-time tuning.
size_t startOfCode(std::string_view text) {
    const size_t first = text.find("\"\"\"");
    if (first == npos || first > text.find("import ")) {
        return 0;
    }
    const size_t end = text.find('\n', text.find("\n\"\"\"", first + 3) + 1);
    return end == npos ? 0 : end + 1;
}

void readComment(std::string_view comment, WrapperKernel& next) {
    constexpr std::string_view opsMark = "Original ATen: ";
    constexpr std::string_view targetMark = "call_function[target=";
    if (comment.starts_with("kernel path: ")) {
        next = {.path = std::string(comment.substr(13))};
    } else if (const size_t ops = comment.find(opsMark); ops != npos) {
        next.originalOps = bracketed(comment, ops + opsMark.size());
    } else if (const size_t arrow = comment.find(" => "); arrow != npos) {
        // Versions without a graph fragment have only this list of what each source node became.
        for (const std::string_view name : namesIn(comment.substr(arrow))) {
            next.fragment.emplace_back(name, "");
        }
    } else if (comment == "Graph fragment:") {
        next.fragment.clear();
    } else if (const size_t target = comment.find(targetMark); comment.starts_with('%') && target != npos) {
        const std::string op(split(comment.substr(target + targetMark.size()), ']')[0]);
        next.fragment.emplace_back(comment.substr(1, comment.find(' ') - 1),
                                   replaceAll(op, "torch.ops.", ""));
    }
}

/// Inductor escapes the backslashes and quotes of a user's kernel, to put it in a string.
std::string unescaped(std::string_view text) {
    std::string plain;
    for (size_t at = 0; at < text.size(); ++at) {
        const bool escapes =
            text[at] == '\\' && at + 1 < text.size() && std::string_view("\\'\"").find(text[at + 1]) != npos;
        plain += text[at += escapes ? 1 : 0];
    }
    return plain;
}

/// name = async_compile.triton('name', '''source''', ...)
KernelModule readDefinition(std::string_view statement) {
    const std::string_view target = trim(statement.substr(0, statement.find('=')));
    const size_t open = statement.find("'''");
    const std::string_view source =
        open == npos ? statement : statement.substr(open + 3, statement.rfind("'''") - open - 3);
    const std::string_view callee = split(statement.substr(statement.find("async_compile.") + 14), '(')[0];
    KernelModule kernel;
    if (callee == "triton") {
        kernel = readTritonModule(unescaped(source));
    } else if (callee.starts_with("cpp")) {
        kernel = readCppKernel(source);
    } else {
        kernel = {.kind = std::string(callee), .source = std::string(source), .identity = sha256(source)};
    }
    kernel.name = target;
    return kernel;
}

/// After PyTorch 2.14 a kernel's module is part of the wrapper's own code, with its helpers renamed and its
/// file spelled out. This gives it back as it is compiled and cached.
KernelModule readInlineDefinition(std::string_view code) {
    const std::string name = readTritonModule(code).name;
    std::string source = replaceAll(
        std::string(code), "import os\nfrom torch._inductor.runtime.runtime_utils import cache_dir\n", "");
    source = name.empty() ? source : replaceAll(source, "_" + name, "");
    constexpr std::string_view keyword = "filename=", join = "os.path.join";
    if (const size_t at = source.find(fmt::format("{}{}(cache_dir()", keyword, join)); at != npos) {
        const size_t value = at + keyword.size();
        source.replace(value, join.size() + bracketed(source, value + join.size()).size() + 2, "__file__");
    }
    return readTritonModule(source);
}

/// Follows the wrapper's top-level lines, to find where such a module begins and ends.
class InlineKernels {
public:
    explicit InlineKernels(std::string_view text) : text_(text) {}

    /// Gives the module's text if the line is the first after it.
    std::optional<std::string_view> endedBy(const LogicalLine& line) {
        if (!hasFunction_) {
            return std::nullopt;
        }
        const std::string_view code = text_.substr(start_, line.offset - start_);
        *this = InlineKernels(text_);
        return code;
    }

    /// Whether the statement is the kernel's own function.
    bool take(const LogicalLine& line) {
        const std::string& statement = line.statements[0];
        const bool isOthers = statement.find("async_compile") != npos;
        start_ = isOthers ? npos : std::min(start_, line.offset);
        hasDecorator_ = !isOthers && (hasDecorator_ || statement.starts_with("@triton_heuristics."));
        return hasFunction_ = hasDecorator_ && statement.starts_with("def ");
    }

    void restart() { start_ = npos; }

private:
    std::string_view text_;
    size_t start_ = npos;
    bool hasDecorator_ = false;
    bool hasFunction_ = false;
};

} // namespace

bool isWrapper(std::string_view text) {
    return text.find("AsyncCompile()") != npos && text.find("\nfrom torch._inductor") != npos;
}

std::string wrapperAotId(std::string_view text) {
    const size_t at = text.find("# AOT ID: ['");
    return at == npos ? "" : std::string(text.substr(at + 12, text.find('\'', at + 12) - at - 12));
}

std::string wrapperFingerprint(std::string_view text) {
    if (isAotWrapper(text)) {
        return sha256(bodyOfRunImpl(text));
    }
    std::string code = wrapperAotId(text);
    for (const std::string_view line :
         split(text.substr(std::min(text.find("AsyncCompile()", startOfCode(text)), text.size())), '\n')) {
        if (line.starts_with("def get_args(") || line.starts_with("def benchmark_compiled_module(")) {
            break;
        }
        code += trim(line).starts_with('#') ? "" : trim(line);
    }
    return sha256(code);
}

WrapperSource splitWrapper(std::string_view text, const std::string& file, const Job& job) {
    checkLineCount(text, file);
    WrapperSource source;
    WrapperKernel next;
    std::vector<std::pair<int, std::vector<LogicalLine>*>> open; // The functions that we are in.
    PythonLines lines(text, startOfCode(text), file);
    InlineKernels inlineKernels(text);
    const auto define = [&](KernelModule (*read)(std::string_view), std::string_view code, int line) {
        try {
            next.module = read(code);
            source.kernels.push_back(std::move(next));
        } catch (const InputError& error) {
            job.warn(fmt::format("{}:{}: a kernel is left out: {}", file, line, error.what()));
        }
        next = {};
    };
    while (auto line = lines.next()) {
        const std::string_view statement =
            line->statements.empty() ? std::string_view() : line->statements[0];
        if (const auto code = line->indent == 0 ? inlineKernels.endedBy(*line) : std::nullopt) {
            define(readInlineDefinition, *code, line->number);
        }
        if (line->comment.starts_with("kernel path: ")) {
            inlineKernels.restart();
        }
        if (line->indent == 0 && !statement.empty() && inlineKernels.take(*line)) {
            open.clear();
            continue;
        }
        while (!statement.empty() && !open.empty() && line->indent <= open.back().first) {
            open.pop_back();
        }
        if (const bool isMain = statement.starts_with("if __name__");
            isMain || statement.starts_with("def ")) {
            auto& body = source.functions[isMain ? "__main__"
                                                 : std::string(statement.substr(4, statement.find('(') - 4))];
            body.clear();
            open.emplace_back(line->indent, &body);
        } else if (statement.substr(0, statement.find('(')).find("= async_compile.") != npos) {
            define(readDefinition, statement, line->number);
        } else if (line->indent == 0 && statement.empty()) {
            readComment(line->comment, next);
        } else if (!open.empty()) {
            open.back().second->push_back(std::move(*line));
        }
    }
    return source;
}

} // namespace fusebench

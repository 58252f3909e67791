#include "core/formats/trace/secrets.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <array>
#include <cctype>

namespace fusebench {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view masked = "...";

// By name and not by prefix, since TORCHINDUCTOR_REDIS_URL can hold a password.
constexpr std::array knownSettings{"INDUCTOR_PROVENANCE",
                                   "PYTORCH_ALLOC_CONF",
                                   "PYTORCH_CUDA_ALLOC_CONF",
                                   "PYTORCH_NO_CUDA_MEMORY_CACHING",
                                   "PYTORCH_NVML_BASED_CUDA_CHECK",
                                   "PYTORCH_VERSION",
                                   "TORCHDYNAMO_CAPTURE_DYNAMIC_OUTPUT_SHAPE_OPS",
                                   "TORCHDYNAMO_CAPTURE_SCALAR_OUTPUTS",
                                   "TORCHDYNAMO_DISABLE",
                                   "TORCHDYNAMO_SUPPRESS_ERRORS",
                                   "TORCHDYNAMO_VERBOSE",
                                   "TORCHINDUCTOR_AUTOGRAD_CACHE",
                                   "TORCHINDUCTOR_BENCHMARK_EPILOGUE_FUSION",
                                   "TORCHINDUCTOR_BENCHMARK_FUSION",
                                   "TORCHINDUCTOR_BENCHMARK_KERNEL",
                                   "TORCHINDUCTOR_CACHE_DIR",
                                   "TORCHINDUCTOR_COMPILE_THREADS",
                                   "TORCHINDUCTOR_COMPREHENSIVE_PADDING",
                                   "TORCHINDUCTOR_COOPERATIVE_REDUCTIONS",
                                   "TORCHINDUCTOR_COORDINATE_DESCENT_CHECK_ALL_DIRECTIONS",
                                   "TORCHINDUCTOR_COORDINATE_DESCENT_RADIUS",
                                   "TORCHINDUCTOR_COORDINATE_DESCENT_TUNING",
                                   "TORCHINDUCTOR_CPP_WRAPPER",
                                   "TORCHINDUCTOR_CUDAGRAPHS",
                                   "TORCHINDUCTOR_DETERMINISTIC",
                                   "TORCHINDUCTOR_DYNAMIC_SCALE_RBLOCK",
                                   "TORCHINDUCTOR_EMULATE_PRECISION_CASTS",
                                   "TORCHINDUCTOR_ENABLED_METRIC_TABLES",
                                   "TORCHINDUCTOR_FORCE_DISABLE_CACHES",
                                   "TORCHINDUCTOR_FORCE_LAYOUT_OPT",
                                   "TORCHINDUCTOR_FREEZING",
                                   "TORCHINDUCTOR_FX_GRAPH_CACHE",
                                   "TORCHINDUCTOR_GRAPH_PARTITION",
                                   "TORCHINDUCTOR_LAYOUT_OPTIMIZATION",
                                   "TORCHINDUCTOR_LOOP_ORDERING_AFTER_FUSION",
                                   "TORCHINDUCTOR_MAX_AUTOTUNE",
                                   "TORCHINDUCTOR_MAX_AUTOTUNE_CONV_BACKENDS",
                                   "TORCHINDUCTOR_MAX_AUTOTUNE_GEMM",
                                   "TORCHINDUCTOR_MAX_AUTOTUNE_GEMM_BACKENDS",
                                   "TORCHINDUCTOR_MAX_AUTOTUNE_GEMM_SEARCH_SPACE",
                                   "TORCHINDUCTOR_MAX_AUTOTUNE_POINTWISE",
                                   "TORCHINDUCTOR_MEMORY_PLANNING",
                                   "TORCHINDUCTOR_MIX_ORDER_REDUCTION",
                                   "TORCHINDUCTOR_MULTI_KERNEL",
                                   "TORCHINDUCTOR_PERSISTENT_REDUCTIONS",
                                   "TORCHINDUCTOR_SHAPE_PADDING",
                                   "TORCHINDUCTOR_SPLIT_REDUCTIONS",
                                   "TORCHINDUCTOR_UNIQUE_KERNEL_NAMES",
                                   "TORCHINDUCTOR_USE_EXPERIMENTAL_BENCHMARKER",
                                   "TORCHINDUCTOR_USE_FAST_MATH",
                                   "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER",
                                   "TORCHINDUCTOR_WORKER_START",
                                   "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
                                   "TORCH_BLAS_PREFER_CUBLASLT",
                                   "TORCH_COMPILE_DEBUG",
                                   "TORCH_COMPILE_DEBUG_DIR",
                                   "TORCH_COMPILE_DISABLE",
                                   "TORCH_CUDA_ARCH_LIST",
                                   "TORCH_CUDNN_SDPA_ENABLED",
                                   "TORCH_CUDNN_V8_API_DISABLED",
                                   "TORCH_LOGS",
                                   "TORCH_LOGS_OUT",
                                   "TORCH_NCCL_ASYNC_ERROR_HANDLING",
                                   "TORCH_NCCL_AVOID_RECORD_STREAMS",
                                   "TORCH_TRACE",
                                   "TRITON_ALWAYS_COMPILE",
                                   "TRITON_CACHE_DIR",
                                   "TRITON_DEBUG",
                                   "TRITON_DEFAULT_FP_FUSION",
                                   "TRITON_DISABLE_LINE_INFO",
                                   "TRITON_F32_DEFAULT",
                                   "TRITON_INTERPRET",
                                   "TRITON_PRINT_AUTOTUNING"};

/// The position of the quote that closes the string which opens at `start`, or else the line's end.
size_t closingQuote(std::string_view line, size_t start) {
    size_t at = start + 1;
    while (at < line.size() && line[at] != line[start]) {
        at += line[at] == '\\' ? 2 : 1;
    }
    return std::min(at, line.size());
}

bool isNamePart(char character) {
    return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' || character == '.';
}

/// A key, as in L['x'] or _modules['0'], and not an item of a list.
bool isKey(std::string_view before, std::string_view content, std::string_view after) {
    if (before.size() < 2 || !before.ends_with('[') || !after.starts_with(']')) {
        return false;
    }
    const char owner = before[before.size() - 2];
    return (isNamePart(owner) || owner == ']' || owner == ')') && std::ranges::all_of(content, isNamePart);
}

std::string maskStrings(std::string_view line) {
    std::string result;
    // Early versions put a name with quotes of its own into quotes: tensor 'L['x']' size mismatch.
    if (const size_t tensor = line.find("tensor '"); tensor != npos && tensor < line.find_first_of("'\"")) {
        const size_t close = std::min(line.rfind("]' "), line.size());
        const size_t end =
            std::min(line.find("' ", close < line.size() ? close : tensor + 8), line.size() - 1) + 1;
        result = maskKeys(line.substr(0, end));
        line.remove_prefix(end);
    }
    for (size_t open = line.find_first_of("'\""); open != npos; open = line.find_first_of("'\"")) {
        const size_t close = closingQuote(line, open);
        const std::string_view content = line.substr(open + 1, close - open - 1);
        const std::string_view after = line.substr(std::min(close + 1, line.size()));
        result += line.substr(0, open);
        const bool stays = result.ends_with("  File ") || isKey(result, content, after);
        result += line[open];
        result += stays ? content : masked;
        result += line[open];
        line = after;
    }
    return result.append(line);
}

std::string maskLines(std::string_view text, bool (*isSuspect)(std::string_view line)) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) {
        lines.push_back(isSuspect(line) ? maskStrings(line) : std::string(line));
    }
    return join(lines, "\n");
}

} // namespace

std::string maskEnvironment(std::string_view runnable) {
    constexpr std::string_view opening = "os.environ['", assignment = "'] = '";
    std::string result;
    for (size_t at = runnable.find(opening); at != npos; at = runnable.find(opening)) {
        const size_t name = at + opening.size();
        const size_t nameEnd = runnable.find(assignment, name);
        if (nameEnd == npos) {
            break;
        }
        // PyTorch turns a value's own single quotes into double ones, and leaves its line ends.
        const size_t value = nameEnd + assignment.size();
        const size_t valueEnd = std::min(runnable.find('\'', value), runnable.size());
        result += runnable.substr(0, value);
        result += contains(knownSettings, runnable.substr(name, nameEnd - name))
                      ? runnable.substr(value, valueEnd - value)
                      : masked;
        runnable.remove_prefix(valueEnd);
    }
    return result.append(runnable);
}

std::string maskKeys(std::string_view name) {
    std::string result;
    for (size_t open = name.find('['); open != npos; open = name.find('[')) {
        result += name.substr(0, open + 1);
        name.remove_prefix(open + 1);
        if (name.starts_with('\'') || name.starts_with('"')) {
            const size_t close = closingQuote(name, 0);
            const std::string_view key = name.substr(1, close - 1);
            result += name[0];
            result += std::ranges::all_of(key, isNamePart) ? key : masked;
            name.remove_prefix(close);
        }
    }
    return result.append(name);
}

std::string maskGuards(std::string_view text) {
    return maskLines(text, [](std::string_view) { return true; });
}

std::string maskVariables(std::string_view text) {
    return maskLines(text, [](std::string_view line) {
        return std::ranges::any_of(std::array{"Variable", "debug context", "Error", "xception"},
                                   [&](const char* sign) { return line.find(sign) != npos; });
    });
}

} // namespace fusebench

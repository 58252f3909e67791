#include "core/import/model_folders.h"

#include "core/inductor/dump.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <regex>

namespace fusebench {
namespace {

bool isDebugFolder(const std::string& name) {
    return name == "torch_compile_debug" || name == "torchinductor" || name == "aot_torchinductor" ||
           isGraphFolderName(name) || (name.starts_with("run_") && name.find("-pid_") != std::string::npos);
}

bool isCacheFolder(const std::string& name) {
    return name.starts_with("torchinductor_") || name.find("inductor_cache") != std::string::npos ||
           name == "cache" || name == ".cache";
}

/// "rank3", "rank-3", vLLM's "rank_3_0" or "node0_rank3". But "lora_rank8" is a model.
std::optional<int> rankNamed(const std::string& folder) {
    static const std::regex name(
        R"((?:(?:node|host|worker|global|local|tp|dp)[_-]?\d{0,6}[_-])?rank[_-]?(\d{1,6})(?:_\d{1,6})?)");
    std::smatch match;
    const bool isRank = folder.size() < 64 && std::regex_match(folder, match, name);
    return isRank ? std::optional(std::stoi(match[1])) : std::nullopt;
}

/// Where people point TORCH_TRACE, their logs and the profiler.
bool isSideFolder(const std::string& name) {
    return isCacheFolder(name) || rankNamed(name) || name.starts_with("metrics-") ||
           contains(std::array{"trace", "traces", "torch_trace", "tracedir", "log", "logs", "profile",
                               "profiles", "metrics"},
                    name);
}

/// The cache keeps a file whose name begins with a hash "cXY..." in the folder "XY".
std::optional<Path> cacheRootOf(const Path& file) {
    const Path entry = file.parent_path().extension() == ".debug" ? file.parent_path() : file;
    const std::string folder = entry.parent_path().filename().string();
    const std::string name = entry.filename().string();
    const bool isHashed = folder.size() == 2 && name.size() > 50 &&
                          (name.substr(1, 2) == folder || entry.extension() == ".best_config");
    return isHashed ? std::optional(entry.parent_path().parent_path()) : std::nullopt;
}

} // namespace

std::optional<Path> debugRootOf(const Path& file) {
    Path folder = file.parent_path();
    while (isDebugFolder(folder.filename().string())) {
        folder = folder.parent_path();
    }
    if (folder == file.parent_path()) {
        return std::nullopt;
    }
    return rankNamed(folder.filename().string()) ? folder.parent_path() : folder;
}

std::optional<int> rankOf(const Path& file, const Path& modelFolder) {
    for (const Path& part : file.parent_path().lexically_relative(modelFolder)) {
        if (const auto rank = rankNamed(part.string())) {
            return rank;
        }
    }
    return std::nullopt;
}

bool isInCache(const Path& file) {
    return cacheRootOf(file) || std::any_of(file.begin(), file.end(), [](const Path& part) {
               return part.string().find("inductor_") != std::string::npos && isCacheFolder(part.string());
           });
}

Path modelFolderOf(const Path& file, const std::set<Path>& roots) {
    if (const auto root = debugRootOf(file)) {
        return *root;
    }
    Path own = cacheRootOf(file).value_or(file.parent_path());
    while (isSideFolder(own.filename().string())) {
        own = own.parent_path();
    }
    for (Path folder = own; folder.has_relative_path(); folder = folder.parent_path()) {
        if (roots.contains(folder)) {
            return folder;
        }
    }
    return own;
}

std::string modelNameOf(const Path& folder) {
    Path name = folder.filename();
    while (contains(std::array{".zip", ".tar", ".gz", ".tgz", ".xz", ".txz", ".bz2", ".zst"},
                    name.extension().string())) {
        name = name.stem();
    }
    return name.empty() ? "model" : toValidUtf8(name.string());
}

} // namespace fusebench

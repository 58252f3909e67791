#include "core/workbench/sources.h"

#include "core/formats/fx_readable.h"
#include "core/formats/fx_runnable.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

namespace fs = std::filesystem;

constexpr const char* readableName = "fx_graph_readable";
constexpr const char* runnableName = "fx_graph_runnable";

std::string lastName(const Path& path) {
    return toValidUtf8(path.filename().string());
}

/// The copy that Inductor keeps in its cache, under a hash.
bool isCacheCopy(const Path& file) {
    return file.parent_path().extension() == ".debug";
}

/// Inductor's own name for a graph, such as model__0_forward_1.0.
bool isGraphFolder(const Path& folder) {
    return lastName(folder).starts_with("model__") || folder.extension() == ".debug";
}

std::string graphName(const Path& file) {
    const bool isDump = lastName(file).starts_with("fx_graph_") && !lastName(file.parent_path()).empty();
    return isDump ? lastName(file.parent_path()) : lastName(file.stem());
}

/// The nearest folder that the user named, and not PyTorch.
std::string modelNameOf(const Path& file) {
    Path folder = file.parent_path();
    if (!isGraphFolder(folder)) {
        return graphName(file);
    }
    folder = isCacheCopy(file) && lastName(folder.parent_path()).size() == 2
                 ? folder.parent_path().parent_path()
                 : folder.parent_path();
    const auto isPyTorchs = [](const std::string& name) {
        return name.starts_with("torchinductor") || name == "torch_compile_debug" ||
               name == "inductor_cache" ||
               (name.starts_with("run_") && name.find("-pid_") != std::string::npos);
    };
    while (isPyTorchs(lastName(folder))) {
        folder = folder.parent_path();
    }
    return lastName(folder).empty() ? "model" : lastName(folder);
}

/// The folder's name says it, and so do the names that AOTAutograd gives to inputs.
Phase phaseOf(const std::string& name, const Graph& graph) {
    for (const Phase phase : {Phase::Inference, Phase::Forward, Phase::Backward}) {
        if (name.starts_with("model__") && name.find("_" + nameOf(phase) + "_") != std::string::npos) {
            return phase;
        }
    }
    const auto hasInput = [&](std::string_view prefix) {
        return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
            return node.kind == NodeKind::Placeholder && node.name.starts_with(prefix);
        });
    };
    if (hasInput("tangents_")) {
        return Phase::Backward;
    }
    return hasInput("primals_") ? Phase::Forward : (hasInput("arg0_1") ? Phase::Inference : Phase::Unknown);
}

void addLayouts(Source& source, const std::string& text, const Path& file) {
    const RunnableInfo info = readRunnable(text, file.string());
    applyRunnable(info, source.graph);
    source.record.torchVersion = info.torchVersion.empty() ? std::nullopt : std::optional(info.torchVersion);
    source.record.captureGpu = info.gpu.empty() ? std::nullopt : std::optional(info.gpu);
}

class Reader {
public:
    Reader(const std::optional<std::string>& modelName, const Job& job) : modelName_(modelName), job_(job) {}

    void readPath(const Path& path) {
        std::error_code ignored;
        fs::is_directory(path, ignored) ? readFolder(path) : readGraph(path);
    }

    std::vector<Source> take() { return std::move(sources_); }

private:
    void readFolder(const Path& folder) {
        std::vector<Path> files;
        std::error_code error;
        for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                                    error);
             !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
            if (std::error_code ignored; lastName(*entry).starts_with(readableName) &&
                                         entry->path().extension() == ".py" &&
                                         !entry->is_directory(ignored)) {
                files.push_back(*entry);
            }
        }
        if (error || files.empty()) {
            throw InputError(folder.string(), 0,
                             error ? error.message()
                                   : "there is no fx_graph_readable.py in this folder; TORCH_COMPILE_DEBUG=1 "
                                     "makes PyTorch write one");
        }
        const auto order = [](const Path& file) {
            return std::tuple(isCacheCopy(file), file.parent_path().parent_path(), graphNumber(file), file);
        };
        std::sort(files.begin(), files.end(),
                  [&](const Path& a, const Path& b) { return order(a) < order(b); });
        std::vector<std::string> failures;
        for (const Path& file : files) {
            try {
                readGraph(file);
            } catch (const InputError& failure) {
                failures.emplace_back(failure.what());
                job_.warn(failures.back() + "; this graph is skipped");
            }
        }
        if (failures.size() == files.size()) {
            throw InputError(failures.front());
        }
    }

    /// The number after the dot counts compilations, so a forward graph comes before its backward.
    static int64_t graphNumber(const Path& file) {
        return parseInteger(split(lastName(file.parent_path()), '.').back()).value_or(0);
    }

    void readGraph(const Path& file) {
        if (job_.stopped()) {
            throw Stopped();
        }
        job_.progress("Reading " + file.string());
        const std::string text = readTextFile(file);
        const Path whole = fs::absolute(file).lexically_normal();
        const Path readable = file.parent_path() / (std::string(readableName) + ".py");
        if (std::error_code ignored; isRunnable(text) && file != readable && fs::exists(readable, ignored)) {
            readGraph(readable);
            return;
        }
        Source source{{.model = modelName_.value_or(modelNameOf(whole)), .name = graphName(whole)},
                      readFxGraph(text, file.string())};
        source.record.phase = source.graph.phase = phaseOf(source.record.name, source.graph);
        std::optional<std::string> warning;
        if (isRunnable(text)) {
            addLayouts(source, text, file);
        } else {
            warning = addNeighboursLayouts(source, file);
        }
        const auto isSame = [&](const Source& other) {
            return (isCacheCopy(whole) ||
                    (other.record.model == source.record.model && other.record.name == source.record.name)) &&
                   isSameGraph(other.graph, source.graph);
        };
        if (std::none_of(sources_.begin(), sources_.end(), isSame)) {
            sources_.push_back(std::move(source));
            if (warning) {
                job_.warn(*warning + ", so its inputs are assumed to be contiguous");
            }
        }
    }

    /// Returns why the layouts are unknown, if they are.
    static std::optional<std::string> addNeighboursLayouts(Source& source, const Path& file) {
        // fx_graph_readable_3.py goes with fx_graph_runnable_3.py.
        const std::string name = file.filename().string();
        const Path runnable = file.parent_path() / (name.starts_with(readableName)
                                                        ? replaceAll(name, readableName, runnableName)
                                                        : std::string(runnableName) + ".py");
        std::string cause = "there is no fx_graph_runnable.py beside it";
        if (std::error_code ignored; fs::exists(runnable, ignored)) {
            try {
                addLayouts(source, readTextFile(runnable), runnable);
            } catch (const InputError& error) {
                cause = fmt::format("the file beside it is of no use ({})", error.what());
            }
        }
        return source.graph.knowsLayouts() ? std::nullopt : std::optional(file.string() + ": " + cause);
    }

    const std::optional<std::string>& modelName_;
    const Job& job_;
    std::vector<Source> sources_;
};

} // namespace

std::vector<Source> readSources(const std::vector<Path>& paths, const std::optional<std::string>& modelName,
                                const Job& job) {
    Reader reader(modelName, job);
    for (const Path& path : paths) {
        reader.readPath(path);
    }
    return reader.take();
}

} // namespace fusebench

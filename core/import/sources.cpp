#include "core/import/sources.h"

#include "core/formats/files/file_tree.h"
#include "core/formats/files/line_reader.h"
#include "core/import/file_reader.h"
#include "core/import/folder_sets.h"
#include "core/import/model_folders.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

namespace fs = std::filesystem;

struct Found {
    Path file; ///< Absolute.
    FileContents contents;
};

/// Debug folders first, in the order of compilation; then other graphs; logs last.
auto precedence(const Dump& dump) {
    const bool isFolder = isGraphFolderName(dump.name) && !dump.has(Part::FusionLog);
    int tier = dump.has(Part::FusionLog) ? 5 : 4;
    tier = dump.has(Part::Wrapper) ? 3 : tier;
    tier = dump.has(Part::Readable) ? 2 : tier;
    tier = dump.has(Part::TraceFacts) ? 1 : tier;
    tier = isFolder ? 0 : tier;
    return std::tuple(tier,
                      isFolder ? Path(dump.parts.begin()->second.file).parent_path().parent_path() : Path(),
                      isFolder ? parseInteger(split(dump.name, '.').back()) : std::nullopt,
                      tier == 3 ? dump.phase : Phase::Unknown);
}

const char* whyUnknown(InputFile& file) {
    const auto text = decodeText(file.head());
    if (!text) {
        return "the file is binary, and no archive or memory snapshot";
    }
    return trim(*text).empty() ? "the file is empty"
                               : "not an FX graph, nor any other file of PyTorch's that Fusebench reads";
}

class Collector {
public:
    explicit Collector(const Job& job) : job_(job) {
        quiet_.warn = [this](const std::string& text) { warnings_.push_back(text); };
    }

    void readPath(const Path& path) {
        const size_t before = found_.size();
        const size_t warned = warnings_.size();
        forEachFile(path, [&](InputFile& file) { visit(file, file.path() == path.string()); }, quiet_);
        std::error_code ignored;
        if (found_.size() == before) {
            throw warnings_.size() > warned
                ? InputError(replaceAll(warnings_[warned], skippedMark, ""))
                : InputError(path.string(), 0,
                             "there is nothing of PyTorch's in it; TORCH_COMPILE_DEBUG=1 or `fusebench "
                             "capture` gives such files");
        }
        // A graph that is named by itself still gets its inputs' layouts.
        const auto& dumps = found_.back().contents.dumps;
        const Path runnable = path.parent_path() / ("fx_graph_runnable" + setOf(path).value_or("") + ".py");
        if (!fs::is_directory(path, ignored) && dumps.size() == 1 && dumps[0].has(Part::Readable) &&
            !dumps[0].has(Part::Runnable) && fs::is_regular_file(runnable, ignored)) {
            try {
                InputFile file(runnable.string(), readFile(runnable));
                if (const auto contents = reader_.read(file, false);
                    contents && contents->dumps.size() == 1 && contents->dumps[0].has(Part::Runnable)) {
                    found_.back().contents.dumps[0].parts[Part::Runnable] =
                        contents->dumps[0].parts.at(Part::Runnable);
                }
            } catch (const InputError& error) {
                warnings_.emplace_back(error.what());
            }
        }
    }

    std::vector<SourceModel> finish(const std::optional<std::string>& modelName) {
        std::set<Path> roots;
        for (const Found& found : found_) {
            if (const auto root = debugRootOf(found.file)) {
                roots.insert(*root);
            }
        }
        std::vector<SourceModel> models;
        std::map<std::string, FolderSets> sets; // By model.
        for (Found& found : found_) {
            const Path folder = modelFolderOf(found.file, roots);
            const std::string name = modelName.value_or(modelNameOf(folder));
            auto known = std::find_if(models.begin(), models.end(),
                                      [&](const SourceModel& each) { return each.name == name; });
            SourceModel& model = known != models.end() ? *known : models.emplace_back(SourceModel{name});
            model.isCertain = model.isCertain || modelName || roots.contains(folder) ||
                              (setOf(found.file) && !isInCache(found.file));
            append(model.attachments, found.contents.attachments);
            for (Dump& dump : found.contents.dumps) {
                dump.rank = dump.rank ? dump.rank : rankOf(found.file, folder);
                nameAfterFile(dump, found.file);
                sets[name].add(std::move(dump), found.file);
            }
        }
        for (SourceModel& model : models) {
            model.dumps = sets[model.name].take();
            std::stable_sort(model.dumps.begin(), model.dumps.end(),
                             [](const Dump& a, const Dump& b) { return precedence(a) < precedence(b); });
        }
        std::for_each(warnings_.begin(), warnings_.end(), job_.warn);
        if (!unknown_.empty()) {
            job_.warn(
                fmt::format("{} skipped, since nothing in them is known to be PyTorch's; the first is {}",
                            counted(count(unknown_), "file"), unknown_[0]));
        }
        return models;
    }

private:
    static void nameAfterFile(Dump& dump, const Path& file) {
        if (const std::string folder = toValidUtf8(file.parent_path().filename().string());
            isGraphFolderName(folder) && !dump.has(Part::FusionLog)) {
            dump.name = folder;
            dump.phase = dump.phase == Phase::Unknown ? phaseInName(folder) : dump.phase;
        }
    }

    void visit(InputFile& file, bool wasNamed) {
        job_.progress("Reading " + file.path());
        const Path whole = fs::absolute(file.path()).lexically_normal();
        if (auto contents = reader_.read(file, wasNamed)) {
            found_.push_back({whole, std::move(*contents)});
        } else if (whole.filename().string().starts_with("ir_p") &&
                   file.head().substr(0, 200).find("_graph_") != std::string::npos && !wasNamed) {
            warnings_.push_back(file.path() +
                                ": this is the IR of a branch or loop, so the graph's own is missing");
        } else if (wasNamed || setOf(whole)) {
            throw InputError(file.path(), 0, whyUnknown(file));
        } else if (!isInCache(whole) && !file.head().empty() &&
                   !whole.filename().string().starts_with("aot_") && whole.filename() != "debug.log" &&
                   contains(std::array{".log", ".json", ".csv", ".pickle"}, whole.extension().string())) {
            unknown_.push_back(file.path());
        }
    }

    const Job& job_;
    Job quiet_ = job_; ///< Its warnings wait, so that bad input gets one line and no more.
    FileReader reader_{quiet_};
    std::vector<Found> found_;
    std::vector<std::string> warnings_;
    std::vector<std::string> unknown_;
};

} // namespace

std::vector<SourceModel> readSources(const std::vector<Path>& paths,
                                     const std::optional<std::string>& modelName, const Job& job) {
    Collector collector(job);
    for (const Path& path : paths) {
        collector.readPath(path);
    }
    return collector.finish(modelName);
}

} // namespace fusebench

#include "core/import/merging.h"

#include "core/formats/inductor/best_config.h"
#include "core/inductor/imported_plan.h"
#include "core/store/plans.h"
#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <utility>

namespace fusebench {
namespace {

/// The graph that holds a cache's kernels as long as no wrapper is known to launch them.
constexpr const char* loneKernelsName = "kernel_modules";

std::vector<GraphRecord> graphsOf(const Database& database, const std::optional<RunRecord>& run,
                                  const std::string& model) {
    auto graphs = run ? listGraphs(database, *run) : std::vector<GraphRecord>();
    std::erase_if(graphs, [&](const GraphRecord& graph) { return graph.model != model || graph.id == 0; });
    return graphs;
}

std::string nameFor(const Dump& dump, const Evidence& evidence) {
    std::string name = dump.name;
    if (name.empty() && evidence.wrapper && !evidence.wrapper->aotId.empty()) {
        name = "model__" + evidence.wrapper->aotId;
    } else if (name.empty() && (dump.compileId || dump.has(Part::TraceFacts))) {
        name = "frame_" + replaceAll(dump.compileId.value_or("none"), "/", "_") +
               (evidence.phase == Phase::Unknown ? "" : "_" + nameOf(evidence.phase));
    } else if (name.empty()) {
        const Path file = std::filesystem::absolute(dump.parts.begin()->second.file).lexically_normal();
        const std::string stem = file.stem().string();
        const bool isStandard =
            stem.starts_with("fx_graph_") || stem == "output_code" || stem.starts_with("ir_p");
        name = toValidUtf8(isStandard && !file.parent_path().filename().empty()
                               ? file.parent_path().filename().string()
                               : stem);
    }
    return dump.rank.value_or(0) == 0 ? name : fmt::format("rank{}_{}", *dump.rank, name);
}

/// An older best config has its kernel's name. A newer one has only its folder, which several kernels may
/// share.
void applyBestConfigs(const std::vector<Attachment>& files, Plan& plan) {
    const auto folderOf = [](const std::string& path) { return Path(path).parent_path().filename(); };
    std::vector<std::pair<Kernel*, std::vector<Config>>> matches;
    for (Kernel& kernel : plan.kernels) {
        auto& configs = matches.emplace_back(&kernel, std::vector<Config>()).second;
        for (const Attachment& file :
             kernel.path.empty() || kernel.chosenConfig || kernel.kind.starts_with("cpp")
                 ? std::vector<Attachment>()
                 : files) {
            const bool hasItsName = Path(file.file).stem() == Path(kernel.path).stem();
            if (!hasItsName && folderOf(file.file) != folderOf(kernel.path)) {
                continue;
            }
            const Config config = readBestConfig(file.body, file.file).config;
            auto fields = readTritonModule(kernel.source).blockFields;
            const bool fits =
                std::all_of(fields.begin(), fields.end(),
                            [&](const std::string& field) { return config.find(field); }) &&
                std::all_of(config.entries().begin(), config.entries().end(), [&](const auto& entry) {
                    return entry.first.starts_with("num_") || contains(fields, entry.first);
                });
            if (hasItsName || (fits && Path(file.file).stem().string().size() == 64)) {
                configs.push_back(config);
            }
        }
    }
    for (const auto& [kernel, configs] : matches) {
        const auto rivals = std::count_if(
            matches.begin(), matches.end(), [&, &own = configs, mine = kernel](const auto& other) {
                return other.second == own && folderOf(other.first->path) == folderOf(mine->path);
            });
        // Equal configs are right for each of their kernels only if there is one for each.
        if (!configs.empty() && std::count(configs.begin(), configs.end(), configs[0]) == count(configs) &&
            (rivals <= count(configs) || folderOf(kernel->path).string().size() != 2)) {
            kernel->chosenConfig = configs[0];
        }
    }
}

std::set<std::string> fingerprintsOf(const std::vector<Dump>& dumps, bool foldersOnly) {
    std::set<std::string> fingerprints;
    for (const Dump& dump : dumps) {
        if (dump.has(Part::Wrapper) && (!foldersOnly || isGraphFolderName(dump.name))) {
            fingerprints.insert(wrapperFingerprint(dump.text(Part::Wrapper)));
        }
    }
    return fingerprints;
}

} // namespace

void adoptStrays(std::vector<SourceModel>& models, const Database& database,
                 const std::optional<RunRecord>& run) {
    std::map<std::string, std::vector<Dump>> homes;
    for (const GraphRecord& graph : run ? listGraphs(database, *run) : std::vector<GraphRecord>()) {
        append(homes[graph.model], isGraphFolderName(graph.dumpName) ? std::vector{loadDump(database, graph)}
                                                                     : std::vector<Dump>());
    }
    for (const SourceModel& model : models) {
        if (model.isCertain) {
            append(homes[model.name], model.dumps);
        }
    }
    std::map<std::string, std::set<std::string>> known;
    for (SourceModel& model : models) {
        const auto own = model.isCertain || homes.empty() || homes.contains(model.name)
                             ? std::set<std::string>()
                             : fingerprintsOf(model.dumps, false);
        std::vector<std::string> names;
        for (auto home = homes.begin(); !own.empty() && home != homes.end(); ++home) {
            const auto& theirs = known.contains(home->first)
                                     ? known[home->first]
                                     : known[home->first] = fingerprintsOf(home->second, true);
            if (std::includes(theirs.begin(), theirs.end(), own.begin(), own.end())) {
                names.push_back(home->first);
            }
        }
        model.name = names.size() == 1 ? names[0] : model.name;
    }
    std::vector<SourceModel> merged;
    std::stable_partition(models.begin(), models.end(), [&](const SourceModel& model) {
        return model.isCertain || !homes.contains(model.name);
    });
    for (SourceModel& model : models) {
        const auto home = std::find_if(merged.begin(), merged.end(),
                                       [&](const SourceModel& each) { return each.name == model.name; });
        if (home == merged.end()) {
            merged.push_back(std::move(model));
        } else {
            append(home->dumps, model.dumps);
            append(home->attachments, model.attachments);
        }
    }
    models = std::move(merged);
}

ModelMerge::ModelMerge(const Database& database, const std::optional<RunRecord>& run,
                       const SourceModel& source)
    : source_(source) {
    for (const GraphRecord& graph : graphsOf(database, run, source.name)) {
        if (Dump dump = loadDump(database, graph); dump.parts.empty()) {
            loneKernels_ = graph;
        } else {
            dumps_.addStored(std::move(dump), graph.id);
            stored_.push_back(graph);
        }
    }
    for (const Dump& dump : source.dumps) {
        touched_.push_back(dumps_.add(dump));
    }
}

std::vector<size_t> ModelMerge::touched() const {
    std::vector<size_t> positions(touched_.size());
    std::transform(touched_.begin(), touched_.end(), positions.begin(),
                   [&](size_t position) { return dumps_.resolve(position); });
    sortUnique(positions);
    return positions;
}

GraphRecord ModelMerge::recordOf(size_t position) {
    const DumpSet::Entry& entry = dumps_.entries()[position];
    GraphRecord record = position < stored_.size() ? stored_[position] : GraphRecord{.model = source_.name};
    if (entry.changed) {
        const auto evidence = dumps_.evidenceOf(position);
        const bool keepsName =
            record.id != 0 && record.dumpName == entry.dump.name && !entry.newParts.contains(Part::Wrapper);
        record.name = keepsName ? record.name : nameFor(entry.dump, *evidence);
        record.dumpName = entry.dump.name;
        record.phase = evidence->phase;
        record.ops = evidence->readable ? std::optional(evidence->readable->opCount()) : std::nullopt;
        record.torchVersion = evidence->torchVersion;
        record.captureGpu = evidence->gpu;
        record.compileId = entry.dump.compileId;
        record.rank = entry.dump.rank;
    }
    return record;
}

void ModelMerge::storeGraph(Database& database, size_t position, GraphRecord& record,
                            const std::vector<Attachment>& bestConfigs, const Job& job) {
    const DumpSet::Entry& entry = dumps_.entries()[position];
    const auto evidence = dumps_.evidenceOf(position, job);
    const auto before =
        currentPlan(database, record.id, Origin::Native) ? loadGraph(database, record) : std::nullopt;
    if (const auto& graph = evidence->readable;
        graph && before &&
        (before->knowsLayouts() != graph->knowsLayouts() || before->torch != graph->torch ||
         !isSameGraph(*before, *graph))) {
        retireNativePlans(database, record.id);
    }
    saveGraphRecord(database, record);
    saveDumpParts(database, record.id, entry.dump, entry.newParts);
    const auto warnOfLoss = [&](const std::exception& error) {
        job.warn(fmt::format("{}: {}; so Inductor's plan is missing", record.title(), error.what()));
    };
    if (evidence->tellsOfAPlan()) {
        try {
            Plan plan = importPlan(*evidence, record.name);
            applyBestConfigs(bestConfigs, plan);
            savePlan(database, record.id, plan);
        } catch (const InputError& error) { // Some sizes show only when its files are put together.
            warnOfLoss(error);
        } catch (const std::logic_error& error) {
            warnOfLoss(error);
        }
    }
}

void ModelMerge::storeLoneKernels(Database& database, GraphRecord model,
                                  const std::vector<Attachment>& bestConfigs) {
    const auto& entries = dumps_.entries();
    Plan plan{.origin = Origin::Inductor,
              .facts = {.stepsKnown = false,
                        .gaps = {"There is no output_code.py to say what launches these kernels. "
                                 "TORCH_COMPILE_DEBUG=1 gives it."}}};
    if (std::none_of(entries.begin(), entries.end(),
                     [](const DumpSet::Entry& entry) { return entry.dump.has(Part::Wrapper); })) {
        for (const Attachment& module : listAttachments(database, model.modelId, "kernel_module")) {
            Kernel& kernel = plan.kernels.emplace_back(kernelOf(readTritonModule(module.body), module.file));
            kernel.name = kernel.name.empty() ? toValidUtf8(Path(module.file).stem().string()) : kernel.name;
        }
    }
    if (plan.kernels.empty()) {
        deleteGraph(database, std::exchange(loneKernels_, std::nullopt).value_or(GraphRecord()).id);
        return;
    }
    model.name = loneKernelsName;
    saveGraphRecord(database, loneKernels_ ? *loneKernels_ : loneKernels_.emplace(model));
    applyBestConfigs(bestConfigs, plan);
    savePlan(database, loneKernels_->id, plan);
}

std::vector<GraphRecord> ModelMerge::store(Database& database, const RunRecord& run, int& changed,
                                           const Job& job) {
    const GraphRecord model{
        .run = run, .modelId = ensureModel(database, run, source_.name), .model = source_.name};
    std::set<std::string> newKinds;
    for (const Attachment& attachment : source_.attachments) {
        if (saveAttachment(database, model.modelId, attachment)) {
            newKinds.insert(attachment.kind);
        }
    }
    const auto bestConfigs = listAttachments(database, model.modelId, "best_config");
    const auto wanted = touched();
    std::vector<GraphRecord> records;
    int graphsChanged = 0;
    for (size_t position = 0; position < dumps_.entries().size(); ++position) {
        const DumpSet::Entry& entry = dumps_.entries()[position];
        if (job.stopped()) {
            throw Stopped();
        }
        if (entry.mergedInto) {
            continue;
        }
        GraphRecord record = recordOf(position);
        record.run = run;
        record.modelId = model.modelId;
        if (entry.changed || newKinds.contains("best_config")) {
            job.progress("Storing " + record.title());
            storeGraph(database, position, record, bestConfigs, job);
            ++graphsChanged;
        }
        if (std::binary_search(wanted.begin(), wanted.end(), position)) {
            records.push_back(std::move(record));
        }
    }
    // Last, since their parts were read from their rows.
    for (const DumpSet::Entry& entry : dumps_.entries()) {
        if (entry.mergedInto && entry.storedId != 0) {
            deleteGraph(database, entry.storedId);
        }
    }
    if (graphsChanged > 0 || !newKinds.empty()) {
        storeLoneKernels(database, model, bestConfigs);
    }
    changed += graphsChanged > 0 ? graphsChanged : (newKinds.empty() ? 0 : 1);
    if (records.empty()) {
        records = graphsOf(database, run, source_.name);
    }
    return records.empty() ? std::vector{model} : records;
}

} // namespace fusebench

#include "core/import/merging.h"

#include "core/support/containers.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <utility>

namespace fusebench {
namespace {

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

std::vector<GraphRecord> graphsOf(const Database& database, const std::optional<RunRecord>& run,
                                  const std::string& model) {
    auto graphs = run ? listGraphs(database, *run) : std::vector<GraphRecord>();
    std::erase_if(graphs, [&](const GraphRecord& graph) { return graph.model != model || graph.id == 0; });
    return graphs;
}

} // namespace fusebench

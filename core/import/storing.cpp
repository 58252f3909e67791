#include "core/import/storing.h"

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

Path folderOf(const Path& path) {
    return path.parent_path().filename();
}

bool fits(const Config& config, const TritonCode& kernel) {
    const auto fields = readTritonModule(kernel.source).blockFields;
    const auto isSet = [&](const std::string& field) { return config.find(field).has_value(); };
    const auto isKnown = [&](const auto& entry) {
        return entry.first.starts_with("num_") || contains(fields, entry.first);
    };
    return std::ranges::all_of(fields, isSet) && std::ranges::all_of(config.entries(), isKnown);
}

/// An older best config has its kernel's name. A newer one has only its folder, which several kernels may
/// share.
std::vector<Config> configsFor(const TritonCode& kernel, const std::vector<Attachment>& files) {
    std::vector<Config> configs;
    for (const Attachment& file : files) {
        const std::string stem = Path(file.file).stem();
        const bool hasItsName = stem == Path(kernel.path).stem();
        if (hasItsName || (stem.size() == 64 && folderOf(file.file) == folderOf(kernel.path))) {
            const Config config = readBestConfig(file.body, file.file).config;
            configs.insert(configs.end(), hasItsName || fits(config, kernel) ? 1 : 0, config);
        }
    }
    return configs;
}

void applyBestConfigs(const std::vector<Attachment>& files, Plan& plan) {
    std::vector<std::pair<TritonCode*, std::vector<Config>>> matches;
    for (Kernel& kernel : plan.kernels) {
        if (auto* code = std::get_if<TritonCode>(&kernel.code);
            code != nullptr && !code->path.empty() && !code->chosenConfig) {
            matches.emplace_back(code, configsFor(*code, files));
        }
    }
    for (const auto& [kernel, configs] : matches) {
        const auto rivals = std::ranges::count_if(matches, [&](const auto& other) {
            return other.second == configs && folderOf(other.first->path) == folderOf(kernel->path);
        });
        // Equal configs are right for each of their kernels only if there is one for each.
        const bool agree = !configs.empty() && std::ranges::count(configs, configs[0]) == count(configs);
        if (agree && (rivals <= count(configs) || folderOf(kernel->path).string().size() != 2)) {
            kernel->chosenConfig = configs[0];
        }
    }
}

void storeGraph(Database& database, ModelMerge& merge, size_t position, GraphRecord& record,
                const std::vector<Attachment>& bestConfigs, const Job& job) {
    const DumpSet::Entry& entry = merge.dumps().entries()[position];
    const auto evidence = merge.dumps().evidenceOf(position, job);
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

void storeLoneKernels(Database& database, ModelMerge& merge, GraphRecord model,
                      const std::vector<Attachment>& bestConfigs) {
    const auto& entries = merge.dumps().entries();
    Plan plan{.origin = Origin::Inductor,
              .facts = {.callsKnown = false,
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
        deleteGraph(database, merge.loneKernels().value_or(GraphRecord()).id);
        return;
    }
    model.name = loneKernelsName;
    model = merge.loneKernels().value_or(model);
    saveGraphRecord(database, model);
    applyBestConfigs(bestConfigs, plan);
    savePlan(database, model.id, plan);
}

} // namespace

std::vector<GraphRecord> storeModel(Database& database, const RunRecord& run, ModelMerge& merge, int& changed,
                                    const Job& job) {
    const GraphRecord model{
        .run = run, .modelId = ensureModel(database, run, merge.source().name), .model = merge.source().name};
    std::set<std::string> newKinds;
    for (const Attachment& attachment : merge.source().attachments) {
        if (saveAttachment(database, model.modelId, attachment)) {
            newKinds.insert(attachment.kind);
        }
    }
    const auto bestConfigs = listAttachments(database, model.modelId, "best_config");
    const auto wanted = merge.touched();
    std::vector<GraphRecord> records;
    int graphsChanged = 0;
    for (size_t position = 0; position < merge.dumps().entries().size(); ++position) {
        const DumpSet::Entry& entry = merge.dumps().entries()[position];
        if (job.stopped()) {
            throw Stopped();
        }
        if (entry.mergedInto) {
            continue;
        }
        GraphRecord record = merge.recordOf(position);
        record.run = run;
        record.modelId = model.modelId;
        if (entry.changed || newKinds.contains("best_config")) {
            job.progress("Storing " + record.title());
            storeGraph(database, merge, position, record, bestConfigs, job);
            ++graphsChanged;
        }
        if (std::binary_search(wanted.begin(), wanted.end(), position)) {
            records.push_back(std::move(record));
        }
    }
    // Last, since their parts were read from their rows.
    for (const DumpSet::Entry& entry : merge.dumps().entries()) {
        if (entry.mergedInto && entry.storedId != 0) {
            deleteGraph(database, entry.storedId);
        }
    }
    if (graphsChanged > 0 || !newKinds.empty()) {
        storeLoneKernels(database, merge, model, bestConfigs);
    }
    changed += graphsChanged > 0 ? graphsChanged : (newKinds.empty() ? 0 : 1);
    if (records.empty()) {
        records = graphsOf(database, run, merge.source().name);
    }
    return records.empty() ? std::vector{model} : records;
}

GraphRecord storeDump(Database& database, const RunRecord& run, const std::string& model, const Dump& dump,
                      const Job& job) {
    const auto graphs = graphsOf(database, run, model);
    const auto known = std::ranges::find(graphs, dump.name, &GraphRecord::name);
    GraphRecord record = known != graphs.end() ? *known
                                               : GraphRecord{.run = run,
                                                             .modelId = ensureModel(database, run, model),
                                                             .model = model,
                                                             .name = dump.name,
                                                             .phase = dump.phase};
    Dump whole = record.id != 0 ? loadDump(database, record) : dump;
    std::set<Part> newParts;
    for (const auto& [part, text] : dump.parts) {
        if (record.id == 0 || !whole.has(part) || whole.text(part) != text.load()) {
            whole.parts[part] = text;
            newParts.insert(part);
        }
    }
    if (newParts.empty()) {
        return record;
    }
    const Evidence evidence = readEvidence(whole, job);
    record.ops = evidence.readable ? std::optional(evidence.readable->opCount()) : std::nullopt;
    saveGraphRecord(database, record);
    saveDumpParts(database, record.id, whole, newParts);
    if (evidence.tellsOfAPlan()) {
        savePlan(database, record.id, importPlan(evidence, record.name));
    }
    return record;
}

} // namespace fusebench

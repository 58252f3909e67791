#include "core/import/file_reader.h"

#include "core/formats/files/line_reader.h"
#include "core/formats/inductor/aot_wrapper.h"
#include "core/formats/inductor/best_config.h"
#include "core/formats/inductor/metric_csv.h"
#include "core/formats/inductor/node_modules.h"
#include "core/formats/inductor/output_code_log.h"
#include "core/formats/python/fx_readable.h"
#include "core/formats/python/fx_runnable.h"
#include "core/formats/trace/secrets.h"
#include "core/formats/trace/torch_settings.h"
#include "core/inductor/evidence.h"
#include "core/inductor/measurement_tables.h"
#include "core/store/timelines.h"
#include "core/support/text.h"

namespace fusebench {
namespace {

bool has(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

std::string lowercaseName(const std::string& path) {
    std::string name = Path(path).filename().string();
    std::transform(name.begin(), name.end(), name.begin(), [](unsigned char c) { return std::tolower(c); });
    return name;
}

FileContents withTables(const NamedTables& tables, const std::string& path) {
    FileContents contents;
    for (const auto& [name, table] : tables) {
        if (!table.rows.empty()) {
            contents.attachments.push_back({name, path, encodeTable(table)});
        }
    }
    return contents;
}

FileContents contentsOf(const Profile& profile, const std::string& path) {
    FileContents contents = withTables(tablesOf(profile), path);
    if (profile.timeline) {
        contents.attachments.push_back(asAttachment(*profile.timeline, path));
    }
    return contents;
}

/// A user's own model has a forward() too, but does not free each ATen op's operands after a semicolon.
bool isFxGraph(std::string_view text, const std::string& name, bool wasNamed) {
    const bool isPrinted = has(text, ";  ") && has(text, "def forward(self") && has(text, " = torch.ops.");
    return isPrinted || name.starts_with("fx_graph_") || (wasNamed && has(text, "def forward("));
}

std::string textOf(InputFile& file) {
    return decodeText(file.readAll()).value_or("");
}

} // namespace

FileContents FileReader::asPart(Part part, const std::string& path, std::string text) {
    if (const auto key = std::pair(part, std::hash<std::string>()(text)); !checked_.contains(key)) {
        if (part == Part::Wrapper) {
            readWrapper(text, path, {}, Job());
        } else if (part == Part::IrBefore || part == Part::IrAfter) {
            readSchedulerIr(text, path);
        } else if (part == Part::Provenance) {
            readProvenance(text, path);
        } else if (part == Part::Modules) {
            readNodeModules(text, path);
        } else if (part == Part::Runnable) {
            readRunnable(text, path);
        } else {
            readFxGraph(text, path);
        }
        checked_.insert(key);
    }
    Dump dump{.phase = part == Part::Wrapper ? phaseInName(wrapperAotId(text)) : Phase::Unknown};
    dump.parts[part] = {path, spool_.hold(std::move(text))};
    return {{std::move(dump)}, {}};
}

std::optional<FileContents> FileReader::readCode(const std::string& path, std::string text, bool wasNamed) {
    const std::string name = lowercaseName(path);
    const bool isLater = has(name, "transformed") || has(name, "post");
    // The cache has single nodes, to which the table of indexing mismatches points.
    if (isSchedulerIr(text) && !wasNamed && !name.starts_with("ir_p") && !has(trim(text), "\n\n\n")) {
        return std::nullopt;
    }
    if (isSchedulerIr(text)) {
        const Part part = isLater || hasFusedNodes(text) ? Part::IrAfter : Part::IrBefore;
        return asPart(part, path, std::move(text));
    }
    if (isWrapper(text)) {
        // The wrapper of a subgraph that was only benchmarked has no call of its own.
        return has(text, "def call(") || !has(text, "def benchmark_all_configs")
                   ? std::optional(asPart(Part::Wrapper, path, std::move(text)))
                   : std::nullopt;
    }
    if (isTritonModule(text)) {
        try {
            readTritonModule(text);
        } catch (const InputError& error) {
            throw InputError(path, 0, error.what());
        }
        return FileContents{{}, {{"kernel_module", path, std::move(text)}}};
    }
    if (isRunnable(text)) {
        const std::string masked = maskEnvironment(text);
        FileContents contents = withTables(tablesOf(settingsInRunnable(masked)), path);
        contents.dumps = asPart(Part::Runnable, path, masked).dumps;
        return contents;
    }
    if (isFxGraph(text, name, wasNamed)) {
        // Inductor's passes turn every view into a reshape.
        const bool showsPasses =
            !has(name, "readable") && has(text, "aten.reshape.default") && !has(text, "aten.view.default");
        return asPart(isLater || showsPasses ? Part::Transformed : Part::Readable, path, std::move(text));
    }
    return std::nullopt;
}

FileContents FileReader::readTrace(InputFile& file) {
    std::multimap<int64_t, Dump> byLine;
    NamedTables events;
    readTorchTrace(
        file,
        [&](TraceCompilation&& compilation) {
            addEvents(compilation, events);
            if (!compilation.failure.empty()) {
                job_.warn(file.path() + ": compilation " + compilation.compileId +
                          " failed, and is read as far as it got: " + compilation.failure);
            }
            for (TraceGraph& graph : compilation.graphs) {
                Dump dump{.phase = graph.phase,
                          .compileId = compilation.compileId.empty() ? std::nullopt
                                                                     : std::optional(compilation.compileId),
                          .rank = compilation.rank};
                graph.runnable = maskEnvironment(graph.runnable);
                std::string facts = encodeFacts({graph.cacheHit, graph.donatedInputs, graph.inputSources});
                for (const auto& [part, text] : {std::pair(Part::Readable, &graph.readable),
                                                 {Part::Runnable, &graph.runnable},
                                                 {Part::Transformed, &graph.transformed},
                                                 {Part::Wrapper, &graph.wrapper},
                                                 {Part::Provenance, &graph.provenance},
                                                 {Part::TraceFacts, &facts}}) {
                    if (!text->empty()) {
                        dump.parts[part] = {file.path() + " (" + nameOf(part) + " of " +
                                                dump.compileId.value_or("a graph") + ")",
                                            spool_.hold(std::move(*text))};
                    }
                }
                byLine.emplace(graph.line, std::move(dump));
            }
        },
        job_);
    FileContents contents = withTables(events, file.path());
    for (auto& entry : byLine) {
        contents.dumps.push_back(std::move(entry.second));
    }
    if (contents.dumps.empty() && contents.attachments.empty()) {
        throw InputError(file.path(), 0, "this trace has no compilation in it");
    }
    return contents;
}

std::optional<FileContents> FileReader::readLog(InputFile& file) {
    FileContents contents;
    OutputCodeLog wrappers;
    for (const FusionLog& log :
         readFusionLogs(file, job_, [&](std::string_view line) { wrappers.add(line); })) {
        if (!log.nodes.empty() && !log.nodes[0].name.starts_with("op") &&
            !log.nodes[0].name.starts_with("buf")) {
            job_.warn(file.path() + ":" + std::to_string(log.line) +
                      ": the decisions within a branch or loop (" + log.nodes[0].name + ") are left out");
            continue;
        }
        Dump dump{.name = log.debugFolder,
                  .phase = phaseInName(log.debugFolder),
                  .compileId = log.compileId.empty() ? std::nullopt : std::optional(log.compileId),
                  .rank = log.rank};
        dump.parts[Part::FusionLog] = {file.path(), spool_.hold(encodeLog(log))};
        contents.dumps.push_back(std::move(dump));
    }
    for (auto& [origin, text] : wrappers.take()) {
        try {
            Dump dump = asPart(Part::Wrapper, file.path(), std::move(text)).dumps.at(0);
            dump.compileId = origin.compileId.empty() ? std::nullopt : std::optional(origin.compileId);
            dump.rank = origin.rank;
            contents.dumps.push_back(std::move(dump));
        } catch (const InputError& error) {
            job_.warn(std::string("a logged wrapper is left out: ") + error.what());
        }
    }
    return contents.dumps.empty() ? std::nullopt : std::optional(contents);
}

std::optional<FileContents> FileReader::read(InputFile& file, bool wasNamed) {
    const std::string& path = file.path();
    if (looksLikePickle(file.head())) {
        const auto snapshot = readMemorySnapshot(file.readAll(), path, job_);
        return snapshot ? std::optional(withTables(tablesOf(*snapshot), path)) : std::nullopt;
    }
    const std::string head = decodeText(file.head()).value_or("");
    if (path.ends_with(".best_config") || isBestConfig(head)) {
        readBestConfig(head, path);
        return FileContents{{}, {{"best_config", path, head}}};
    }
    if (trim(head).empty()) {
        return std::nullopt;
    }
    if (isKinetoTrace(head)) {
        return contentsOf(readProfile(file, job_), path);
    }
    if (isStepTimes(head)) {
        return withTables(tablesOf(readStepTimes(textOf(file), path)), path);
    }
    if (const auto table = metricTableName(head)) {
        return withTables({{*table, readMetricTable(textOf(file), path, job_)}}, path);
    }
    if (isProvenance(head)) {
        return asPart(Part::Provenance, path, textOf(file));
    }
    if (isNodeModules(head)) {
        return asPart(Part::Modules, path, textOf(file));
    }
    if (isTorchTrace(head)) {
        return readTrace(file);
    }
    // The copy in Inductor's cache lacks its C++ kernels.
    if (isAotWrapper(head) && (wasNamed || !path.ends_with(".wrapper.cpp"))) {
        return asPart(Part::Wrapper, path, textOf(file));
    }
    const bool mayBeCode = isSchedulerIr(head) || has(head, "def forward(") || has(head, "\nimport torch") ||
                           has(head, "\nimport triton") || lowercaseName(path).starts_with("fx_graph_");
    if (!mayBeCode || looksLikeFusionLog(head)) {
        return readLog(file);
    }
    std::string text = textOf(file);
    if (has(text, "[__fusion]") || has(text, OutputCodeLog::marker)) {
        InputFile again(path, std::move(text));
        return readLog(again);
    }
    return readCode(path, std::move(text), wasNamed);
}

} // namespace fusebench

// Each target gives a reader what the product would, and uses the result as the product does.
#include "tests/fuzz/targets.h"

#include "core/formats/files/file_tree.h"
#include "core/formats/files/line_reader.h"
#include "core/formats/files/safetensors.h"
#include "core/formats/inductor/best_config.h"
#include "core/formats/inductor/metric_csv.h"
#include "core/formats/inductor/node_modules.h"
#include "core/formats/inductor/output_code_log.h"
#include "core/formats/inductor/triton_accesses.h"
#include "core/formats/profile/kineto_repair.h"
#include "core/formats/profile/step_times.h"
#include "core/formats/python/fx_annotation.h"
#include "core/formats/python/fx_readable.h"
#include "core/formats/python/fx_runnable.h"
#include "core/formats/python/pickle.h"
#include "core/formats/python/python_expression.h"
#include "core/formats/python/python_lines.h"
#include "core/formats/trace/secrets.h"
#include "core/formats/trace/torch_settings.h"
#include "core/formats/trace/trace_payloads.h"
#include "core/formats/trace/trace_secrets.h"
#include "core/graph/bind.h"
#include "core/inductor/footprint.h"
#include "core/inductor/imported_plan.h"
#include "core/inductor/measurement_tables.h"
#include "core/plan/memory.h"
#include "core/plan/traffic.h"
#include "core/protocol/frames.h"
#include "core/protocol/messages.h"
#include "core/protocol/ptxas_report.h"
#include "core/protocol/triton.h"
#include "core/support/text.h"

#include <unistd.h>

namespace fusebench::fuzz {
namespace {

const std::string file = "input";
const Bindings sizes{{"s0", 4}, {"s77", 384}, {"xnumel", 1024}, {"r0_numel", 768}};

/// So that one reader's refusal does not hide the input from the next.
void attempt(const std::function<void()>& read) {
    try {
        read();
    } catch (const InputError&) { // NOLINT(bugprone-empty-catch)
    } catch (const WorkError&) {  // NOLINT(bugprone-empty-catch)
    }
}

Descriptor asFile(std::string_view bytes) {
    Descriptor descriptor = namelessFile();
    require(writeAll(descriptor.get(), bytes) && lseek(descriptor.get(), 0, SEEK_SET) == 0, "cannot write");
    return descriptor;
}

void text(std::string_view bytes) {
    decodeText(bytes);
    parseDuration(bytes);
    InputFile input(file, std::string(bytes));
    const std::string head = decodeText(input.head()).value_or("");
    isBestConfig(head);
    isKinetoTrace(head);
    metricTableName(head);
    isProvenance(head);
    isTorchTrace(head);
    isSchedulerIr(head);
    for (LineReader lines(input); lines.next();) {
    }
}

void pythonExpression(std::string_view bytes) {
    attempt([&] {
        Node node;
        parseSourceComment(bytes);
        applyAnnotation(bytes, node);
        bytesOf(node, sizes);
    });
    const Term term = parsePythonExpression(bytes);
    term.toString();
    evaluate(term, sizes);
}

void pythonLines(std::string_view bytes) {
    splitOutsideBrackets(bytes, '=');
    for (PythonLines lines(bytes, findLineStartingWith(bytes, "def ").value_or(0), file); lines.next();) {
    }
}

void fxReadable(std::string_view bytes) {
    const Graph graph = readFxGraph(bytes, file);
    for (const Node& node : graph.nodes) {
        node.describeType();
        bytesOf(node, sizes);
    }
    symbolsOf(graph);
    bindSizes(graph, sizes);
}

void fxRunnable(std::string_view bytes) {
    const RunnableInfo info = readRunnable(bytes, file);
    Graph graph = readFxGraph(bytes, file);
    applyRunnable(info, graph);
    bindSizes(graph, {});
}

void wrapper(std::string_view bytes) {
    wrapperFingerprint(bytes);
    readWrapper(bytes, file, {}, {}, bytes.size() % 2 == 0 ? Bindings() : sizes);
}

void kernelModule(std::string_view bytes) {
    attempt([&] { readCppKernel(bytes); });
    const KernelModule kernel = readTritonModule(bytes);
    const TritonAccesses accesses(kernel);
    for (const KernelParameter& parameter : kernel.parameters) {
        accesses.use(parameter.name, parameter.isWritten, sizes);
    }
}

void fusionLog(std::string_view bytes) {
    InputFile input(file, std::string(bytes));
    for (const FusionLog& log : readFusionLogs(input, {})) {
        importPlan({.log = decodeLog(encodeLog(log))}, "graph");
    }
}

void torchTrace(std::string_view bytes) {
    InputFile input(file, std::string(bytes));
    NamedTables tables;
    readTorchTrace(input, [&](TraceCompilation&& compilation) { addEvents(compilation, tables); }, {});
}

void secrets(std::string_view bytes) {
    for (const auto mask : {maskEnvironment, maskGuards, maskVariables}) {
        mask(bytes);
    }
    InputFile input(file, std::string(bytes));
    writeMaskedTrace(input, [](std::string_view) {});
}

void outputCodeLog(std::string_view bytes) {
    OutputCodeLog log;
    for (const std::string_view line : split(bytes, '\n')) {
        log.add(line);
    }
}

void tracePayload(std::string_view bytes) {
    wrapperLabel(bytes);
    gpuIn(bytes);
    donatedInputsIn(bytes);
    parseGraphBreak(bytes);
    placeholdersOf(bytes);
    InputSources().addSource(bytes);
}

void profile(std::string_view bytes) {
    kineto::escapeStrings(bytes);
    InputFile input(file, std::string(bytes));
    tablesOf(readProfile(input, {}));
}

void torchSettings(std::string_view bytes) {
    settingsInRunnable(bytes);
    settingsInMetrics(bytes);
}

void footprint(std::string_view bytes) {
    const auto lines = split(bytes, '\n');
    const auto one = parseFootprint(std::string(lines.front()));
    const auto other = parseFootprint(std::string(lines.back()));
    if (one && other) {
        one->isInOrder();
        one->finestStride();
        require(areDisjoint(*one, *other) == areDisjoint(*other, *one), "it depends on their order");
    }
}

void memorySnapshot(std::string_view bytes) {
    if (const auto snapshot = readMemorySnapshot(bytes, file, {})) {
        tablesOf(*snapshot);
    }
}

void bestConfig(std::string_view bytes) {
    attempt([&] { writeBestConfig(bytes, {{"XBLOCK", 8}}, "hash"); });
    readBestConfig(bytes, file);
}

void archive(std::string_view bytes) {
    const Descriptor descriptor = asFile(bytes);
    const std::string path = "/proc/self/fd/" + std::to_string(descriptor.get());
    const auto visit = [&](InputFile& member) {
        require(Path(member.path()).lexically_normal().string().starts_with(path), "a member escapes");
        member.readAll();
    };
    forEachFile(path, visit, {});
}

void plan(std::string_view bytes) {
    Dump dump;
    const auto texts = split(bytes, endOfPart);
    for (size_t i = 0; i < texts.size() && i <= static_cast<size_t>(Part::FusionLog); ++i) {
        std::string part(texts[i]);
        if (static_cast<Part>(i) == Part::FusionLog) {
            InputFile input(file, std::move(part));
            const auto logs = readFusionLogs(input, {});
            part = logs.empty() ? "" : encodeLog(logs[0]);
        }
        if (!part.empty()) {
            dump.parts[static_cast<Part>(i)] = DumpText::of(file, std::move(part));
        }
    }
    const Plan imported = importPlan(readEvidence(dump, {}), "graph");
    peakBytes(imported);
    Traffic(imported).leastBytes();
}

void tritonReply(std::string_view bytes) {
    const TritonReply reply{std::string(bytes), "binary"};
    attempt([&] { readVersions(reply); });
    attempt([&] { readDescription(reply); });
    attempt([&] { readPlaces(reply); });
    readBuild(tritonRoutine("source", {}, {}, {}, 3), reply);
}

void workerFrame(std::string_view bytes) {
    for (const Descriptor stream = asFile(bytes); readFrame(stream.get());) {
    }
}

constexpr auto table = std::to_array<FuzzTarget>({
    {"text", text},
    {"python_expression", pythonExpression},
    {"python_lines", pythonLines},
    {"fx_readable", fxReadable},
    {"fx_runnable", fxRunnable},
    {"wrapper", wrapper},
    {"aot_wrapper", wrapper},
    {"kernel_module", kernelModule},
    {"scheduler_ir", [](std::string_view bytes) { readSchedulerIr(bytes, file); }},
    {"fusion_log", fusionLog},
    {"provenance", [](std::string_view bytes) { readProvenance(bytes, file); }},
    {"torch_trace", torchTrace},
    {"trace_payload", tracePayload},
    {"secrets", secrets},
    {"output_code_log", outputCodeLog},
    {"step_times", [](std::string_view bytes) { readStepTimes(bytes, file); }},
    {"kineto", profile},
    {"node_modules", [](std::string_view bytes) { readNodeModules(bytes, file); }},
    {"torch_settings", torchSettings},
    {"footprint", footprint},
    {"pickle", [](std::string_view bytes) { Pickle(bytes, file, {}).root()["segments"].item(0).text(); }},
    {"memory_snapshot", memorySnapshot},
    {"metric_csv", [](std::string_view bytes) { readMetricTable(decodeText(bytes).value_or(""), file, {}); }},
    {"best_config", bestConfig},
    {"safetensors", [](std::string_view bytes) { readSafetensors(bytes, file); }},
    {"archive", archive},
    {"plan", plan},
    {"config", [](std::string_view bytes) { Config::parse(bytes).toString(); }},
    {"ptxas_report", [](std::string_view bytes) { readPtxasReport(bytes); }},
    {"triton_reply", tritonReply},
    {"worker_frame", workerFrame},
    {"worker_request", [](std::string_view bytes) { encode(decodeRequest(bytes)); }},
    {"worker_reply", [](std::string_view bytes) { encode(decodeReply(bytes)); }},
});

} // namespace

std::span<const FuzzTarget> targets() {
    return table;
}

} // namespace fusebench::fuzz

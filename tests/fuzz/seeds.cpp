// Seeds are cut from the fixtures at run time, so that they follow the formats without being kept twice.
#include "core/formats/files/file_tree.h"
#include "core/formats/inductor/kernel_module.h"
#include "core/formats/trace/trace_records.h"
#include "core/protocol/frames.h"
#include "core/protocol/messages.h"
#include "core/support/text.h"
#include "tests/fuzz/targets.h"
#include "tests/helpers/archives.h"

#include <set>
#include <unistd.h>

namespace fusebench::fuzz {
namespace {

/// For each target. Small ones are preferred, since a fuzzer is only as fast as its inputs are short.
constexpr size_t mostSeeds = 24;

using Seeds = std::map<std::string, std::set<std::pair<size_t, std::string>>>;

void add(Seeds& seeds, std::initializer_list<const char*> names, const std::string& bytes) {
    for (const char* name : names) {
        seeds[name].emplace(bytes.size(), bytes);
    }
}

/// Most of a trace is records that are passed over, and long headers.
std::string shortTrace(std::string_view trace) {
    std::string kept;
    std::map<std::string_view, int> seen;
    int linesLeft = 0;
    for (const std::string_view line : split(trace, '\n')) {
        if (const std::string_view json = traceHeaderJson(line); !json.empty()) {
            const std::string_view kind =
                json.substr(0, json.starts_with("{\"artifact") ? 40 : json.find(':'));
            linesLeft = ++seen[kind] <= 3 ? 10 : 0;
        }
        if (linesLeft-- > 0) {
            kept += line.size() < 1000 ? std::string(line) : shortened(std::string(line), 400);
            kept += '\n';
        }
    }
    return kept;
}

void addFile(Seeds& seeds, const Path& path, const std::string& bytes) {
    const std::string name = path.filename();
    if (name == "fx_graph_readable.py") {
        add(seeds, {"fx_readable", "python_lines", "trace_payload"}, bytes);
    } else if (name == "fx_graph_runnable.py") {
        add(seeds, {"fx_runnable", "torch_settings"}, bytes);
    } else if (name == "output_code.py") {
        add(seeds, {"wrapper"}, bytes);
    } else if (name == "output_code.cpp") {
        add(seeds, {"aot_wrapper"}, bytes);
    } else if (name.starts_with("ir_p")) {
        add(seeds, {"scheduler_ir"}, bytes);
    } else if (name == "fusion.log") {
        add(seeds, {"fusion_log"}, bytes);
    } else if (name.starts_with("inductor_provenance")) {
        add(seeds, {"provenance"}, bytes);
    } else if (name.starts_with("dedicated_log")) {
        add(seeds, {"torch_trace", "secrets"}, shortTrace(bytes));
    } else if (name == "train.log") {
        add(seeds, {"output_code_log"}, bytes);
    } else if (name.starts_with("profile.json") || name == "trace.json") {
        add(seeds, {"kineto"}, bytes);
    } else if (name.ends_with(".pickle")) {
        add(seeds, {"pickle", "memory_snapshot"}, bytes);
    } else if (name.ends_with(".csv") && name != "metric_table_graph_stats.csv") {
        add(seeds, {"metric_csv", "text"}, bytes);
    } else if (name.ends_with(".best_config")) {
        add(seeds, {"best_config"}, bytes);
    } else if (name.ends_with(".safetensors")) {
        add(seeds, {"safetensors"}, bytes);
    } else if (isTritonModule(bytes)) {
        add(seeds, {"kernel_module"}, bytes);
    }
}

/// Each debug folder whole, without its wrapper, and without its IR, since each takes another way.
void addPlans(Seeds& seeds, std::map<Path, std::string>& files) {
    constexpr std::array parts{"fx_graph_readable.py",    "fx_graph_runnable.py",
                               "fx_graph_transformed.py", "ir_pre_fusion.txt",
                               "ir_post_fusion.txt",      "inductor_provenance_tracking_node_mappings.json",
                               "output_code.py",          "../../../../fusion.log"};
    std::vector<Path> folders;
    for (const auto& [path, bytes] : files) {
        if (path.filename() == "output_code.py" &&
            path.parent_path().parent_path().filename() == "torchinductor") {
            folders.push_back(path.parent_path());
        }
    }
    for (const Path& folder : folders) {
        for (const std::string_view without : {"nothing", "output_code", "ir_p"}) {
            std::string dump;
            for (const std::string_view part : parts) {
                dump += part.starts_with(without) ? "" : files[(folder / part).lexically_normal()];
                dump += endOfPart;
            }
            add(seeds, {"plan"}, dump);
        }
    }
}

std::vector<Member> twice(const std::string& content) {
    return {{"run/a.log", content}, {"../é", content}};
}

void addArchives(Seeds& seeds) {
    for (const int filter : {ARCHIVE_FILTER_NONE, ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_XZ,
                             ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_ZSTD}) {
        const std::string tar = pack(ARCHIVE_FORMAT_TAR_PAX_RESTRICTED, filter, twice("text"));
        add(seeds, {"archive"}, tar);
        add(seeds, {"archive"}, pack(ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE, twice(tar)));
    }
}

void addMessages(Seeds& seeds) {
    const Routine routine{
        {"source"},
        {64},
        {{.arguments = {Pointer{0}, ScalarBits{2}, TensorMap{.sizes = {4}}}}, {.gemm = Gemm()}}};
    const Workload workload{.arguments = {{.name = "x", .data = "1234"}}, .reference = routine};
    for (const WorkerRequest& request : std::vector<WorkerRequest>{
             ListRequest(), BuildRequest(), MeasureRequest{.workload = workload, .candidates = {routine}}}) {
        add(seeds, {"worker_request"}, encode(request));
    }
    const CandidateReport report{.comparisons = {{"x"}}, .samplesUs = {1.5}, .memory = {"1234"}};
    for (const WorkerReply& reply :
         std::vector<WorkerReply>{ListReply{.devices = {{"cpu"}}}, BuildReply{.resources = {{"kernel", {}}}},
                                  MeasureReply{.reports = {report}}}) {
        add(seeds, {"worker_reply"}, encode(reply));
    }
    const Descriptor stream = namelessFile();
    writeFrame(stream.get(), "payload");
    add(seeds, {"worker_frame"}, readAt(stream.get(), 0, lseek(stream.get(), 0, SEEK_CUR)));
}

/// For what no fixture has as a file of its own.
void addExamples(Seeds& seeds) {
    for (const char* code :
         {"f(x[0].y, k=[1, -2.5e3], d={'a': None})", "Max(1, (s0 + 7)//8) * 2**3 % s77",
          "\"f32[8, s0][s0, 1]cuda:0\"", "Sym(CeilToInt(s0/2))", "File: a.py:9 in f, code: x + 1"}) {
        add(seeds, {"python_expression"}, code);
    }
    add(seeds, {"text"},
        std::string("\xff\xfe"
                    "a\0\r\0\n\0=\xd8\0\xde",
                    12));
    add(seeds, {"secrets"},
        "os.environ['TORCH_KEY'] = 'x'\n- 0/0: L['prompt'] == 'a \\' b'  # File \"a.py\"");
    add(seeds, {"step_times"}, R"({"fusebench_wall_us": [1.5, 2], "device_model": "G", "rank": null,
        "optimizers": [{"name": "AdamW", "parameter_bytes": 4, "state_bytes": 8}]})");
    add(seeds, {"node_modules"}, R"({"fusebench_modules": {"mm": "layers.0.mlp", "add": ""}})");
    add(seeds, {"torch_settings"},
        R"({"compilation_metrics": {"triton_version": "3.6", "inductor_config": "{\"a.b\": true, \"c\": 2}"}})");
    add(seeds, {"footprint"},
        "1536*c0 + c1 + 1024 over {c0: 256, c1: 256}\n1536*c0 + c1 over {c0: 256, c1: 512}");
    add(seeds, {"config"}, "XBLOCK=1024 num_warps=4");
    add(seeds, {"trace_payload"},
        "Graph break in user code at a.py:3\nReason: Unsupported: x\n  Explanation: y\n"
        "  File \"a.py\", line 3, in f\n    x\n bw_donated_idxs=[0, 1]");
    add(seeds, {"trace_payload"}, "L['self']._modules['ln']._parameters['weight']");
    add(seeds, {"ptxas_report"},
        "Compiling entry function 'k' for 'sm_90'\nFunction properties for k\n"
        "8 bytes stack frame, 4 bytes spill stores\nUsed 32 registers, 128 bytes smem");
    add(seeds, {"triton_reply"}, R"({"torch": "2", "triton": "3", "places": [{"path": "p", "module": "m",
        "configsHash": "h", "needsSettings": true}]})");
    add(seeds, {"triton_reply"}, R"({"whyFixed": "", "candidates": [[["XBLOCK", 8]]], "widerCandidates": [],
        "fields": [{"name": "XBLOCK", "is_stepped": false, "minimum": 1, "maximum": 8}], "parameters": [{},
        {"name": "x", "element": "fp32", "use": "read", "recipe": ["normal", 0, 1], "isRead": true,
        "isScratch": false}]})");
    add(seeds, {"triton_reply"}, R"({"ptxas": "Used 8 registers, 16 bytes smem", "sharedBytes": 4, "launch": {
        "entry": "k", "grid": [2, 1, 1], "threads": 32, "sharedBytes": 4, "isCooperative": false,
        "words": [[0, 8]], "scratchBytes": [0, 64]}})");
}

} // namespace

void writeSeeds(const Path& fixtures, const Path& folder) {
    Seeds seeds;
    std::map<Path, std::string> files;
    const auto visit = [&](InputFile& file) {
        addFile(seeds, file.path(), files[file.path()] = file.readAll());
    };
    forEachFile(fixtures, visit, {});
    addPlans(seeds, files);
    addArchives(seeds);
    addMessages(seeds);
    addExamples(seeds);
    for (const FuzzTarget& target : targets()) {
        require(seeds.contains(target.name), std::string(target.name) + " has no seed");
        makeFolders(folder / target.name);
        // Spread over the smaller two thirds, since neighbours in size are often nearly equal.
        const auto& all = seeds.at(target.name);
        const size_t step = std::max<size_t>(all.size() * 2 / 3 / mostSeeds, 1);
        for (size_t i = 0; i < std::min(all.size(), step * mostSeeds); i += step) {
            writeFile(folder / target.name / std::to_string(i),
                      std::next(all.begin(), static_cast<int>(i))->second);
        }
    }
}

} // namespace fusebench::fuzz

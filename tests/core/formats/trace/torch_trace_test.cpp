#include "core/formats/trace/torch_trace.h"

#include "core/support/text.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nettle/md5.h>

namespace fusebench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

/// Writes records as PyTorch does.
struct Log {
    std::string text;
    int frame = 0;

    Log& header(const std::string& kind, const std::string& value = "{}", const std::string& more = "") {
        text += fmt::format(R"(V0101 10:00:00.000000 7 torch/a.py:1] {{"{}": {}, "frame_id": {}, )"
                            R"("frame_compile_id": 0, "attempt": 0{}}})"
                            "\n",
                            kind, value, frame, more);
        return *this;
    }

    Log& record(const std::string& kind, const std::string& payload, const std::string& value = "{}") {
        md5_ctx context{};
        std::array<std::uint8_t, MD5_DIGEST_SIZE> digest{};
        md5_init(&context);
        md5_update(&context, payload.size(), reinterpret_cast<const std::uint8_t*>(payload.data()));
        md5_digest(&context, digest.size(), digest.data());
        header(kind, value, fmt::format(R"(, "has_payload": "{:02x}")", fmt::join(digest, "")));
        text += "\t" + replaceAll(payload, "\n", "\n\t") + "\n";
        return *this;
    }

    Log& artifact(const std::string& name, const std::string& payload) {
        return record("artifact", payload, fmt::format(R"({{"name": "{}", "encoding": "string"}})", name));
    }

    Log& start(int frameId) {
        frame = frameId;
        return header("dynamo_start", R"({"stack": [{"line": 5, "filename": 0}]})");
    }

    Log& end() { return header("compilation_metrics"); }

    Log& training(const std::string& name) {
        return record("aot_forward_graph", name + " forward")
            .record("aot_backward_graph", name + " backward");
    }

    Log& wrapper(const std::string& label, const std::string& body = "") {
        return record("inductor_output_code", "# AOT ID: ['" + label + "']" + body,
                      R"({"filename": "/c/x.py"})");
    }

    Log& compiled(const std::string& label) {
        artifact("fx_graph_runnable", "run " + label).artifact("inductor_post_grad_graph", "post " + label);
        return wrapper(label).artifact("fx_graph_cache_miss", "{}");
    }
};

class TorchTrace : public testing::Test {
protected:
    std::vector<TraceCompilation> read(const std::string& text) {
        InputFile file("t.log", text);
        std::vector<TraceCompilation> all;
        readTorchTrace(file, [&](TraceCompilation&& each) { all.push_back(std::move(each)); }, job);
        return all;
    }

    /// One line for each graph, which shows what was paired with what.
    std::vector<std::string> graphs(const std::string& text) {
        std::vector<std::string> lines;
        for (const TraceCompilation& compilation : read(text)) {
            for (const TraceGraph& graph : compilation.graphs) {
                lines.push_back(fmt::format("{} {}|{}|{}|{}{}", compilation.compileId, nameOf(graph.phase),
                                            graph.readable, graph.transformed,
                                            replaceAll(graph.wrapper, "# AOT ID: ", ""),
                                            graph.cacheHit ? " hit" : ""));
            }
        }
        return lines;
    }

    static std::string inference() {
        return Log().start(0).record("aot_inference_graph", "a\n\nb").compiled("0_inference").end().text;
    }

    std::vector<std::string> warnings;
    Job job{.warn = [this](const std::string& warning) { warnings.push_back(warning); }};
};

TEST_F(TorchTrace, IsKnownByContent) {
    EXPECT_TRUE(isTorchTrace("step 1\n" + inference()));
    EXPECT_FALSE(isTorchTrace("I0101 10:00:00.000000 7 train.py:12] {\"loss\": 0.5}\n"));
}

TEST_F(TorchTrace, GathersAGraphsTexts) {
    Log log;
    log.start(2).record("aot_inference_graph", "before").artifact("after_joint_graph", "after");
    log.artifact("fx_graph_runnable", "# torch version: 2.9.1\n# GPU Hardware Info: \n# NVIDIA L4 : 2 \n");
    log.artifact("after_post_grad_graph", "post")
        .wrapper("0_inference", "trial")
        .wrapper("0_inference", "real");
    log.artifact("fx_graph_cache_miss", "{}")
        .artifact("inductor_provenance_tracking_node_mappings", "{}")
        .end();
    EXPECT_THAT(graphs(log.text), ElementsAre("2/0 inference|after|post|['0_inference']real"));
    const TraceCompilation compilation = read(log.text).at(0);
    EXPECT_EQ(compilation.torchVersion, "2.9.1");
    EXPECT_EQ(compilation.gpu, "NVIDIA L4");
    EXPECT_EQ(compilation.graphs[0].provenance, "{}");
    EXPECT_EQ(compilation.graphs[0].wrapperFileName, "/c/x.py");
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(TorchTrace, PairsBackwardGraphsThatAreCompiledLateOrNever) {
    Log log;
    log.start(0).training("a").compiled("0_forward").training("b").compiled("1_forward").end();
    log.start(1).training("c").compiled("2_forward").end();
    log.frame = 0;
    log.compiled("0_backward").header("bwd_compilation_metrics");
    log.compiled("1_backward").header("bwd_compilation_metrics");
    EXPECT_THAT(graphs(log.text), ElementsAre("0/0 forward|a forward|post 0_forward|['0_forward']",
                                              "0/0 backward|a backward|post 0_backward|['0_backward']",
                                              "0/0 forward|b forward|post 1_forward|['1_forward']",
                                              "0/0 backward|b backward|post 1_backward|['1_backward']",
                                              "1/0 forward|c forward|post 2_forward|['2_forward']",
                                              "1/0 backward|c backward||"));
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(TorchTrace, ReadsCacheHitsAndRepeatedCompileIds) {
    Log log;
    log.start(0).training("a").compiled("0_forward").end();
    log.start(0).training("b").wrapper("7_forward").artifact("fx_graph_cache_hit", "{}");
    log.wrapper("4_backward").artifact("fx_graph_cache_hit", "{}").end();
    EXPECT_THAT(graphs(log.text),
                ElementsAre("0/0 forward|a forward|post 0_forward|['0_forward']", "0/0 backward|a backward||",
                            "0/0 forward|b forward||['7_forward'] hit",
                            "0/0 backward|b backward||['4_backward'] hit"));
}

TEST_F(TorchTrace, ReadsEarlyVersions) {
    Log log;
    log.start(0).record("aot_forward_graph", "g").record("inductor_post_grad_graph", "p");
    log.record("inductor_output_code", "w")
        .header("compilation_metrics", R"({"restart_reasons": ["print"]})");
    EXPECT_THAT(graphs(log.text), ElementsAre("0/0 inference|g|p|w"));
    EXPECT_EQ(read(log.text).at(0).events.at(0).reason, "print");
}

TEST_F(TorchTrace, NamesParametersOnlyWhereTheInputsAgree) {
    const auto trace = [&](const std::string& forwardInputs) {
        Log log;
        log.start(0).header("describe_source",
                            R"({"source": "L['self']._modules['up_1']._parameters['weight']"})");
        log.record("dynamo_output_graph",
                   R"(def forward(self, L_x_: "f32[8][1]cpu", )"
                   R"(L_self_modules_up_1_parameters_weight_: "f32[4, 8][8, 1]cpu"):)");
        log.artifact("aot_forward_graph_fw_metadata", "Meta(tokens={},\n bw_donated_idxs=[1,\n 3],\n n=0)");
        log.record("aot_forward_graph", "def forward(self, " + forwardInputs + "):");
        log.record("aot_backward_graph", "def forward(self, primals_2, tangents_1):").end();
        return read(log.text).at(0).graphs;
    };
    const auto plain = trace(R"(primals_1: "f32[8]", primals_2: "f32[4, 8]")");
    EXPECT_THAT(plain.at(0).inputSources, ElementsAre(Pair("primals_2", "up_1.weight")));
    EXPECT_EQ(plain.at(1).inputSources, plain.at(0).inputSources);
    EXPECT_THAT(plain.at(1).donatedInputs, ElementsAre(1, 3));
    const auto noted = trace("token: \"f32[0]\",\n a: \"f32[8]\",  # PlainAOTInput(idx=0)\n"
                             " b: \"f32[4, 8]\",  # PlainAOTInput(idx=1)\n");
    EXPECT_THAT(noted.at(0).inputSources, ElementsAre(Pair("b", "up_1.weight")));
    EXPECT_THAT(trace(R"(primals_1: "f32[4, 8]", primals_2: "f32[8]")").at(0).inputSources, IsEmpty());
    EXPECT_THAT(trace(R"(primals_1: "f32[8]")").at(0).inputSources, IsEmpty());
}

TEST_F(TorchTrace, ReadsGraphBreaksAndRecompiles) {
    Log log{"V0101 10:00:00.000000 7 torch/a.py:1] {\"str\": [\"/m.py\", 0]}\n"};
    log.artifact("recompile_reasons", "[\n\"0/0: size mismatch \"\n]").start(0);
    log.artifact("dynamo_graph_break_reason",
                 "Graph break in user code at /m.py:9\nGraph Break Reason: Failed to trace print\n"
                 "  Explanation: none\nUser code traceback:\n  File \"/m.py\", line 9, in f\n    print(x)\n");
    const std::vector<TraceEvent> events = read(log.end().text).at(0).events;
    ASSERT_EQ(events.size(), 2U);
    EXPECT_EQ(events[0], (TraceEvent{TraceEvent::Kind::Recompile, "0/0: size mismatch", "0/0: size mismatch",
                                     "/m.py", 5}));
    EXPECT_EQ(events[1], (TraceEvent{TraceEvent::Kind::GraphBreak, "Failed to trace print", events[1].detail,
                                     "/m.py", 9, "print(x)"}));
}

TEST_F(TorchTrace, UntanglesRanksAndOtherOutput) {
    const std::string plain = inference();
    std::string ranks;
    for (const std::string_view line : split(trim(plain), '\n')) {
        ranks += fmt::format("[rank0]:{0}\r\nloss 0.3\r\n[rank1]: {0}\r\n", line);
    }
    const std::string expected = graphs(plain).at(0);
    EXPECT_THAT(graphs(ranks), ElementsAre(expected, expected));
    EXPECT_EQ(read(ranks).at(1).rank, 1);
    EXPECT_THAT(graphs(replaceAll(plain, "\tb\n", "\tb\nwarning:\n\tindented\n")), ElementsAre(expected));
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(TorchTrace, WarnsOnceOfEdits) {
    EXPECT_THAT(graphs(replaceAll(inference(), "0_inference", "9_inference")),
                ElementsAre("0/0 inference|a\n\nb|post 9_inference|['9_inference']"));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("checksum differs for 3 records")));
}

TEST_F(TorchTrace, NeverKeepsHalfARecord) {
    const std::string text = inference();
    for (size_t length = text.find('\n'); length + 2 < text.size(); ++length) {
        warnings.clear();
        for (const TraceCompilation& compilation : read(text.substr(0, length))) {
            EXPECT_EQ(compilation.graphs.at(0).readable, "a\n\nb") << length;
            EXPECT_THAT(compilation.graphs.at(0).wrapper, testing::AnyOf("", "# AOT ID: ['0_inference']"))
                << length;
        }
        EXPECT_THAT(warnings, ElementsAre(HasSubstr("cut off"))) << length;
    }
}

TEST_F(TorchTrace, HandsOverBeforeTheEndAndStops) {
    InputFile file("t.log", inference() + inference());
    int taken = 0;
    const auto take = [&](TraceCompilation&&) {
        ++taken;
        *job.stop = true;
    };
    EXPECT_THROW(readTorchTrace(file, take, job), Stopped);
    EXPECT_EQ(taken, 1);
}

} // namespace
} // namespace fusebench

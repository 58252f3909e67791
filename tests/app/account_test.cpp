// The account of a step: where its time goes, why the GPU waits, and who owns its memory.
#include "core/support/json.h"
#include "tests/helpers/dumps.h"
#include "tests/helpers/profile_text.h"

namespace fusebench::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Not;
using ::testing::StartsWith;

class Accounts : public DumpsTest, protected ProfileText {
protected:
    void importModel(const std::string& model) const { succeed({"import", unpack(model, "models.tar.xz")}); }

    double number(const std::string& select) const {
        return std::stod(parseCsv(succeed({"query", select})).at(0).begin()->second);
    }

    /// Three steps of 10 ms. `fill` is given the start of each.
    std::string writeSteps(const std::string& name, const std::function<void(double)>& fill, int rank = 0) {
        events.clear();
        for (int step = 0; step < 3; ++step) {
            event("user_annotation", fmt::format("ProfilerStep#{}", step), 10'000.0 * step, 10'000);
            fill(10'000.0 * step);
        }
        return write(name, fmt::format(R"({{"schemaVersion": 1, "distributedInfo": {{"rank": {}}},
            "deviceProperties": [{{"id": 0, "name": "NVIDIA H200"}}], "traceEvents": {}}})",
                                       rank, text()));
    }

    void matmul(double launched, double start, double duration) {
        op("aten::mm", launched, 10,
           R"("Input Dims": [[8192, 4096], [4096, 8192]], "Input type": ["c10::BFloat16", "c10::BFloat16"])");
        launch("nvjet_gemm", launched + 1, start, duration, "kernel", R"(, "device": 0, "stream": 7)");
    }

    void line(int number, double start, double duration) {
        event("python_line", "line", start, duration,
              fmt::format(R"("file": "/app/train.py", "line": {})", number));
    }
};

TEST_F(Accounts, ModulesAndIdleTimeAddUpToTheStepAndMostOfItHasAName) {
    for (const char* model : {"llama_train", "vit_train", "llama_decode"}) {
        succeed({"import", unpack(model, "models.tar.xz"), "--run", model});
        const double busyUs = number("SELECT sum(time_us) FROM modules");
        const double profiledUs = number("SELECT avg(span_us - idle_us) FROM steps");
        EXPECT_NEAR(busyUs, profiledUs, 0.05 * profiledUs) << model;
        EXPECT_GT(number("SELECT sum(time_us) FROM modules WHERE module != ''"), 0.8 * busyUs) << model;
        EXPECT_NEAR(number("SELECT sum(time_us) FROM source_lines"), busyUs, 0.1) << model;
        EXPECT_NEAR(number("SELECT (SELECT sum(share) FROM modules) + (SELECT sum(share) FROM idle)"), 1,
                    1e-4)
            << model;
    }
}

TEST_F(Accounts, LayersAreFoldedBackwardKernelsGoToTheirForwardsModuleAndItSaysWhatItInferred) {
    importModel("llama_train");
    EXPECT_THAT(lines("modules", {"module", "phase"}),
                IsSupersetOf({"model.model.layers.*.mlp.down_proj|forward",
                              "model.model.layers.*.mlp.down_proj|backward",
                              "model.model.layers.*.self_attn|backward"}));
    // Its two gradients are a matmul each, of the forward's size.
    const std::string ofLayer = "SELECT time_us FROM modules WHERE module LIKE '%down_proj' AND phase = ";
    EXPECT_NEAR(number(ofLayer + "'backward'") / number(ofLayer + "'forward'"), 2, 0.4);
    EXPECT_THAT(succeed({"summary"}), HasSubstr("Modules are inferred"));
    EXPECT_LT(number("SELECT max(of_limit) FROM library_calls"), 1);
    EXPECT_THAT(lines("memory_owners", {"owner"}), IsSupersetOf({"parameters", "saved activations"}));
}

TEST_F(Accounts, AKernelsRepeatsGoToTheModulesOfTheirParameters) {
    importModel("resnet_train"); // Its files give the nodes of each kernel's first call alone.
    const std::string ofForward = "SELECT launches FROM modules WHERE phase = 'forward' AND module = ";
    for (const std::string norm : {"bn1", "bn2"}) {
        EXPECT_EQ(number(ofForward + "'model.layer1.*." + norm + "'"), 2 * 5) << norm;
    }
    EXPECT_EQ(number(ofForward + "'model.layer1.*.conv3'"), 2 * 2)
        << "a cast and a convolution in each block";
}

TEST_F(Accounts, AProfileAloneGivesLibraryCallsTheirShapeAndRate) {
    succeed({"import", writeSteps("profile.json", [&](double start) { matmul(start, start + 5, 1000); })});
    const Record call = table("library_calls").at(0);
    EXPECT_EQ(call.at("shape"), "8192×8192×4096 bf16");
    EXPECT_NEAR(std::stod(call.at("tflop_s")), 2.0 * 8192 * 8192 * 4096 / 1e9, 0.01);
    EXPECT_EQ(call.at("bound"), "arithmetic");
}

TEST_F(Accounts, IdleTimeGoesToWhatTheHostWasDoingAtItsLine) {
    succeed({"import", writeSteps("profile.json", [&](double start) {
                 line(10, start, 3000);
                 event("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
                       start, 3000);
                 line(11, start + 3000, 100);
                 matmul(start + 3000, start + 3005, 4000);
                 line(12, start + 3100, 3910);
                 op("aten::item", start + 3100, 3910);
                 event("cuda_runtime", "cudaStreamSynchronize", start + 3110, 3895);
                 line(13, start + 7010, 500);
                 op("aten::view", start + 7010, 500);
                 line(14, start + 7510, 2490);
             })});
    EXPECT_THAT(lines("findings", {"kind", "line"}),
                ElementsAre("data_loading|10", "host_code|14", "sync|12"));
    EXPECT_THAT(lines("idle", {"cause", "profiled_us"}),
                IsSupersetOf({"data_loading|3000", "host_code|2490"}));
    EXPECT_THAT(lines("source_lines", {"line", "time_us"}), ElementsAre("11|4000"));
}

TEST_F(Accounts, ACollectivesWaitGoesToTheLateRank) {
    for (const int rank : {0, 1}) {
        const double workUs = rank == 0 ? 5000 : 9000;
        writeSteps(
            fmt::format("job/rank{}.json", rank),
            [&](double start) {
                matmul(start, start + 5, workUs);
                op("c10d::allreduce_", start + 20, 10);
                launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", start + 21, start + 5 + workUs,
                       9990 - workUs, "kernel", R"(, "device": 0, "stream": 20)");
            },
            rank);
    }
    succeed({"import", path("job")});
    EXPECT_THAT(lines("idle", {"cause", "time_us"}), IsSupersetOf({"late_rank|4000", "communication|990"}));
    EXPECT_EQ(lines("findings", {"subject"}).at(0), "The other ranks wait for rank 1");
}

TEST_F(Accounts, AWaitForACollectiveOfTheHostIsNoPython) {
    succeed({"import", writeSteps("profile.json", [&](double start) {
                 matmul(start, start + 5, 3000);
                 event("user_annotation", "gloo:all_reduce", start + 3100, 6800);
             })});
    EXPECT_EQ(lines("findings", {"subject"}).at(0), "No computation hides gloo:all_reduce");
}

TEST_F(Accounts, TheHostsWaitForACollectiveGoesToTheLateRankToo) {
    for (const int rank : {0, 1}) {
        const double workUs = rank == 0 ? 3000 : 8000;
        const auto step = [&](double start) {
            matmul(start, start + 5, workUs);
            event("user_annotation", "gloo:all_reduce", start + workUs + 100, 9800 - workUs);
        };
        writeSteps(fmt::format("job/rank{}.json", rank), step, rank);
    }
    succeed({"import", path("job")});
    EXPECT_THAT(lines("idle", {"cause", "time_us"}), IsSupersetOf({"late_rank|5000", "communication|1800"}));
    EXPECT_EQ(lines("findings", {"subject"}).at(0), "The other ranks wait for rank 1");
}

TEST_F(Accounts, ABackwardOpHasItsForwardsLineThoughTheClocksDiffer) {
    succeed({"import", writeSteps("profile.json", [&](double start) {
                 line(1, start, 105);
                 line(2, start + 105, 395);
                 op("aten::linear", start + 100, 300, R"("Sequence number": 7)");
                 line(3, start + 500, 500);
                 op("autograd::engine::evaluate_function: MmBackward0", start + 600, 300,
                    R"("Sequence number": 7)");
                 matmul(start + 700, start + 705, 3000);
             })});
    EXPECT_THAT(lines("library_calls", {"line"}), ElementsAre("2"));
}

TEST_F(Accounts, TheClockedStepIsTheHeadlineAndAnEstimateSaysThatItIsOne) {
    const std::string folder = unpack("llama_decode", "models.tar.xz");
    EXPECT_THAT(succeed({"summary", folder}), HasSubstr("A step takes an estimated"));
    write("llama_decode/step_times.json",
          R"({"fusebench_wall_us": [3499, 3500, 3501], "device_model": "NVIDIA H200", "rank": null})");
    EXPECT_THAT(succeed({"summary", folder}),
                HasSubstr("A step takes 3.500 ms, and the GPU is busy for 18%"));
}

TEST_F(Accounts, OpsThatWereSlowUnderTheProfilerDoNotHideALoaderOnTheCpu) {
    writeSteps("job/profile.json", [&](double start) {
        event("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", start, 3000);
        op("aten::mm", start + 3000, 7000);
    });
    write("job/step_times.json",
          R"({"fusebench_wall_us": [3999, 4000, 4001], "device_model": "host", "rank": null})");
    EXPECT_THAT(succeed({"summary", path("job")}), HasSubstr("A step takes 4.000 ms"));
    EXPECT_THAT(lines("idle", {"cause", "time_us"}), Contains("data_loading|3000"));
}

TEST_F(Accounts, KernelsThatACudaGraphReplaysKeepTheirModules) {
    const std::string folder = unpack("llama_decode", "models.tar.xz");
    succeed({"import", folder, "--run", "launched"});
    const auto launched = lines("modules", {"module", "launches"});
    // The same kernels, with nothing on the host but one launch for each call of the graph.
    const std::string file = findFile(folder, "profile");
    Json trace = Json::parse(readFile(file));
    Json kept = Json::array();
    std::map<double, int> launches;
    for (const Json& each : trace.at("traceEvents")) {
        if (each.value("cat", "") == "cpu_op" &&
            each.value("name", "").starts_with("## Call CompiledFxGraph")) {
            const int link = launches[each.at("ts")] = count(launches) + 1;
            Json replay = each;
            replay.update(
                {{"cat", "cuda_runtime"}, {"name", "cudaGraphLaunch"}, {"args", {{"correlation", link}}}});
            kept.push_back(each);
            kept.push_back(replay);
        }
    }
    for (Json each : trace.at("traceEvents")) {
        if (each.value("cat", "") == "kernel" && each.at("ts") > launches.begin()->first) {
            each["args"] = {{"device", 0},
                            {"correlation", std::prev(launches.upper_bound(each.at("ts")))->second}};
            kept.push_back(each);
        }
    }
    trace["traceEvents"] = kept;
    writeFile(file, trace.dump());
    succeed({"import", folder, "--run", "replayed"});
    for (const std::string& module : launched) {
        if (module.find("_proj") != std::string::npos) {
            EXPECT_THAT(lines("modules", {"module", "launches"}), Contains(module));
        }
    }
    EXPECT_THAT(lines("findings", {"advice"}), Not(Contains(StartsWith("Use CUDA graphs"))));
}

TEST_F(Accounts, CompareNamesTheOpAndTheIdleCauseThatGrew) {
    for (const auto& [run, extraUs] : {std::pair("before", 0.0), {"after", 2000.0}}) {
        succeed({"import", "--name", "m", "--run", run,
                 writeSteps(fmt::format("{}.json", run), [&](double start) {
                     event("user_annotation", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__",
                           start, 1000 + extraUs);
                     matmul(start + 1000 + extraUs, start + 1005 + extraUs, 4000 + extraUs / 2);
                     op("aten::view", start + 1010 + extraUs, 8990 - extraUs);
                 })});
    }
    EXPECT_THAT(succeed({"compare", "before", "after"}),
                AllOf(HasSubstr("data_loading"), HasSubstr("8192×8192×4096 bf16")));
}

TEST_F(Accounts, CompareListsTheVersionsThatChanged) {
    for (const char* version : {"torch-2.4-cpu", "torch-2.14-cpu"}) {
        succeed({"import", unpack(version), "--run", version, "--name", "m"});
    }
    const Json settings =
        Json::parse(succeed({"compare", "torch-2.4-cpu", "torch-2.14-cpu", "--json"})).at("settings");
    const auto torch =
        std::ranges::find_if(settings, [](const Json& each) { return each.at("name") == "torch"; });
    ASSERT_NE(torch, settings.end());
    EXPECT_THAT(torch->at("before").get<std::string>(), StartsWith("2.4"));
    EXPECT_THAT(torch->at("after").get<std::string>(), StartsWith("2.14"));
}

TEST_F(Accounts, TheExportedTraceHasEveryLaunchAndNoBarsThatOverlapOnATrack) {
    importModel("llama_train");
    succeed({"timeline", "-o", path("step.json")});
    std::map<int, std::string> tracks;
    std::map<int, double> endsUs;
    int launches = 0;
    const Json trace = Json::parse(readFile(path("step.json")));
    for (const Json& each : trace.at("traceEvents")) {
        if (each.at("name") == "thread_name") {
            tracks[each.at("tid")] = each.at("args").at("name");
        } else if (each.at("ph") == "X") {
            const int track = each.at("tid");
            EXPECT_GE(each.at("ts").get<double>() + 1e-6, endsUs[track]) << each;
            endsUs[track] = each.at("ts").get<double>() + each.at("dur").get<double>();
            launches += tracks.at(track).starts_with("Stream") || tracks.at(track) == "Kernels" ? 1 : 0;
        }
    }
    EXPECT_EQ(launches, number("SELECT sum(launches) FROM modules"));
    succeed({"import", unpack("layernorm_train"), "--run", "unprofiled"});
    expectRefused({"timeline", "-o", path("none.json")}, "profile");
}

} // namespace
} // namespace fusebench::testing

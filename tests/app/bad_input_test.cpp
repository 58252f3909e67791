// Bad input gets one line that names the cause and exit status 2, and the database stays as it was.
#include "core/support/text.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"
#include "tests/helpers/program.h"

#include <SQLiteCpp/Database.h>

namespace fusebench::testing {
namespace {

using ::testing::HasSubstr;

class BadInput : public ProgramTest {
protected:
    const std::string good = fixture("suite/rope/model__0_inference_0.0/fx_graph_readable.py");
};

TEST_F(BadInput, GraphFiles) {
    const std::string text = readFile(good);
    for (const bool hasDatabase : {false, true}) {
        for (const char* command : {"import", "compile", "run", "tune"}) {
            expectRefused({command, good, path("missing.py")}, "missing.py: cannot be read: No such file");
            expectRefused({command, write("empty.py", "")}, "empty.py: the file is empty");
            expectRefused({command, write("binary.py", std::string("\x7f"
                                                                   "ELF\2\1\1\0\0\0\0\0\0\0\0\0\3\0>\0",
                                                                   20))},
                          "binary.py: the file is binary");
            expectRefused({command, write("cut.py", text.substr(0, text.find("[0, 2, 1, 3]") + 5))},
                          "cut.py:4: ");
            expectRefused({command, write("short.py", text.substr(0, text.rfind("        return")))},
                          "the file is cut off");
        }
        EXPECT_EQ(std::filesystem::exists(database()), hasDatabase);
        succeed({"import", good});
    }
}

TEST_F(BadInput, OneBrokenFileDoesNotStopAFolder) {
    write("all/a/fx_graph_readable.py", "def forward(self, x):\n    y = f(z)\n    return y\n");
    expectRefused({"import", path("all")}, "fx_graph_readable.py:2: z is used but never defined");
    write("all/b/fx_graph_readable.py", readFile(good));
    EXPECT_THAT(fusebench({"import", path("all")}).errors, HasSubstr("this file is skipped"));
    EXPECT_EQ(table("graphs").size(), 1U);
}

TEST_F(BadInput, AnAbsurdSizeCostsOnlyItsFile) {
    const auto wrapper = [](const std::string& sizes) {
        return "#\nimport torch\nfrom torch._inductor import x\nasync_compile = AsyncCompile()\ndef "
               "call(args):\n    buf0 = empty_strided_cuda((" +
               sizes + "), (4294967296, 1), torch.float32)\n    return (buf0, )\n";
    };
    const auto graph = [](const std::string& sizes) {
        return graphText("x: \"f32[" + sizes + "]\"", {"return (x,)"});
    };
    for (const auto& [sizes, cause] : {std::pair("4294967296, 4294967296", "overflows 64 bits"),
                                       {"65536, 4294967296", "the limit of 64 TiB"}}) {
        const std::string folder = "all/" + std::to_string(std::string(cause).size());
        expectRefused({"import", write(folder + "a/output_code.py", wrapper(sizes))}, "output_code.py:6: ");
        expectRefused({"import", path(folder + "a")}, cause);
        expectRefused({"import", write(folder + "b/fx_graph_readable.py", graph(sizes))}, cause);
    }
    const std::string ones = join(std::vector<std::string>(257, "1"), ", ");
    expectRefused({"import", write("rank.py", graph(ones))},
                  "rank.py:2: a tensor is over the limit of 256 dim");
    write("all/good/fx_graph_readable.py", readFile(good));
    EXPECT_THAT(fusebench({"import", path("all")}).errors, HasSubstr("this file is skipped"));
    EXPECT_EQ(table("graphs").size(), 1U);

    write("all/late/output_code.py",
          replaceAll(wrapper("4096, 4294967296"), "    return (buf0, )",
                     "    buf1 = extern_kernels.convolution(buf0)\n    assert_size_stride(buf1, (8192, "
                     "4294967296), (4294967296, 1))\n    return (buf1, )"));
    EXPECT_THAT(fusebench({"import", path("all/late"), path("all/good")}).errors,
                HasSubstr("64 TiB; so Inductor's plan is missing"));
}

TEST_F(BadInput, Devices) {
    expectRefused({"tune", good, "--device", "tpu"}, "'tpu' is not a device");
    expectRefused({"tune", good, "--device", "cpu,"}, "'' is not a device");
    expectRefused({"run", good, "--device", "cuda:99"}, "there is no GPU");
    const CommandResult hidden = runCommand({"env", "CUDA_VISIBLE_DEVICES=", programFolder() / "fusebench",
                                             "tune", good, "--device", "cuda:0", "--db", database()});
    EXPECT_EQ(hidden.status, 2);
    EXPECT_THAT(hidden.errors, HasSubstr("there is no GPU for cuda:0"));
}

TEST_F(BadInput, Flags) {
    expectRefused({}, "give a command");
    expectRefused({"tune"}, "holds no graph");
    expectRefused({"tune", good, "--budget", "soon"}, "--budget takes a time");
    expectRefused({"tune", good, "--top", "0"}, "--top takes");
    expectRefused({"tune", good, "--cache", "hot"}, "cold, warm");
    expectRefused({"tune", good, "--kernel", "nothing"}, "there is no kernel 'nothing'; there are: fused_");
    expectRefused({"compile", good, "--set", "fusoin=off"}, "no setting 'fusoin'");
    expectRefused({"compile", good, "--frobnicate"}, "--frobnicate");
    succeed({"import", good});
    expectRefused({"export", "kernel"}, "there is no table 'kernel'");
    expectRefused({"export", "graphs", "--run", "x"}, "there is no run 'x'");
    expectRefused({"export", "graphs", "-o", database()}, "this is the database");
    expectRefused({"export", "graphs", "-o", path("no/such/folder.csv")}, "cannot be written");
}

TEST_F(BadInput, Tensors) {
    const std::string graph = write("g.py", graphText("x: \"f32[2]\", i: \"i64[1]\"",
                                                      {"y = aten.gather.default(x, 0, i)", "return (y,)"}));
    write("fx_graph_runnable.py", "def load_args(reader):\n    reader.tensor(buf0, (2,))\n    "
                                  "reader.tensor(buf1, (1,), dtype=torch.int64)\n");
    const auto refuse = [&](const std::string& bytes, const std::string& cause) {
        expectRefused({"run", graph, "--device", "cpu", "--inputs", write("in.safetensors", bytes),
                       "--outputs", path("out")},
                      cause);
        EXPECT_FALSE(std::filesystem::exists(path("out")));
    };
    NamedTensors tensors{{"x", HostTensor::zeros(DType::F16, {2})}};
    refuse(writeSafetensors(tensors), "x is f16[2], but the graph needs f32[2]");
    tensors["x"] = HostTensor::zeros(DType::F32, {2});
    refuse(writeSafetensors(tensors), "there is no tensor i");
    tensors["i"] = HostTensor::zeros(DType::I64, {1});
    tensors["i"].set(0, Scalar::ofInteger(2));
    const std::string bytes = writeSafetensors(tensors);
    refuse(bytes, "an index is out of range");
    refuse(bytes.substr(0, bytes.size() - 1), "in.safetensors: ");
    std::filesystem::resize_file(path("in.safetensors"), std::uintmax_t{1} << 40);
    expectRefused({"run", graph, "--device", "cpu", "--inputs", path("in.safetensors")},
                  "over the limit of 2.0 GiB");
}

TEST_F(BadInput, Databases) {
    write("data/test.db", "These are my notes, and no database at all.\n");
    expectRefused({"import", good}, "not a Fusebench database");
    write("data/test.db", "x");
    expectRefused({"import", good}, "not a Fusebench database");
    std::filesystem::remove(database());
    SQLite::Database(database(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE)
        .exec("CREATE TABLE bookmarks (url)");
    expectRefused({"import", good}, "another program's");
    write("data/test.db", "");
    succeed({"import", good});
    SQLite::Database(database(), SQLite::OPEN_READWRITE).exec("PRAGMA user_version = 99");
    expectRefused({"runs"}, "a later Fusebench wrote this database (format 99)");
    SQLite::Database(database(), SQLite::OPEN_READWRITE).exec("PRAGMA user_version = -1");
    expectRefused({"runs"}, "this database is damaged");
}

TEST_F(BadInput, AnotherProgramsWriteAheadLogIsLeftAlone) {
    SQLite::Database other(path("other.db"), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    other.exec("PRAGMA journal_mode = WAL; CREATE TABLE bookmarks (url)");
    write("data/test.db", readFile(path("other.db")));
    const std::string log = write("data/test.db-wal", readFile(path("other.db-wal")));
    expectRefused({"runs"}, "another program's");
    EXPECT_TRUE(readFile(log) == readFile(path("other.db-wal")));
}

} // namespace
} // namespace fusebench::testing

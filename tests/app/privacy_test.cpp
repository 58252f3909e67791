// What is nobody else's business stays out of the database, and what is deleted is gone.
#include "core/formats/trace/secrets.h"
#include "core/support/text.h"
#include "tests/helpers/triton.h"

namespace fusebench::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Privacy : public TritonTest {
protected:
    /// Stored dumps are not compressed, so a search of the bytes finds all.
    std::vector<Path> filesWith(const std::string& secret, const std::string& folder) const {
        std::vector<Path> files;
        for (const Path& file : fs::recursive_directory_iterator(path(folder))) {
            if (fs::is_regular_file(file) && readFile(file).find(secret) != std::string::npos) {
                files.push_back(file);
            }
        }
        return files;
    }
};

TEST(Secrets, OnlyKnownSettingsAndNamesOfInputsStay) {
    EXPECT_EQ(
        maskEnvironment("os.environ['TORCHSERVE_API_KEY'] = 'k'\nos.environ['TORCH_LOGS'] = 'fusion'\n"),
        "os.environ['TORCHSERVE_API_KEY'] = '...'\nos.environ['TORCH_LOGS'] = 'fusion'\n");
    EXPECT_EQ(maskGuards(R"(0/0: L['prompt'] == 'it\'s' or L['all'] == ["me"])"),
              R"(0/0: L['prompt'] == '...' or L['all'] == ["..."])");
    EXPECT_EQ(maskGuards("tensor 'L['cache']['my words']' size mismatch at index 0"),
              "tensor 'L['cache']['...']' size mismatch at index 0");
}

TEST_F(Privacy, ACaptureKeepsNoKeyAndNoPrompt) {
    const std::string script = write("serve.py", R"(import os, torch
@torch.compile
def answer(x, prompt):
    return x * len(prompt)
for extra in ("", "!"):
    answer(torch.ones(4), os.environ["PROMPT"] + extra)
try:
    torch.compile(lambda x, prompt: x + float(prompt))(torch.ones(4), os.environ["PROMPT"])
except ValueError:
    pass
)");
    succeed({"capture", "--keep", path("kept"), "--", "env", "TORCHSERVE_API_KEY=hunter2",
             "PROMPT=dear diary", "TORCHINDUCTOR_CACHE_DIR=" + path("cache"), torchPython(), script});
    EXPECT_THAT(lines("dynamo_events", {"reason"}), Contains(HasSubstr("prompt == '...'")));
    for (const char* folder : {"data", "kept"}) {
        EXPECT_FALSE(filesWith("TORCHSERVE_API_KEY", folder).empty());
        EXPECT_THAT(filesWith("hunter2", folder), ElementsAre());
        EXPECT_THAT(filesWith("dear diary", folder), ElementsAre());
    }
    EXPECT_EQ(fs::status(database()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    const auto events = lines("dynamo_events", {"compile_id", "reason"});
    EXPECT_THAT(fusebench({"import", path("kept"), "--run", "again"}).errors,
                ::testing::Not(HasSubstr("cut off")));
    EXPECT_EQ(table("graphs").size(), 2U);
    EXPECT_EQ(lines("dynamo_events", {"compile_id", "reason"}), events);
}

TEST_F(Privacy, ADeletedRunLeavesNothingInTheFileAndTheOthersWhole) {
    const auto tuneAs = [&](const std::string& name, const std::string& op) {
        const std::string graph = graphText(
            name + R"(_input: "f32[64]")",
            {name + "_node = aten." + op + ".default(" + name + "_input)", "return (" + name + "_node,)"});
        succeed({"tune", write(name + "_model/fx_graph_readable.py", graph), "--run", name + "_run",
                 "--device", "cpu", "--baseline-only"});
    };
    tuneAs("public", "cos");
    const auto kept = table("trials");
    tuneAs("private", "erfc");
    succeed({"import", unpack("layernorm_train"), "--run", "private_run"});
    succeed({"runs", "--delete", "private_run"});
    for (const char* trace : {"private_", "erfc", "layernorm", "layer_norm"}) {
        EXPECT_THAT(filesWith(trace, "data"), ElementsAre()) << trace;
    }
    EXPECT_EQ(table("trials"), kept);
    EXPECT_EQ(integrityOf(database()), "ok");
    expectRefused({"runs", "--delete", "private_run"}, "private_run");
}

} // namespace
} // namespace fusebench::testing

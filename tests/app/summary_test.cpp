// A model at a glance, SQL over its tables, and files for those who do not have Fusebench.
#include "core/inductor/imported_plan.h"
#include "core/plan/memory.h"
#include "core/store/dumps.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "core/workbench/document.h"
#include "tests/helpers/dumps.h"

namespace fusebench::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

double sumOf(const Json& rows, const char* column) {
    double sum = 0;
    for (const Json& row : rows) {
        sum += row.at(column).is_null() ? 0 : row.at(column).get<double>();
    }
    return sum;
}

class Summaries : public DumpsTest {
protected:
    /// Within a folder, a graph is known by how it frees its operands.
    void writePrinted(const std::string& name, int layers) const {
        write(name, replaceAll(transformerText(layers), "(tokens)", "(tokens);  tokens = None"));
    }

    Json summary(const std::string& folder) const {
        return Json::parse(succeed({"summary", folder, "--json"}));
    }
};

TEST_F(Summaries, AProfileGivesTimesThatAddUpToTheStep) {
    const Json result = summary(unpack("gpt_block_infer"));
    EXPECT_THAT(result.at("notes").at(0).get<std::string>(),
                HasSubstr("imported from a profile on NVIDIA H200"));
    EXPECT_NEAR(sumOf(result.at("kinds"), "share"), 1, 1e-6);
    EXPECT_EQ(result.at("kinds").at(0).at("kind"), "matmuls");
    // It is one of the profile's two calls.
    const Record range =
        parseCsv(succeed({"query", "SELECT sum(min_us * calls) / 2 AS least, sum(max_us * calls) / 2 "
                                   "AS most FROM profile_kernels"}))
            .at(0);
    EXPECT_GE(sumOf(result.at("kernels"), "time_us"), std::stod(range.at("least")));
    EXPECT_LE(sumOf(result.at("kernels"), "time_us"), std::stod(range.at("most")));
    EXPECT_EQ(sumOf(result.at("peak"), "total_bytes"), std::stod(table("graphs").at(0).at("peak_bytes")));
    const Json& findings = result.at("findings");
    ASSERT_FALSE(findings.empty());
    EXPECT_EQ(findings[0].at("kind"), "missed_fusion");
    EXPECT_LT(sumOf(findings, "share"), 1);
}

TEST_F(Summaries, WithNoTimesItRanksByBytesAndSaysSoUntilEveryKernelIsTuned) {
    const std::string graph = fixture("numerics/cross_entropy_tiny");
    Json result = summary(graph);
    EXPECT_THAT(result.at("notes").at(0).get<std::string>(), HasSubstr("Estimated from the bytes"));
    EXPECT_TRUE(result.at("kernels").at(0).at("time_us").is_null());
    EXPECT_GE(result.at("kernels").at(0).at("bytes_moved"), result.at("kernels").at(1).at("bytes_moved"));
    succeed({"tune", "--device", "cpu", "--baseline-only", "--top", "1"});
    EXPECT_THAT(succeed({"summary"}), AllOf(HasSubstr("Estimated"), Not(HasSubstr("µs"))));
    succeed({"tune", "--device", "cpu", "--baseline-only"});
    result = summary(graph);
    EXPECT_THAT(result.at("notes").at(0).get<std::string>(), HasSubstr("measured kernel by kernel"));
    EXPECT_GT(result.at("kernels").at(0).at("time_us"), 0);
}

// Its backward graph takes each layer's query, key and value as views of one tensor, and may write
// over the logits.
TEST_F(Summaries, BothComputedPeaksOfGpt2AreJustBelowItsSnapshots) {
    useGpt2Database();
    const double measured = std::stod(table("snapshot_peak").at(0).at("peak_bytes"));
    const Database stored(database(), Database::Access::Read);
    const Evidence evidence = readEvidence(loadDump(stored, listAllGraphs(database()).back()), {});
    ASSERT_EQ(evidence.phase, Phase::Backward);
    for (const Plan& plan : {importPlan(evidence, "backward"), compile(*evidence.readable, {}).plan}) {
        EXPECT_LE(*peakBytes(plan), measured);
        EXPECT_GE(*peakBytes(plan), 0.95 * measured);
    }
    EXPECT_EQ(lines("graphs", {"peak_bytes"}, {"--origin", "inductor", "--graph", "backward"}).at(0),
              std::to_string(*peakBytes(importPlan(evidence, "backward"))));
}

TEST_F(Summaries, BlamesNoKernelForTheCallersCacheAndPromisesNothingThatWasMeasuredToLose) {
    for (const char* origin : {"inductor", "native"}) {
        const Json result =
            Json::parse(succeed({"summary", unpack("kv_cache_update"), "--origin", origin, "--json"}));
        EXPECT_EQ(result.at("peak").at(0).at("made_by"), "inputs");
    }
    const Json findings = summary(unpack("matmul_epilogue")).at("findings");
    EXPECT_EQ(findings.size(), 2U);
    EXPECT_EQ(sumOf(findings, "share"), 0);
}

TEST_F(Summaries, CountsNoJointGraphBesideItsHalves) {
    writePrinted("net/Forward graph 0.py", 1);
    writePrinted("net/Joint graph 0.py", 2);
    const Json result = summary(path("net"));
    EXPECT_THAT(result.at("notes").at(0).get<std::string>(), HasSubstr("Left out: 1 graph"));
    EXPECT_EQ(sumOf(result.at("kernels"), "calls"), table("calls", {"--graph", "Forward*"}).size());
}

TEST_F(Summaries, CountsAGraphThatOnlySoundsJoint) {
    writePrinted("net/joint_embedding.py", 1);
    writePrinted("net/disjoint_graph.py", 2);
    const Json result = summary(path("net"));
    EXPECT_EQ(sumOf(result.at("kernels"), "calls"), table("calls").size());
}

TEST_F(Summaries, FindsAScatterThatCopiesAndNotOneInPlace) {
    for (const char* origin : {"inductor", "native"}) {
        const auto findings = [&](const std::string& model) {
            return succeed({"summary", unpack(model), "--origin", origin});
        };
        EXPECT_THAT(findings("scatter_into_input_view"),
                    ::testing::AllOf(HasSubstr("scatter copies"), HasSubstr("index_put_")))
            << origin;
        EXPECT_THAT(findings("kv_cache_update"), Not(HasSubstr("scatter copies"))) << origin;
    }
}

TEST_F(Summaries, AQuerySeesTheExportedTablesAndCanOnlyRead) {
    succeed({"import", unpack("layernorm_train")});
    const auto rows =
        parseCsv(succeed({"query", "SELECT count(*) AS n, '=1+1' AS text, -2 AS x FROM Decisions"}));
    EXPECT_THAT(rows, ElementsAre(Record{
                          {"n", std::to_string(table("decisions").size())}, {"text", "'=1+1"}, {"x", "-2"}}));
    EXPECT_EQ(Json::parse(succeed({"query", "SELECT count(*) AS n FROM store.runs", "--json"})).at(0).at("n"),
              1);
    for (const std::string& sql : std::vector<std::string>{
             "DELETE FROM store.runs", "DROP TABLE store.plans", "PRAGMA store.user_version = 9",
             "ATTACH '" + path("other.db") + "' AS other", "VACUUM INTO '" + path("other.db") + "'",
             "WITH a AS (SELECT 1) INSERT INTO store.runs SELECT * FROM store.runs"}) {
        expectRefused({"query", sql}, "can only read");
    }
    EXPECT_FALSE(std::filesystem::exists(path("other.db")));
    expectRefused({"query", "SELECT 1; SELECT 2"}, "one SELECT");
    expectRefused({"query", "SELECT absent FROM kernels"}, "no such column: absent");
    expectRefused({"query", "SELECT 1", "-o", database()}, "database");
}

TEST_F(Summaries, AReportStandsAloneAndUsersTextStaysText) {
    const std::string name = R"(<script>"a"&amp;\N)";
    succeed({"import", unpack("gpt_block_infer"), "--name", name});
    succeed({"report", "-o", path("report.html")});
    const std::string html = readFile(path("report.html"));
    EXPECT_THAT(html, AllOf(HasSubstr("&#60;script&#62;&#34;a&#34;&#38;amp;"), HasSubstr("<svg"),
                            HasSubstr("imported from a profile"),
                            HasSubstr(table("kernels")[0].at("kernel_name"))));
    for (const char* outside : {"<script", "src=", "href=", "@import", "url("}) {
        EXPECT_EQ(html.find(outside), std::string::npos) << outside;
    }
    succeed({"draw", "-o", path("graph.dot")});
    EXPECT_THAT(readFile(path("graph.dot")), HasSubstr(R"(<script>\"a\"&amp;amp;\\N)"));
}

TEST_F(Summaries, DrawFoldsLayersUnlessAskedNotTo) {
    succeed({"import", write("net/fx_graph_readable.py", transformerText(12))});
    const auto drawn = [&](const std::string& file, std::vector<std::string> flags) {
        flags.insert(flags.begin(), {"draw", "-o", path(file)});
        succeed(flags);
        return readFile(path(file));
    };
    EXPECT_THAT(drawn("a.svg", {}), AllOf(HasSubstr("Layer 12 of 12"), Not(HasSubstr("exp_5"))));
    EXPECT_THAT(drawn("a.dot", {"--unfold"}), AllOf(HasSubstr("exp_5"), HasSubstr("fused_")));
    EXPECT_THAT(drawn("b.svg", {"--unfold", "--before-fusion"}),
                AllOf(HasSubstr("exp_5"), Not(HasSubstr("fused_"))));
    expectRefused({"draw", "-o", path("a.png")}, ".svg or .dot");
    succeed({"import", unpack("layernorm_train")});
    expectRefused({"draw", "-o", path("c.svg")}, "one graph");
}

} // namespace
} // namespace fusebench::testing

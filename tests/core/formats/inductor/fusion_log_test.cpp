#include "core/formats/inductor/fusion_log.h"

#include <gmock/gmock.h>

namespace fusebench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::vector<std::string> messages{
    "===== attempting fusion (1/10): 3 nodes =====",
    "fuse_nodes_once, candidates:",
    "  ExternKernelSchedulerNode(name='op0')",
    "  SchedulerNode(name='op1'), Pointwise(['[8]', 'origins=OrderedSet([relu, add])'])",
    "  SchedulerNode(name='op2'), Reduction(['[8]', 'sum', 'origins={sum_1}'])",
    "cannot fuse op0 with op1: node1 is extern or nop",
    ("can fuse (benchmark): fusing OrderedSet(['buf1']) with OrderedSet(['buf2']) cause "
     "\x1b[32m1.500\x1b[39mx speedup"),
    "fusing op1 with op2",
    "completed fusion round (1/10): fused 3 nodes into 2 nodes",
    "",
    "===== attempting fusion (2/10): 2 nodes =====",
    "fuse_nodes_once, candidates:",
    "  ExternKernelSchedulerNode(name='op0')",
    "cannot fuse (benchmark): fusing {'buf0'} with {'buf1', 'buf2'} cause 2.000x slowdown",
    "completed fusion round (2/10): fused 2 nodes into 2 nodes",
    "===== fusion complete (2 iterations) =====",
    "fusing op0 with op1_op2",
};

std::string logLine(const std::string& message, const std::string& rank = "") {
    return rank + "V0101 10:00:00.000000 7 torch/_inductor/scheduler.py:1] [3/1_1] [__fusion] " + message +
           "\n";
}

std::string wholeLog() {
    std::string text;
    for (const std::string& message : messages) {
        text += logLine(message);
    }
    return text;
}

class FusionLogs : public testing::Test {
protected:
    std::vector<FusionLog> read(const std::string& text) {
        InputFile file("out.txt", text);
        return readFusionLogs(file,
                              {.warn = [&](const std::string& warning) { warnings.push_back(warning); }});
    }

    std::vector<std::string> warnings;
};

TEST_F(FusionLogs, ReadsNodesVerdictsAndBenchmarks) {
    const auto logs =
        read("loss 0.3\n" + wholeLog() + "W] model__0_forward_1 debug trace: /a/model__0_forward_1.0\n");
    ASSERT_EQ(logs.size(), 1U);
    const FusionLog& log = logs[0];
    EXPECT_EQ(log.compileId, "3/1");
    EXPECT_EQ(log.line, 2);
    EXPECT_EQ(log.debugFolder, "model__0_forward_1.0");
    EXPECT_EQ(log.nodesBefore, 3);
    EXPECT_EQ(log.nodesAfter, 1);
    EXPECT_TRUE(log.complete);
    EXPECT_THAT(log.nodes, ElementsAre(FusionLogNode{"op0", "ExternKernelSchedulerNode"},
                                       FusionLogNode{"op1", "SchedulerNode", "Pointwise", {"relu", "add"}},
                                       FusionLogNode{"op2", "SchedulerNode", "Reduction", {"sum_1"}}));
    ASSERT_EQ(log.entries.size(), 4U);
    EXPECT_EQ(log.entries[0], (FusionLogEntry{1, "op0", "op1", false, "node1 is extern or nop"}));
    EXPECT_TRUE(log.entries[1].fused);
    EXPECT_EQ(log.entries[1].second, "op2");
    EXPECT_EQ(log.entries[1].benchmark, (FusionBenchmark{{"buf1"}, {"buf2"}, 1.5}));
    EXPECT_EQ(log.entries[2], (FusionLogEntry{2, "", "", false, messages[13],
                                              FusionBenchmark{{"buf0"}, {"buf1", "buf2"}, 0.5}}));
    EXPECT_EQ(log.entries[3], (FusionLogEntry{3, "op0", "op1_op2", true}));
    EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(FusionLogs, SeparatesGraphsAndInterleavedRanks) {
    std::string text;
    for (const std::string& message : messages) {
        text += logLine(message, "[rank0]:") + logLine(message, "[default1]:[rank9]:");
    }
    const auto logs = read(text + text);
    ASSERT_EQ(logs.size(), 4U);
    EXPECT_EQ(logs[2].rank, 0);
    EXPECT_EQ(logs[3].rank, 9);
    for (const FusionLog& log : logs) {
        EXPECT_EQ(log.entries, read(wholeLog())[0].entries);
    }
}

TEST_F(FusionLogs, DropsHalfALine) {
    const std::string text = wholeLog();
    const auto logs = read(text.substr(0, text.find("fusing op1 with op2") + 18));
    ASSERT_EQ(logs.size(), 1U);
    EXPECT_FALSE(logs[0].complete);
    EXPECT_EQ(logs[0].entries.size(), 1U);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("out.txt:1: the fusion log is cut off")));
}

TEST_F(FusionLogs, KeepsALogWhoseStartScrolledAway) {
    const std::string text = wholeLog();
    const auto logs = read(text.substr(text.find(logLine(messages[5]))));
    ASSERT_EQ(logs.size(), 1U);
    EXPECT_FALSE(logs[0].complete);
    EXPECT_EQ(logs[0].entries.size(), 4U);
    EXPECT_EQ(warnings.size(), 1U);
}

TEST_F(FusionLogs, FindsNothingInOtherText) {
    const std::string script = "lines = [line for line in log if '[__fusion]' in line]\n";
    EXPECT_THAT(read(script), IsEmpty());
    EXPECT_FALSE(looksLikeFusionLog(script));
    EXPECT_TRUE(looksLikeFusionLog(wholeLog()));
}

} // namespace
} // namespace fusebench

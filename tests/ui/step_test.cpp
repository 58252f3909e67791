// A whole step in the window: the summary, the timeline, the cards and the board.
#include "core/store/results.h"
#include "tests/helpers/machine.h"
#include "tests/ui/window.h"
#include "ui/state/step.h"
#include "ui/widgets/cards_view.h"
#include "ui/widgets/timeline_view.h"

#include <QAbstractButton>
#include <QApplication>
#include <QDialog>
#include <QMenu>
#include <fmt/core.h>

namespace fusebench::testing {
namespace {

class Llama : public Window {
protected:
    void SetUp() override { open(unpack("llama_train", "models.tar.xz")); }
};

TEST_F(Llama, NoClickShowsTheCostliestModule) {
    EXPECT_TRUE(find<TableView>("modules").isVisible());
    EXPECT_EQ(cell("modules", 0, "module") + " " + cell("modules", 0, "phase"),
              "layers.*.self_attn backward");
}

TEST_F(Llama, OneClickShowsWhyTheGpuIdles) {
    clickTab("Idle time");
    EXPECT_TRUE(find<TableView>("idle").isVisible());
    EXPECT_EQ(cell("idle", 0, "cause"), "kernel_gaps");
}

TEST_F(Llama, TwoClicksShowWhyTheSlowestKernelIsSlow) {
    clickTab("By kernel");
    clickRow("costliest", 0);
    EXPECT_THAT(text("inspector"), AllOf(HasSubstr("against a floor of"), HasSubstr("Cause: ")));
}

TEST_F(Llama, OneClickShowsTheLineToChange) {
    clickRow("findings", 0);
    EXPECT_THAT(text("inspector"), AllOf(HasSubstr("is_causal=True"), HasSubstr("sdpa_attention.py:158"),
                                         HasSubstr("scaled_dot_product_attention(")));
    EXPECT_TRUE(find<QAbstractButton>("try").isEnabled());
}

TEST_F(Llama, OneClickShowsWhoOwnsThePeak) {
    clickTab("Peak");
    EXPECT_TRUE(find<TableView>("owners").isVisible());
    EXPECT_THAT(text("peak line"), HasSubstr("saved activations"));
}

TEST_F(Llama, ABarSelectsItsCallEverywhereAndARangeGetsItsTotals) {
    clickTab("Timeline");
    auto& view = find<TimelineView>("timeline");
    const QRect backward = view.rectOf("backward");
    ASSERT_FALSE(backward.isNull());
    clickAt(view, backward.center());
    EXPECT_EQ(workspace.document()->report.graph.phase, Phase::Backward);
    EXPECT_TRUE(focus().call);

    const QPoint inset(4, 0);
    QTest::mousePress(&view, Qt::LeftButton, {}, backward.topLeft() + inset);
    QTest::mouseMove(&view, backward.topRight() - inset);
    QTest::mouseRelease(&view, Qt::LeftButton, {}, backward.topRight() - inset);
    settle();
    EXPECT_THAT(text("range line"), HasSubstr("is busy"));
    ASSERT_GT(rowsIn("range modules"), 3);
    for (int row = 0; row < rowsIn("range modules"); ++row) {
        EXPECT_EQ(cell("range modules", row, "phase"), "backward");
    }
}

TEST_F(Llama, TheGraphOpensOnCardsThatKeysGoThroughAndOpen) {
    clickTab("Graph");
    auto& view = find<CardsView>("cards");
    const Cards& cards = view.cards();
    EXPECT_THAT(cards.groups, ::testing::Contains(::testing::Field(&CardGroup::title, "layers ×4")));
    const auto start =
        std::ranges::find_if(cards.cards, [](const Card& card) { return !card.outputs.empty(); });
    clickAt(*view.viewport(), view.rectOf(static_cast<int>(start - cards.cards.begin())).center());
    QTest::keyClick(&view, Qt::Key_Down);
    settle();
    EXPECT_THAT(start->outputs, ::testing::Contains(cards.ofCalls.at(focus().call.value())));
    QTest::keyClick(&view, Qt::Key_Return);
    settle();
    EXPECT_TRUE(find<GraphView>("graph").isVisible());
}

TEST_F(Window, WithNoProfileTheTimelineSaysThatItsWidthsAreEstimated) {
    open(unpack("layernorm_train"));
    clickTab("Timeline");
    EXPECT_THAT(text("timeline caption"), HasSubstr("estimated"));
}

class Optimizing : public Window {
protected:
    void SetUp() override {
        Window::SetUp();
        if (!std::filesystem::exists(python_)) {
            GTEST_SKIP() << "PyTorch is not installed in build/torch";
        }
    }

    void optimizeAndOpenARegion() {
        click("optimize");
        type("Command", toQt(fmt::format(
                            R"(env "TORCHINDUCTOR_CACHE_DIR={}/cache" "{}" "{}" --steps 100000000)",
                            folder.path().string(), python_.string(), fixture("capture/train.py").string())));
        type("Budget", "10m");
        click("accept");
        EXPECT_EQ(page(), "results");
        EXPECT_THAT(text("results headline"), HasSubstr("A step on"));
        ASSERT_GE(rowsIn("board"), 2);
        EXPECT_THAT(cell("board", 0, "what"), AllOf(Not(""), Not(HasSubstr("region_"))));
        EXPECT_GT(std::stod(cell("board", 0, "native_us")), 0);
        clickRow("board", 0);
        EXPECT_EQ(page(), "tuning");
    }

private:
    Path python_ = programFolder().parent_path() / "torch/bin/python";
};

TEST_F(Optimizing, FillsTheBoardWithTheStepAndItsRegions) {
    optimizeAndOpenARegion();
}

TEST_F(Optimizing, ThroughALauncherTheRunIsCopiedHereWhileItGrows) {
    const Path there = folder.path() / "there.db";
    command("other hosts");
    type("Launcher", toQt(fmt::format(R"(env "FUSEBENCH_DB={}")", there.string())), true);
    bool hadEarlyRows = false;
    QTimer watch;
    QObject::connect(&watch, &QTimer::timeout, [&] {
        hadEarlyRows = hadEarlyRows || (rowsIn("board") > 0 && workspace.jobs().isRunning(measuringJob));
    });
    watch.start(200);
    optimizeAndOpenARegion();
    EXPECT_TRUE(hadEarlyRows);
    const auto trialsIn = [](const Path& path) {
        const Database database(path, Database::Access::Read);
        return countTrials(database, listRuns(database).back().id);
    };
    EXPECT_GT(trialsIn(there), 0);
    EXPECT_EQ(trialsIn(workspace.database()), trialsIn(there));
}

TEST_F(Window, OptimizesAndReadsCountersOnAGpu) {
    SKIP_WITHOUT_GPU();
    writeFile(folder.path() / "serve.py", R"(import torch
layers = torch.nn.Sequential(torch.nn.LayerNorm(32000), torch.nn.Softmax(-1)).cuda().bfloat16()
model, x = torch.compile(layers), torch.randn(2048, 32000, device="cuda", dtype=torch.bfloat16)
with torch.no_grad():
    while True:
        model(x)
)");
    workspace.findDevices();
    settle();
    click("optimize");
    type("Command", toQt(fmt::format(R"(python3 "{}/serve.py")", folder.path().string())));
    click("accept");
    EXPECT_THAT(text("results headline"), HasSubstr("A step on NVIDIA"));
    ASSERT_GE(rowsIn("board"), 1);
    EXPECT_GT(std::stod(cell("board", 0, "native_us")), 0);
    EXPECT_THAT(cell("board", 0, "what"), HasSubstr(": ")) << "after its module";
    clickRow("board", 0);
    ASSERT_EQ(page(), "tuning");
    workspace.selectKernel(0);
    settle();
    click("counters");
    EXPECT_THAT(text("inspector"), HasSubstr("Occupancy"));
    EXPECT_EQ(text("message"), "");
}

TEST_F(Window, EveryActionCopesWithAnEmptyDatabase) {
    workspace.findDevices();
    workspace.openPaths({});
    settle();
    int tried = 0;
    const auto found = window.findChildren<QAction*>();
    for (const QPointer<QAction>& action : QList<QPointer<QAction>>(found.begin(), found.end())) {
        if (action.isNull() || !action->isEnabled() || action->menu() != nullptr ||
            action->text() == "&Quit") {
            continue;
        }
        action->trigger();
        ++tried;
        settle();
        for (QDialog* dialog : window.findChildren<QDialog*>()) {
            if (auto* accept = dialog->findChild<QAbstractButton*>("accept");
                accept != nullptr && dialog->isVisible()) {
                accept->click();
            }
            dialog->close();
        }
        settle();
        workspace.leaveDemo();
    }
    EXPECT_GT(tried, 25);
    EXPECT_TRUE(window.isVisible());
}

} // namespace
} // namespace fusebench::testing

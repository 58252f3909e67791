// Opening things, and the habits of a desktop program.
#include "tests/ui/window.h"

#include "core/support/process.h"

#include <QApplication>
#include <QDockWidget>
#include <QDropEvent>
#include <QLabel>
#include <QMenu>
#include <QMimeData>

namespace fusebench::testing {
namespace {

constexpr std::array pages{"Graph", "Fusion", "Kernels", "Tuning", "Memory", "Metrics"};

TEST_F(Window, AnEmptyOneOffersSamplesAndEachPageSaysWhatToDo) {
    for (const QString page : pages) {
        clickTab(page);
        EXPECT_TRUE(find<QLabel>(page.toLower() + " notice").isVisible());
        EXPECT_THAT(text(page.toLower() + " notice"), HasSubstr("press Capture"));
    }
    clickTab("Summary");
    click("sample small");
    EXPECT_THAT(text("headline"), HasSubstr("rms_norm"));
    for (const QString page : pages) {
        clickTab(page);
        EXPECT_FALSE(find<QLabel>(page.toLower() + " notice").isVisible());
    }
    EXPECT_LE(window.minimumSizeHint().width(), 1200);
    EXPECT_LE(window.minimumSizeHint().height(), 680);
}

TEST_F(Window, OpensWhatIsDroppedAndRemembersItAndItsLayout) {
    window.restoreLayout();
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(toQt(fixture("suite/rope").string()))});
    QDragEnterEvent enter({400, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent drop({400, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(&window, &enter);
    QApplication::sendEvent(&window, &drop);
    settle();
    EXPECT_THAT(text("headline"), HasSubstr("rope"));
    command("view inspector");
    command("theme dark");
    EXPECT_LT(find<QWidget>("costliest").palette().base().color().lightness(), 60);
    command("theme system");
    window.close();

    MainWindow next(workspace);
    next.restoreLayout();
    EXPECT_TRUE(next.findChild<QDockWidget*>("inspector dock")->isHidden());
    EXPECT_TRUE(next.findChild<QMenu*>("recent")->actions().value(0)->text().endsWith("suite/rope"));
}

TEST_F(Window, ABadFileIsNamedInTheBarAsPlainText) {
    writeFile(folder.path() / "<b>.py", "print(1)\n");
    open(folder.path() / "<b>.py");
    EXPECT_THAT(text("message"), HasSubstr("<b>.py: not an FX graph"));
    EXPECT_EQ(find<QLabel>("message").textFormat(), Qt::PlainText);
    EXPECT_FALSE(std::filesystem::exists(workspace.database()));
}

TEST_F(Window, UsersTextStaysTextInTheInspectorAndInToolTips) {
    writeFile(folder.path() / "fx_graph_readable.py",
              graphText(R"(x: "f32[8]")", {"# File: <i>.py:3 in forward, code: y = x<b>z & <img src=x>",
                                           R"(y: "f32[8]" = aten.exp.default(x))", "return (y,)"}));
    open(folder.path() / "fx_graph_readable.py");
    clickTab("Kernels");
    clickRow("source lines", 0);
    EXPECT_THAT(text("inspector"), HasSubstr("y = x<b>z & <img src=x>"));
    EXPECT_THAT(
        find<TableView>("source lines").model()->index(0, 1).data(Qt::ToolTipRole).toString().toStdString(),
        HasSubstr("x&lt;b&gt;z &amp; &lt;img"));
}

TEST_F(Window, ASupersededJobsResultIsDropped) {
    std::vector<int> finished;
    for (const int number : {1, 2}) {
        workspace.jobs().start("count", [&, number](const Job&) -> Jobs::Finish {
            return [&, number] { finished.push_back(number); };
        });
    }
    settle();
    EXPECT_THAT(finished, ::testing::ElementsAre(2));
}

TEST_F(Window, EveryPageTakesEveryGraphOfEitherPlan) {
    open(fixture("dumps.tar.xz"));
    for (const GraphRecord& graph : std::vector(workspace.graphs())) {
        SCOPED_TRACE(graph.title());
        workspace.show(graph);
        settle();
        ASSERT_EQ(workspace.document()->report.graph.id, graph.id) << text("message");
        EXPECT_EQ(workspace.document()->plan().origin, Origin::Inductor);
        EXPECT_FALSE(workspace.document()->drawing->boxes.empty());
        workspace.selection().select({count(workspace.document()->plan().calls) - 1});
        for (const char* page : {"summary", "graph", "fusion/decisions", "kernels/code", "kernels/roofline",
                                 "tuning", "memory/savings"}) {
            window.showPage(page);
            settle();
        }
        EXPECT_THAT(text("log"), Not(HasSubstr("internal error")));
    }
    // Only a graph with FX nodes has a native plan.
    command("graph: layernorm_train backward");
    QTest::keyClick(&find<QWidget>("plan"), Qt::Key_Up);
    settle();
    EXPECT_EQ(workspace.document()->plan().origin, Origin::Native);
}

TEST_F(Window, AnyOneSourceIsUsefulAndSaysWhatWouldGiveTheRest) {
    const Path model = unpack("gpt_block_infer");
    open(model / "profile.json.gz");
    EXPECT_GT(rowsIn("costliest"), 0);
    open(model / "fusion.log");
    clickTab("Fusion");
    EXPECT_GT(rowsIn("decisions"), 10);
    EXPECT_THAT(text("inspector"), HasSubstr("TORCH_COMPILE_DEBUG=1"));
    open(model / "trace");
    EXPECT_EQ(workspace.graphs().size(), 1U);
    command("node: addmm");
    EXPECT_THAT(text("inspector"), AllOf(HasSubstr("qkv"), HasSubstr("imported, on NVIDIA H200")));
}

TEST_F(Window, CaptureRunsTheCommandFromItsDialog) {
    open(fixture("suite/rope"));
    QTest::keyClick(&window, Qt::Key_R, Qt::ControlModifier);
    type("Command", "sh -c \"exit 5\"", true);
    EXPECT_THAT(text("message"), HasSubstr("sh ended with status 5"));
}

TEST_F(Window, ComparesTwoRunsThatItsDialogImported) {
    for (const QString run : {"torch-2.4-cpu", "torch-2.14-cpu"}) {
        command("import as");
        type("Run", run);
        type("Path", toQt(unpack(run.toStdString()).string()), true);
    }
    clickTab("Metrics");
    clickTab("Compare runs");
    EXPECT_EQ(rowsIn("compared kernels"), 4);
    type("compared kernels filter", "merged");
    clickRow("compared kernels", 0);
    EXPECT_THAT(text("inspector"), HasSubstr(cell("compared kernels", 0, "after_kernels")));
}

TEST_F(Window, TheProgramSavesAScreenshotOrSaysWhyNot) {
    const auto run = [&](const Path& input, const std::string& page) {
        return runCommand({programFolder() / "fusebench-gui", "--db", workspace.database(), input, "--page",
                           page, "--screenshot", folder.path() / "page.png"});
    };
    EXPECT_EQ(run(folder.path() / "missing.py", "graph").status, 2);
    EXPECT_THAT(run(fixture("suite/rope"), "nonsense").errors, HasSubstr("there is no page 'nonsense'"));
    EXPECT_FALSE(std::filesystem::exists(folder.path() / "page.png"));
    EXPECT_EQ(run(fixture("suite/rope"), "memory").status, 0);
    EXPECT_EQ(QImage(toQt((folder.path() / "page.png").string())).width(), 1366);
}

} // namespace
} // namespace fusebench::testing

// What people open the window for: investigating a kernel, exporting a table, and giving the demo.
#include "core/analysis/step/tally.h"
#include "core/support/text.h"
#include "tests/helpers/program.h"
#include "tests/ui/window.h"
#include "ui/state/step.h"

#include <QAbstractButton>
#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QSlider>

namespace fusebench::testing {
namespace {

TEST_F(Window, InvestigatesAKernelFromTheSummaryToItsBuffers) {
    open(unpack("gpt_block_infer"));
    EXPECT_THAT(text("basis"), HasSubstr("imported from a profile on NVIDIA H200"));
    int row = 0;
    while (!cell("costliest", row, "kind").ends_with("kernels")) {
        ++row;
    }
    const std::string kernel = cell("costliest", row, "kernel_name");
    clickTab("By kernel");
    doubleClickRow("costliest", row);
    EXPECT_EQ(page(), "kernels");
    EXPECT_EQ(cell("kernels", find<TableView>("kernels").currentIndex().row(), "kernel_name"), kernel);
    EXPECT_THAT(text("source"), AllOf(HasSubstr("tl.load"), HasSubstr(kernel)));
    clickRow("source lines", 0);
    EXPECT_THAT(text("inspector"), HasSubstr(cell("source lines", 0, "code")));
    clickRow("kernel nodes", 1);
    const Focus onNode = focus();
    EXPECT_EQ(onNode.node, cell("kernel nodes", 1, "node"));
    clickTab("Roofline");
    EXPECT_GE(samplesIn("roofline"), 3);

    clickTab("Graph");
    choose("graph stage", "After fusion");
    const auto& graph = find<GraphView>("graph");
    EXPECT_TRUE(graph.rect().intersects(graph.onScreen(graph.highlightBounds())));
    clickTab("Memory");
    EXPECT_THAT(text("memory caption"), HasSubstr(kernel));
    clickRow("buffers", 0);
    EXPECT_THAT(text("inspector"), HasSubstr(cell("buffers", 0, "buffer")));
    click("back");
    EXPECT_EQ(focus(), onNode);
    click("forward");
    EXPECT_TRUE(focus().buffer);

    clickTab("Summary");
    row = 0;
    while (cell("findings", row, "kind") != "missed_fusion") {
        ++row;
    }
    doubleClickRow("findings", row);
    EXPECT_EQ(page(), "fusion");
    row = find<TableView>("missed fusions").currentIndex().row();
    EXPECT_THAT(text("inspector"), HasSubstr(cell("missed fusions", row, "reason").substr(0, 30)));
    QTest::keyClick(&find<QSlider>("round"), Qt::Key_Home);
    settle();
    EXPECT_THAT(text("round caption"), HasSubstr("Before the first round"));
    clickTab("Inductor beside native");
    EXPECT_EQ(rowsIn("both plans"), 2);
}

TEST_F(Window, ExportsWhatATableShows) {
    open(unpack("gpt_block_infer"));
    clickTab("Metrics");
    choose("table name", "calls");
    const int all = rowsIn("table");
    type("table filter", "triton profile_us>15");
    const int shown = rowsIn("table");
    ASSERT_TRUE(shown >= 2 && shown < all) << shown;
    auto& table = find<TableView>("table");
    const int column = static_cast<int>(table.rows().view().sheet->findColumn("profile_us").value());
    table.scrollTo(table.model()->index(0, column));
    QTest::mouseClick(table.horizontalHeader()->viewport(), Qt::LeftButton, {},
                      {table.columnViewportPosition(column) + 20, 8});
    settle();
    EXPECT_EQ(samplesIn("metric plot"), shown);
    click("table export");
    const auto rows = parseCsv(readFile(saveAs("calls").replace_extension("csv")));
    ASSERT_EQ(count(rows), shown);
    EXPECT_GT(std::stod(rows.front().at("profile_us")), std::stod(rows.back().at("profile_us")));
    EXPECT_EQ(rows[0].at("name"), cell("table", 0, "name"));

    clickRow("table", 1);
    EXPECT_EQ(focus().call, std::stoi(rows[1].at("step")));
    QTest::keyClick(&table, Qt::Key_C, Qt::ControlModifier);
    settle();
    EXPECT_THAT(QGuiApplication::clipboard()->text().toStdString(),
                AllOf(HasSubstr("model_name\tgraph\t"), HasSubstr("\t" + rows[1].at("profile_us") + "\t")));

    type("table filter", "");
    choose("table name", "SQL query");
    type("sql", "SELECT count(*) AS n FROM calls");
    click("run query");
    EXPECT_EQ(cell("table", 0, "n"), std::to_string(all));
    type("sql", "DELETE FROM store.plans");
    click("run query");
    EXPECT_EQ(rowsIn("table"), 0);

    command("export csv decisions");
    EXPECT_GT(parseCsv(readFile(saveAs("decisions.csv"))).size(), 10U);
    click("report");
    EXPECT_THAT(readFile(saveAs("report.html")), HasSubstr("is not fused with"));
}

TEST_F(Window, FoldsTwelveLayersAndComparesTwoRunsOfGpt2) {
    writeFile(workspace.database(), runCommand({"xz", "-dc", fixture("databases/gpt2_train.db.xz")}).output);
    workspace.openPaths({});
    settle();
    clickTab("Graph");
    choose("graph stage", "After fusion");
    EXPECT_EQ(drawing().folds.size(), 12U);
    workspace.selection().showPage("fusion/what-ifs");
    settle();
    EXPECT_THAT(text("what-if sentence"), HasSubstr("Measured on NVIDIA"));
    workspace.selection().showPage("metrics/compare");
    settle();
    EXPECT_GT(rowsIn("compared kernels"), 20);
    EXPECT_GT(std::stod(cell("compared totals", 0, "geometric_mean_ratio")), 0);
}

TEST_F(Window, GivesTheDemoWithEveryPageFull) {
    click("sample demo");
    const GraphRecord forward = workspace.document()->report.graph;
    const Recording recording = workspace.recording().value();
    EXPECT_THAT(text("recorded"), AllOf(HasSubstr("NVIDIA"), HasSubstr(recording.date)));
    EXPECT_THAT(text("basis"), HasSubstr("profile on " + recording.deviceModel));
    EXPECT_GE(std::min({rowsIn("costliest"), rowsIn("findings"), rowsIn("peak")}), 3);
    click("tour next");
    const auto step = workspace.step();
    const double wallUs = step->summary.account.wallUs();
    EXPECT_THAT(text("timeline caption"),
                AllOf(HasSubstr(formatTime(wallUs)), HasSubstr("shortened to fit")));
    EXPECT_NEAR(step->lanes.length, wallUs, 1);
    EXPECT_NEAR(partOf(step->drawn(), 0, step->lanes.length).busyUs, step->summary.account.busyUs, 1);
    QTest::keyClick(&window, Qt::Key_PageDown);
    ASSERT_TRUE(QTest::qWaitFor([&] { return page() == "graph"; }));
    settle();
    EXPECT_THAT(focus().module, HasSubstr("layers"));
    click("tour next");
    EXPECT_THAT(text("inspector"), AllOf(HasSubstr("is_causal"), HasSubstr("llama_train.py:")));
    click("tour next");
    EXPECT_THAT(text("inspector"), AllOf(HasSubstr("Occupancy"), HasSubstr("Stalls")));
    EXPECT_THAT(text("source"), HasSubstr("tl.load"));
    EXPECT_THAT(text("ptx"), HasSubstr("LDG"));
    EXPECT_TRUE(find<QWidget>("source stalls").isVisible() && find<QWidget>("ptx stalls").isVisible());
    EXPECT_FALSE(find<QAbstractButton>("counters").isEnabled());
    choose("listing", "PTX");
    EXPECT_THAT(text("ptx"), HasSubstr(".entry"));
    EXPECT_FALSE(find<QWidget>("ptx stalls").isVisible());
    EXPECT_GT(rowsIn("source lines"), 0);
    clickTab("Roofline");
    EXPECT_GT(samplesIn("roofline"), 5);
    click("tour next");
    const int trials = samplesIn("time plot");
    EXPECT_GT(std::min(trials, samplesIn("path plot")), 1);

    const std::string stored = readFile(recording.database);
    std::set<int> seen;
    const QObject scope;
    QObject::connect(&workspace, &Workspace::resultsChanged, &scope, [&] {
        if (text("tuning caption").starts_with("REPLAY")) {
            seen.insert(rowsIn("trials"));
        }
    });
    choose("scope", "Selected kernel");
    EXPECT_EQ(text("start tuning"), "Replay");
    click("start tuning");
    EXPECT_GE(seen.size(), 2U) << "the trials come one by one, and are marked as a replay";
    EXPECT_THAT(text("log"), HasSubstr("Nothing was measured now"));
    EXPECT_EQ(samplesIn("time plot"), trials);
    EXPECT_TRUE(readFile(recording.database) == stored);

    const QMetaObject::Connection leaving =
        QObject::connect(&workspace, &Workspace::resultsChanged, &scope, [&] {
            if (rowsIn("trials") > 0 && QObject::disconnect(leaving)) {
                // It has fewer kernels than the replayed one's number.
                workspace.show(forward);
            }
        });
    click("start tuning");
    EXPECT_EQ(workspace.document()->report.graph.phase, Phase::Forward);

    click("tour next");
    EXPECT_GT(samplesIn("register plot"), 1);
    EXPECT_NE(focus().trial, 0) << "one that spills";
    click("tour next");
    EXPECT_GT(std::min(samplesIn("snapshot plot"), rowsIn("buffers")), 50);
    clickTab("Tuning peak");
    EXPECT_GT(samplesIn("tuning peak plot"), 5);
    click("tour next");
    EXPECT_THAT(text("results headline"), AllOf(HasSubstr(recording.deviceModel), HasSubstr("faster")));
    EXPECT_GT(rowsIn("board"), 10);
    EXPECT_EQ(cell("board", 0, "what"), "layers.0.attention: dense causal mask");
    click("tour next");
    EXPECT_GT(rowsIn("table"), 0);
    EXPECT_FALSE(find<QAbstractButton>("tour next").isEnabled());
    EXPECT_EQ(text("message"), "");

    command("leave the demo");
    EXPECT_EQ(workspace.document(), nullptr);
    EXPECT_EQ(text("recorded"), "");
    EXPECT_FALSE(std::filesystem::exists(workspace.database()));
}

} // namespace
} // namespace fusebench::testing

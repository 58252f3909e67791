// Drives the real window offscreen, through clicks.
#include "core/support/process.h"
#include "tests/helpers/graphs.h"
#include "tests/helpers/machine.h"
#include "tests/helpers/triton.h"
#include "ui/pages/graph_page.h"
#include "ui/shell/main_window.h"
#include "ui/widgets/plot.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QTableView>
#include <QTest>
#include <QTextBrowser>
#include <QToolButton>
#include <gmock/gmock.h>

namespace fusebench::testing {
namespace {

using ::testing::HasSubstr;

class Window : public ::testing::Test {
protected:
    void settle() {
        ASSERT_TRUE(QTest::qWaitFor([&] { return workspace.jobs().isIdle(); }, 600'000));
        QTest::qWait(80);
    }

    void open(const Path& path) {
        window.show();
        workspace.findDevices();
        workspace.open({path});
        settle();
    }

    template <class Widget> Widget& find(const char* name) { return *window.findChild<Widget*>(name); }
    void click(const char* button) { QTest::mouseClick(&find<QToolButton>(button), Qt::LeftButton); }
    std::string inspector() { return find<QTextBrowser>("inspector").toPlainText().toStdString(); }

    size_t rowsIn(const char* table) { return find<QTableView>(table).model()->rowCount(); }

    size_t samplesIn(const char* plot) {
        size_t most = 0;
        for (const Series& series : find<Plot>(plot).plotData().series) {
            most = std::max(most, series.samples.size());
        }
        return most;
    }

    /// FUSEBENCH_SCREENSHOTS names a folder for pictures of the pages.
    void photograph(const char* page) {
        if (const QString pictures = qEnvironmentVariable("FUSEBENCH_SCREENSHOTS"); !pictures.isEmpty()) {
            window.showPage(page);
            QTest::qWait(80);
            EXPECT_TRUE(window.grab().save(pictures + "/" + page + ".png"));
        }
    }

    TemporaryFolder folder;
    Workspace workspace{folder.path() / "test.db"};
    MainWindow window{workspace};
};

// PyTorch issue 153346: a tiny cross-entropy became two kernels, and nobody could see why.
TEST_F(Window, AClickOnANodeShowsItsKernelAndWhyItWasNotFused) {
    open(fixture("numerics/cross_entropy_tiny"));
    const Document& document = *workspace.document();
    EXPECT_EQ(document.drawing.boxes.size(), 2U);
    auto& graph = *static_cast<GraphPage*>(window.findChild<QWidget*>("graph"));
    QTest::keyClick(&graph, Qt::Key_F);
    const auto vertex = std::find_if(document.drawing.vertices.begin(), document.drawing.vertices.end(),
                                     [](const auto& each) { return each.title == "amax"; });
    QTest::mouseClick(&graph, Qt::LeftButton, {}, graph.onScreen(vertex->rect).center());
    EXPECT_THAT(inspector(), HasSubstr("aten.amax.default"));
    EXPECT_THAT(inspector(), HasSubstr(document.plan().kernels[0].name));
    EXPECT_THAT(inspector(), HasSubstr("Refused"));
    EXPECT_EQ(find<QTableView>("kernels").currentIndex().row(), 0);
    EXPECT_THAT(find<QLabel>("message").text().toStdString(), HasSubstr("assumed to be contiguous"));
}

TEST_F(Window, TheKernelTableSortsAndSelects) {
    auto& table = find<QTableView>("kernels");
    const QAbstractItemModelTester tester(table.model(),
                                          QAbstractItemModelTester::FailureReportingMode::Fatal);
    open(fixture("suite/rope"));
    window.showPage("Kernels");
    table.sortByColumn(2, Qt::AscendingOrder);
    EXPECT_EQ(table.model()->index(0, 2).data().toString().toStdString(), "65.0 MiB");
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {},
                      table.visualRect(table.model()->index(0, 0)).center());
    EXPECT_EQ(workspace.selectedKernel(), 1);
    workspace.selection().move(-1);
    EXPECT_EQ(workspace.selectedKernel(), std::nullopt);
    EXPECT_EQ(samplesIn("memory plot"), 2U);
}

TEST_F(Window, TunesWithLivePlotsAndExports) {
    workspace.tuneChoices().devices = {"cpu"};
    open(fixture("numerics/softmax_odd"));
    size_t whileTuning = 0;
    QObject::connect(&workspace, &Workspace::resultsChanged, &window,
                     [&] { whileTuning = workspace.isTuning() ? samplesIn("time plot") : whileTuning; });
    click("tune");
    EXPECT_FALSE(find<QToolButton>("tune").isEnabled());
    settle();
    EXPECT_GT(whileTuning, 0U);
    EXPECT_EQ(samplesIn("time plot"), workspace.document()->report.kernels[0].trials.size());
    EXPECT_EQ(rowsIn("trials"), samplesIn("time plot"));
    EXPECT_EQ(samplesIn("spill plot"), 0U)
        << "the cpu device has no figures for spills, and must not show zeros";
    EXPECT_THAT(inspector(), HasSubstr("0 wrong of 7007 checked"));

    workspace.exportTables("trials", folder.path() / "trials.csv");
    settle();
    EXPECT_THAT(readFile(folder.path() / "trials.csv"), HasSubstr(",cpu,XBLOCK="));
}

TEST_F(Window, StopKeepsWhatWasMeasured) {
    workspace.tuneChoices().devices = {"cpu"};
    open(fixture("ops/reductions"));
    QObject::connect(&workspace, &Workspace::tuningKernel, &window, [&] { click("stop"); });
    click("tune");
    settle();
    const auto& kernels = workspace.document()->report.kernels;
    const auto tuned = std::count_if(kernels.begin(), kernels.end(),
                                     [](const KernelReport& kernel) { return kernel.best().has_value(); });
    EXPECT_GE(tuned, 1);
    EXPECT_LT(tuned, count(kernels));
    EXPECT_TRUE(find<QToolButton>("tune").isEnabled());
}

TEST_F(Window, ABadFileIsNamedInTheBarAsPlainText) {
    writeFile(folder.path() / "<b>.py", "print(1)\n");
    open(folder.path() / "<b>.py");
    EXPECT_THAT(find<QLabel>("message").text().toStdString(), HasSubstr("<b>.py: not an FX graph"));
    EXPECT_EQ(find<QLabel>("message").textFormat(), Qt::PlainText);
    EXPECT_FALSE(std::filesystem::exists(workspace.database()));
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

TEST_F(Window, ShowsInductorsPlanFirstAndTheNativeOneOnRequest) {
    open(fixture("dumps.tar.xz"));
    for (const GraphRecord& graph : std::vector(workspace.graphs())) {
        workspace.show(graph);
        settle();
        ASSERT_EQ(workspace.document()->report.graph.id, graph.id)
            << find<QLabel>("message").text().toStdString();
        EXPECT_EQ(workspace.document()->plan().origin, Origin::Inductor);
        EXPECT_FALSE(workspace.document()->drawing.boxes.empty()) << graph.title();
    }
    // Only a graph with FX nodes has a native plan.
    workspace.show(*std::ranges::find(workspace.graphs(), "layernorm_train", &GraphRecord::model));
    settle();
    QTest::keyClick(&find<QComboBox>("plan"), Qt::Key_Up);
    settle();
    EXPECT_EQ(workspace.document()->plan().origin, Origin::Native);
}

TEST_F(Window, AnyOneSourceIsUsefulAndSaysWhatWouldGiveTheRest) {
    ASSERT_EQ(
        runCommand({"tar", "-xf", fixture("dumps.tar.xz"), "-C", folder.path(), "gpt_block_infer"}).status,
        0);
    open(folder.path() / "gpt_block_infer/profile.json.gz");
    EXPECT_GT(find<QTableView>("table").model()->rowCount(), 0);
    find<QComboBox>("table name").setCurrentText("snapshot_peak");
    EXPECT_THAT(find<QLabel>("table note").text().toStdString(), HasSubstr("_dump_snapshot"));
    open(folder.path() / "gpt_block_infer/fusion.log");
    EXPECT_GT(find<QTableView>("decisions").model()->rowCount(), 10);
    EXPECT_THAT(inspector(), HasSubstr("TORCH_COMPILE_DEBUG=1"));
    open(folder.path() / "gpt_block_infer/trace");
    EXPECT_EQ(workspace.graphs().size(), 1U);
    workspace.selectNode("addmm");
    EXPECT_THAT(inspector(), ::testing::AllOf(HasSubstr("qkv"), HasSubstr("imported, on NVIDIA H200")));
}

TEST_F(Window, CaptureRunsTheCommandFromItsDialog) {
    open(fixture("suite/rope"));
    QTest::keyClick(&window, Qt::Key_R, Qt::ControlModifier);
    ASSERT_NE(window.findChild<QLineEdit*>("capture command"), nullptr);
    QTest::keyClicks(&find<QLineEdit>("capture command"), "sh -c \"exit 5\"");
    QTest::keyClick(&find<QLineEdit>("capture command"), Qt::Key_Return);
    settle();
    EXPECT_THAT(find<QLabel>("message").text().toStdString(), HasSubstr("sh ended with status 5"));
}

TEST_F(Window, TunesInductorsPlanWhenThatIsShown) {
    if (!std::filesystem::exists(torchPython())) {
        GTEST_SKIP() << "PyTorch is not installed in build/torch";
    }
    runCommand({"tar", "-xf", fixture("dumps.tar.xz"), "-C", folder.path(), "varied"});
    open(folder.path() / "varied/model__9_inference_15.11");
    workspace.tuneChoices().devices = {"cpu"};
    find<QLineEdit>("python").setText(QString::fromStdString(makePythonOnCpu(folder.path())));
    click("tune");
    settle();
    EXPECT_EQ(workspace.document()->plan().origin, Origin::Inductor);
    EXPECT_TRUE(find<QLineEdit>("python").isVisible());
    workspace.selectKernel(0);
    EXPECT_THAT(find<QLabel>("tuning caption").text().toStdString(),
                HasSubstr("a Triton kernel of your own"));
    workspace.selectKernel(1);
    EXPECT_GT(samplesIn("time plot"), 5U);
    EXPECT_THAT(inspector(), HasSubstr("XBLOCK=16 num_warps=2"));
}

TEST_F(Window, TunesAFullSizeWorkloadOnTheGpu) {
    SKIP_WITHOUT_GPU();
    open(fixture("suite/softmax_wide"));
    EXPECT_THAT(find<QToolButton>("devices").text().toStdString(), HasSubstr("cuda:0"));
    find<QCheckBox>("max autotune").click();
    click("tune");
    settle();
    EXPECT_GT(samplesIn("time plot"), 3U);
    EXPECT_GE(rowsIn("trials"), samplesIn("time plot"));
    EXPECT_GE(samplesIn("spill plot"), samplesIn("time plot"));
    EXPECT_THAT(inspector(), HasSubstr("0 wrong of 134217728 checked"));
    photograph("tuning");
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
    EXPECT_EQ(QImage(QString::fromStdString(folder.path() / "page.png")).width(), 1366);
}

} // namespace
} // namespace fusebench::testing

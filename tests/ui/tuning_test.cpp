// Tuning from the window.
#include "tests/helpers/machine.h"
#include "tests/helpers/tuning_run.h"
#include "tests/ui/window.h"
#include "ui/widgets/form_dialog.h"

#include <QAbstractButton>
#include <QLineEdit>
#include <csignal>

namespace fusebench::testing {
namespace {

TEST_F(Window, TunesWithLivePlotsAndMeasuresAnEditedConfig) {
    workspace.tuneChoices().devices = {"cpu"};
    open(fixture("numerics/softmax_odd"));
    int whileTuning = 0;
    const QObject scope;
    QObject::connect(&workspace, &Workspace::resultsChanged, &scope, [&] {
        whileTuning = find<QAbstractButton>("tune").isEnabled() ? whileTuning : samplesIn("time plot");
    });
    click("tune");
    EXPECT_GT(whileTuning, 0);
    const int trials = count(workspace.document()->report.kernels[0].trials);
    EXPECT_EQ(samplesIn("time plot"), trials);
    EXPECT_EQ(rowsIn("trials"), trials);
    EXPECT_THAT(text("inspector"), HasSubstr("0 wrong of 7007 checked"));
    const Series::Sample point = find<Plot>("time plot").plotData().series.at(1).samples.at(1);
    clickPoint("time plot", {point.x, point.y});
    EXPECT_EQ(focus().trial, point.id);
    EXPECT_EQ(find<TableView>("trials").currentIndex().row(), 1);
    const std::string config = cell("trials", 1, "config");
    clickTab("Registers and spills");
    EXPECT_EQ(samplesIn("register plot"), 0) << "the cpu device has no such figures, and must not show zeros";
    clickTab("Devices");
    EXPECT_EQ(samplesIn("lane plot"), trials);

    clickTab("Kernels");
    EXPECT_EQ(text("config"), config);
    type("config", "NO_SUCH_FIELD=4", true);
    EXPECT_THAT(text("message"), HasSubstr("NO_SUCH_FIELD"));
    type("config", toQt(config));
    click("measure config");
    EXPECT_THAT(text("log"), HasSubstr(config));
}

TEST_F(Window, StopKeepsWhatWasMeasuredAndResumeGoesOn) {
    workspace.tuneChoices().devices = {"cpu"};
    workspace.tuneChoices().options.search.baselineOnly = true;
    open(fixture("ops/reductions"));
    const auto stopping = QObject::connect(&workspace, &Workspace::tuningKernel, &window, [&] {
        QTest::mouseClick(&find<QAbstractButton>("stop tuning"), Qt::LeftButton);
    });
    const auto untuned = [&] {
        return std::ranges::count_if(workspace.document()->report.kernels,
                                     [](const KernelReport& kernel) { return !kernel.best(); });
    };
    click("tune");
    EXPECT_GT(untuned(), 0);
    EXPECT_LT(untuned(), count(workspace.document()->report.kernels));
    EXPECT_EQ(text("start tuning"), "Resume");
    QObject::disconnect(stopping);
    click("start tuning");
    EXPECT_EQ(untuned(), 0);
}

TEST_F(Window, ShowsALaunchersWorkersAsQueuedAndRunning) {
    open(fixture("numerics/softmax_odd"));
    const std::string launcher = folder.path() / "launcher";
    writeFile(launcher,
              R"(mkdir "$0.once" 2>/dev/null && exec env CUDA_VISIBLE_DEVICES= "$@"; exec sleep 1000)");
    command("other hosts");
    type("Workers", "2");
    type("Launcher", toQt("sh " + launcher), true);
    EXPECT_THAT(text("devices"), HasSubstr("2 workers by sh"));
    std::set<std::set<std::string>> seen;
    const QObject scope;
    QObject::connect(&workspace, &Workspace::workersChanged, &scope,
                     [&] { seen.insert({cell("workers", 0, "state"), cell("workers", 1, "state")}); });
    click("tune");
    EXPECT_TRUE(seen.contains({"queued"}) && seen.contains({"queued", "running"}) && seen.contains({"done"}));
    EXPECT_THAT(cell("trials", 0, "device"), ::testing::MatchesRegex("worker [12] on .*/cpu"));
}

// The next test runs this one, and kills it.
TEST_F(Window, DISABLED_TunesTheDatabaseThatItIsGiven) {
    workspace.tuneChoices().devices = {"cpu"};
    workspace.useDatabase(qEnvironmentVariable("DATABASE").toStdString());
    settle();
    click("tune");
    FAIL() << "it was not killed in time";
}

using KilledWindow = TuningRunTest;

TEST_F(KilledWindow, LeavesNoWorkerAndTheCommandGoesOn) {
    succeed({"import", model()});
    Background window(path(""),
                      {"DATABASE=" + database(), "TMPDIR=" + path(""), programFolder() / "fusebench-ui-tests",
                       "--gtest_filter=*TunesTheDatabaseThatItIsGiven", "--gtest_also_run_disabled_tests"});
    const auto earlier = waitForTrials(3);
    ::kill(window.id(), SIGKILL);
    EXPECT_EQ(window.wait().status, 128 + SIGKILL);
    expectSound(earlier);
    EXPECT_GE(expectComplete(start({"tune", "--device", "cpu"}).wait(), earlier).at("known_trials"),
              earlier.size());
}

TEST_F(Window, BuildsPtxWithNoGpu) {
    if (!hasNvrtc()) {
        GTEST_SKIP() << "there is no NVRTC";
    }
    open(fixture("numerics/softmax_odd"));
    clickTab("Kernels");
    EXPECT_EQ(text("ptx"), "");
    click("build");
    click("accept");
    EXPECT_THAT(text("ptx"), HasSubstr(".target sm_90"));
    EXPECT_THAT(text("source"), HasSubstr("constexpr int XBLOCK"));
    EXPECT_GT(std::stoi(cell("kernels", 0, "num_regs")), 0);
}

TEST_F(Window, ABuildWithAPythonThatHasNoPyTorchSaysSo) {
    open(unpack("layernorm_train"));
    clickTab("Kernels");
    click("build");
    type("Python", "/usr/bin/python3");
    click("accept");
    EXPECT_THAT(text("message"), HasSubstr("has no PyTorch"));
}

TEST(TextField, SplitsACommandAsAShellDoes) {
    QLineEdit edit(R"(sh -c 'echo "a b"' it\'s)");
    EXPECT_THAT(TextField{&edit}.words(), ::testing::ElementsAre("sh", "-c", R"(echo "a b")", "it's"));
}

TEST_F(Window, TunesAndAppliesInductorsPlanWhenThatIsShown) {
    if (!std::filesystem::exists(torchPython())) {
        GTEST_SKIP() << "PyTorch is not installed in build/torch";
    }
    open(unpack("varied/model__9_inference_15.11"));
    workspace.tuneChoices().devices = {"cpu"};
    clickTab("Tuning");
    click("more options");
    type("Python", toQt(makePythonOnCpu(folder.path())), true);
    click("start tuning");
    EXPECT_EQ(workspace.document()->plan().origin, Origin::Inductor);
    choose("tuned kernel", toQt(workspace.document()->plan().kernels[0].name));
    EXPECT_THAT(text("tuning caption"), HasSubstr("a Triton kernel of your own"));
    choose("tuned kernel", toQt(workspace.document()->plan().kernels[1].name));
    EXPECT_GT(samplesIn("time plot"), 5);
    EXPECT_THAT(text("inspector"), HasSubstr("XBLOCK=16 num_warps=2"));
    click("apply");
    click("accept");
    EXPECT_THAT(text("complaint"), HasSubstr("Folder is needed"));
    type("For device", "cpu");
    type("Folder", toQt((folder.path() / "tuned").string()), true);
    EXPECT_THAT(text("answer"), HasSubstr("import"));
    EXPECT_FALSE(std::filesystem::is_empty(folder.path() / "tuned"));
}

TEST_F(Window, TunesAFullSizeWorkloadOnTheGpu) {
    SKIP_WITHOUT_GPU();
    open(fixture("suite/softmax_wide"));
    EXPECT_THAT(text("devices"), HasSubstr("cuda:0"));
    click("tune");
    clickTab("Registers and spills");
    EXPECT_GT(samplesIn("time plot"), 3);
    EXPECT_GT(samplesIn("register plot"), 1);
    EXPECT_THAT(text("inspector"), HasSubstr("0 wrong of 134217728 checked"));
}

} // namespace
} // namespace fusebench::testing

// fusebench-bench-window MODEL_FOLDER
//
// Times the window: its start, a graph of 10,000 nodes, a million trials or events, and how long the UI
// thread is held while a model is imported, looked at and tuned on cpu. It needs a display, such as Xvfb's.
// Prints Markdown.
#include "core/support/process.h"
#include "core/workbench/compiling.h"
#include "core/workbench/tuning.h"
#include "tests/helpers/graphs.h"
#include "ui/shell/main_window.h"
#include "ui/state/tuning.h"
#include "ui/widgets/graph_view.h"
#include "ui/widgets/table_view.h"
#include "ui/widgets/timeline_view.h"

#include <QApplication>
#include <QComboBox>
#include <QElapsedTimer>
#include <QScrollBar>
#include <QTest>
#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/core.h>
#include <fstream>

namespace fusebench {
namespace {

double millisecondsOf(const std::function<void()>& work) {
    QElapsedTimer timer;
    timer.start();
    work();
    return static_cast<double>(timer.nsecsElapsed()) / 1e6;
}

std::string spread(std::vector<double> times) {
    std::ranges::sort(times);
    return fmt::format("{:.1f} ms, at most {:.1f}", times[times.size() / 2], times.back());
}

int64_t peakMegabytes() {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "VmHWM:") {
    }
    int64_t kibibytes = 0;
    status >> kibibytes;
    return kibibytes * 1024 / 1'000'000;
}

/// A window, and a timer that notices whenever it cannot fire.
class Watched {
public:
    explicit Watched(const Path& database) : workspace(database) {
        window.show();
        std::ignore = QTest::qWaitForWindowExposed(&window);
        QObject::connect(&pulse_, &QTimer::timeout, &window,
                         [this] { longestHold_ = std::max(longestHold_, sincePulse_.restart()); });
        pulse_.start(1);
    }

    /// Until all jobs are done, and what they gave is drawn.
    void time(const std::string& what, const std::function<void()>& start) {
        longestHold_ = 0;
        sincePulse_.start();
        const double whole = millisecondsOf([&] {
            start();
            for (int quiet = 0; quiet < 3; quiet = workspace.jobs().isIdle() ? quiet + 1 : 0) {
                QApplication::processEvents(QEventLoop::WaitForMoreEvents);
            }
        });
        fmt::print("| {} | {:.0f} ms | {} ms |\n", what, whole,
                   std::max(longestHold_, sincePulse_.elapsed()));
    }

    void timeFrames(const std::string& what, QWidget& widget, const std::function<void(int)>& move) {
        std::vector<double> times(200);
        for (int frame = 0; frame < count(times); ++frame) {
            times[frame] = millisecondsOf([&] {
                move(frame);
                widget.repaint();
            });
            QApplication::processEvents();
        }
        fmt::print("| {} | {} | |\n", what, spread(times));
    }

    void visitPages() {
        for (const char* page : {"summary", "timeline", "graph", "fusion/decisions", "kernels/code",
                                 "kernels/roofline", "tuning", "memory", "metrics/tables"}) {
            time(fmt::format("Show {}", page), [&] { window.showPage(page); });
        }
    }

    void choose(const char* choice, const char* item) {
        auto* box = window.findChild<QComboBox*>(choice);
        box->setCurrentText(item);
        Q_EMIT box->activated(box->currentIndex());
    }

    Workspace workspace;
    MainWindow window{workspace};

private:
    QTimer pulse_;
    QElapsedTimer sincePulse_;
    qint64 longestHold_ = 0;
};

/// From the start of the process to its end, with a picture of the drawn page in between.
void timeStart(const std::string& what, const Path& database) {
    std::vector<double> times(7);
    std::ranges::generate(times, [&] {
        return millisecondsOf([&] {
            const CommandResult result =
                runCommand({programFolder() / "fusebench-gui", "--db", database, "--screenshot",
                            Path(database).replace_extension("bmp")});
            require(result.status == 0, "the window did not start");
        });
    });
    fmt::print("| Start, {} | {} | |\n", what, spread(times));
}

/// One real trial of a small kernel, stored again with other configs and times.
void timeTable(const Path& database) {
    tuneKernels({.database = database, .paths = {testing::fixture("numerics/softmax_odd")}},
                {.devices = {"cpu"}, .search = {.baselineOnly = true}}, {});
    SQLite::Database(database.string(), SQLite::OPEN_READWRITE).exec(R"(
        WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
        INSERT INTO trials (identity, setup_id, config, device, device_uuid, status, message, time_us, low_us,
                            high_us, samples_us, num_regs, measured_at)
        SELECT identity, setup_id, 'XBLOCK=' || i, device, device_uuid, status, message,
               time_us + i * 7919 % 100003 / 100.0, low_us, high_us, '[]', i % 255, measured_at
        FROM n, (SELECT * FROM trials LIMIT 1);
        INSERT OR IGNORE INTO run_trials SELECT runs.id, trials.id FROM runs, trials)");
    Watched shown(database);
    shown.time("Open a database of a million trials", [&] { shown.workspace.open(Request()); });
    shown.time("Show metrics", [&] { shown.window.showPage("metrics/tables"); });
    shown.time("Load and plot the trials", [&] { shown.choose("table name", "trials"); });
    auto& table = *shown.window.findChild<TableView*>("table");
    require(table.model()->rowCount() == 1'000'000, "the table is not whole");
    shown.time("Sort them by time", [&] { table.rows().sortBy("time_us", true); });
    shown.time("Sort them by config", [&] { table.rows().sortBy("config", false); });
    shown.timeFrames("A frame of scrolling them", *table.viewport(),
                     [&](int frame) { table.verticalScrollBar()->setValue(frame * 4999); });
    shown.time("Filter them", [&] { table.setFilter("num_regs>128"); });
    fmt::print("| The process's peak memory so far | {} MB | |\n", peakMegabytes());
}

void timeGraph(const Path& folder) {
    writeFile(folder / "fx_graph_readable.py", testing::transformerText(10'000 / testing::opsInLayer));
    compilePlans({.database = folder / "graph.db", .paths = {folder / "fx_graph_readable.py"}}, {}, {});
    Watched shown(folder / "graph.db");
    shown.window.showPage("graph");
    shown.time("Open 10,000 ops, and draw their cards", [&] { shown.workspace.open(Request()); });
    shown.time("Draw their nodes, folded", [&] { shown.choose("graph stage", "After fusion"); });
    shown.time("Lay out and draw them unfolded", [&] { shown.choose("graph scope", "Open all layers"); });
    auto& view = *shown.window.findChild<GraphView*>("graph");
    require(view.painter().scene.drawing->vertices.size() > 10'000, "the graph is not whole");
    const QPointF middle(view.painter().scene.drawing->width / 2, view.painter().scene.drawing->height / 2);
    const QPointF centre = view.rect().center();
    shown.timeFrames("A frame of panning", view,
                     [&](int frame) { view.pin(middle + QPointF(0, 37 * frame), centre, 0.8); });
    view.fit();
    shown.timeFrames("A frame of zooming, from all of it to one node", view,
                     [&, factor = std::pow(2 / view.scale(), 1 / 200.0)](int) { view.zoom(factor, centre); });
    shown.time("Draw them before fusion", [&] { shown.choose("graph stage", "Before fusion"); });
    shown.time("Select a node", [&] { shown.workspace.selectNode("exp_400"); });
    shown.visitPages();
}

/// Eight lanes of bars with uneven lengths and gaps, over memory that changes as often.
std::shared_ptr<Lanes> millionEvents() {
    constexpr int barsInLane = 125'000;
    auto lanes = std::make_shared<Lanes>(Lanes{.labels = {"", "matmul", "layer_norm + add"},
                                               .owners = {"parameters", "saved activations", "temporaries"},
                                               .length = 10.0 * barsInLane,
                                               .isProfiled = true});
    for (int lane = 0; lane < 8; ++lane) {
        auto& bars = lanes->lanes.emplace_back(Lane{fmt::format("Stream {}", lane)}).bars;
        for (int bar = 0; bar < barsInLane; ++bar) {
            const int draw = (bar * 7919 + lane) % 9;
            bars.push_back({10.0 * bar, 1.0 + draw, 1 + draw % 2, 0, bar, static_cast<BarKind>(draw % 5)});
        }
    }
    for (int64_t level = 0; level < barsInLane; ++level) {
        lanes->memory.push_back(
            {10.0 * static_cast<double>(level), {1 << 30, level << 14, level % 97 << 20}});
    }
    return lanes;
}

void timeTimeline(const Path& database) {
    Watched shown(database);
    TimelineView view("timeline", false);
    const auto lanes = millionEvents();
    view.setLanes(lanes);
    view.resize(1600, 500);
    view.show();
    std::ignore = QTest::qWaitForWindowExposed(&view);
    shown.timeFrames("A frame of zooming a timeline of a million events, from all to 30", view,
                     [&](int) { view.zoom(1.065, view.width() / 2); });
    for (const double share : {0.5, 0.0005}) {
        shown.timeFrames(fmt::format("A frame of panning it, with {}% in view", 100 * share), view,
                         [&](int frame) {
                             const double from = lanes->length * frame / 400;
                             view.showRange(from, from + share * lanes->length);
                         });
    }
}

void timeModel(const Path& model, const Path& database) {
    Watched shown(database);
    shown.time("Import the model", [&] { shown.workspace.openPaths({model}); });
    shown.visitPages();
    shown.time("Open its backward graph", [&] { shown.workspace.show(shown.workspace.graphs().back()); });
    shown.visitPages();
    shown.time("Import a graph of small reductions",
               [&] { shown.workspace.openPaths({testing::fixture("ops/reductions")}); });
    shown.workspace.tuneChoices() = {.devices = {"cpu"}, .budgetSeconds = 15};
    shown.time("Tune it on cpu, with live plots", [&] {
        shown.window.showPage("tuning");
        tune(shown.workspace);
    });
}

} // namespace
} // namespace fusebench

int main(int argc, char** argv) {
    using namespace fusebench;
    if (argc != 2) {
        std::fputs("usage: fusebench-bench-window MODEL_FOLDER\n", stderr);
        return 2;
    }
    try {
        const QApplication application(argc, argv);
        QApplication::setStyle("Fusion");
        const TemporaryFolder folder;
        fmt::print("| What | Takes | Longest hold of the UI thread |\n|---|--:|--:|\n");
        timeTimeline(folder.path() / "empty.db");
        timeTable(folder.path() / "trials.db");
        timeGraph(folder.path());
        timeModel(argv[1], folder.path() / "model.db");
        timeStart("empty", folder.path() / "empty.db");
        timeStart("on the model's summary", folder.path() / "model.db");
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}

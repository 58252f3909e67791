#include "core/workbench/optimizing.h"

#include "core/plan/timing.h"
#include "core/store/dumps.h"
#include "core/support/columns.h"
#include "core/support/json.h"
#include "core/support/text.h"
#include "core/tables/tables.h"
#include "core/workbench/region_board.h"
#include "core/workbench/remote_run.h"

namespace fusebench {
namespace {

constexpr const char* storedStep = "optimized_step";

/// Runs the command, each time in a process of its own. Each answer is the report of the lowest rank.
class Runner {
public:
    Runner(const Request& request, std::string run, const OptimizeOptions& options, const Job& job)
        : database_(std::filesystem::absolute(request.database)), run_(std::move(run)), options_(options),
          job_(job), lease_(leaseDeviceIfAsked(options.device, request.launcher, job)) {
        if (lease_ && lease_->connection->host && options.setting.empty()) {
            remote_.emplace(*lease_, database_, run_, job);
        }
    }

    Json asItIs() const { return runWith({{"usesBackend", false}}); }

    Json changed() {
        if (!options_.setting.empty()) {
            return runWith({{"usesBackend", false}, {"setting", options_.setting}});
        }
        if (!remote_) {
            return withBackend(database_, run_);
        }
        Json report;
        const auto run = [&, &remote = *remote_] { report = withBackend(remote.database(), remote.label()); };
        options_.isWatched ? remote_->fetchDuring(run, job_) : run();
        remote_->fetch(job_);
        return report;
    }

private:
    Json withBackend(const Path& database, const std::string& run) const {
        Json variables{{"FUSEBENCH_DB", database}, {"FUSEBENCH_RUN", run}};
        if (options_.budgetSeconds) {
            variables["FUSEBENCH_BUDGET"] = fmt::format("{:f}s", *options_.budgetSeconds);
        }
        return runWith({{"usesBackend", true}, {"variables", variables}});
    }

    Json runWith(Json task) const {
        const TemporaryFolder folder;
        task["steps"] = options_.steps;
        writeFile(folder.path() / "task.json", dumpJson(task));
        const CaptureOptions capture{.command = options_.command,
                                     .workingFolder = options_.workingFolder,
                                     .onOutput = options_.onOutput,
                                     .gpu = options_.gpus,
                                     .hooks = "fusebench.hooks.optimize"};
        const int status = runCapturedAt(lease_, capture, folder.path(), job_);
        std::ranges::for_each(takeHookNotes(folder.path()), job_.warn);
        if (job_.stopped()) {
            throw Stopped();
        }
        for (const Path& file : std::set<Path>(std::filesystem::directory_iterator(folder.path()), {})) {
            if (file.filename().string().starts_with("report-")) {
                return Json::parse(readFile(file));
            }
        }
        if (status != 0) {
            throw WorkError(fmt::format("{} ended with status {}", options_.command[0], status));
        }
        throw WorkError("too few steps were timed. The command must call a function made by torch.compile at "
                        "least 10 times after it has compiled, in a Python that heeds PYTHONPATH");
    }

    Path database_;
    std::string run_;
    const OptimizeOptions& options_;
    const Job& job_;
    std::optional<DeviceLease> lease_;
    std::optional<RemoteRun> remote_;
};

OptimizeReport::Side sideOf(const Json& report) {
    return {summarize(report.at("wallUs").get<std::vector<double>>()),
            report.at("peakBytes").get<std::optional<int64_t>>()};
}

/// Processes differ by more than the steps of one do, so the interval spans those of both.
OptimizeReport::Side sideOfBoth(const Json& first, const Json& second) {
    Json pooled = first;
    pooled["wallUs"].insert(pooled["wallUs"].end(), second.at("wallUs").begin(), second.at("wallUs").end());
    OptimizeReport::Side side = sideOf(pooled);
    side.wall.lowUs = std::min(sideOf(first).wall.lowUs, sideOf(second).wall.lowUs);
    side.wall.highUs = std::max(sideOf(first).wall.highUs, sideOf(second).wall.highUs);
    return side;
}

Table stepTable(const OptimizeReport& report) {
    using enum Unit;
    const auto sideColumns = [](const std::string& side) -> Columns<OptimizeReport::Side> {
        return {{side + "_us", Us, "The median step, by the clock", GET(it.wall.medianUs)},
                {side + "_low_us", Us, "The lower end of its 95% interval", GET(it.wall.lowUs)},
                {side + "_high_us", Us, "Its upper end", GET(it.wall.highUs)},
                {side + "_peak_bytes", Bytes, "By PyTorch's allocator", GET(it.peakBytes)}};
    };
    const auto columns =
        Columns<OptimizeReport>()
            .with(sideColumns("before"), PART(&it.before))
            .with(sideColumns("after"), PART(&it.after))
            .then(
                {{"ratio", Ratio, "After over before", GET(it.after.wall.medianUs / it.before.wall.medianUs)},
                 {"verdict", None, "By the intervals", GET(verdictOn(it.before.wall, it.after.wall))},
                 {"device_model", None, "On which it was measured", GET(it.deviceModel)},
                 {"setting", None, "That was tried in place of the backend", GET(it.setting)},
                 {"run", None, "That has its regions", GET(it.run)}});
    Table table = columns.heading();
    table.rows.push_back(columns.rowOf(report));
    return table;
}

void addRegions(const Database& database, OptimizeReport& report) {
    const Request request{.run = report.run};
    Table& table = report.regions =
        makeTable("regions", runToAddTo(database, request) ? reportsOn(database, request, false, 1)
                                                           : std::vector<PlanReport>());
    table.columns.emplace_back("saved_us");
    for (size_t i = 0; i < table.rows.size(); ++i) {
        const auto figure = [&](const char* column) { return numberIn(table.at(i, column)).value_or(0); };
        const bool saves = toString(table.at(i, "kept")) == "native" && figure("native_us") > 0;
        report.openRegions += figure("search_complete") == 0 ? 1 : 0;
        table.rows[i].push_back(
            saves ? Cell((figure("inductor_us") - figure("native_us")) * figure("repeats")) : Cell());
    }
    std::ranges::stable_sort(table.rows, std::greater(),
                             [](const Row& cells) { return numberIn(cells.back()); });
}

} // namespace

OptimizeReport optimize(const Request& request, const OptimizeOptions& options, const Job& job) {
    if (options.command.empty()) {
        throw InputError("optimize takes a command after --, as in: optimize -- python train.py");
    }
    checkNames(request);
    Database::checkWritable(request.database); // Before the command runs.
    OptimizeReport report{
        .run = request.run.value_or(newRunLabel(Database(request.database, Database::Access::Read))),
        .setting = options.setting};
    Runner runner(request, report.run, options, job);
    const Json before = runner.asItIs();
    const Json after = runner.changed();
    report.after = sideOf(after);
    report.before = sideOfBoth(before, runner.asItIs());
    report.deviceModel = after.at("deviceModel");
    report.step = stepTable(report);
    Database database(request.database, Database::Access::Write);
    addRegions(database, report);
    database.transaction([&] {
        const RunRecord run = ensureRun(database, report.run);
        const auto graphs = listGraphs(database, run);
        const auto own =
            std::ranges::find_if(graphs, [](const GraphRecord& graph) { return !isRegion(graph.name); });
        saveAttachment(database, own != graphs.end() ? own->modelId : ensureModel(database, run, "step"),
                       {storedStep, timestamp(), encodeTable(report.step)});
    });
    return report;
}

Table optimizedStepOf(const Database& database, const RunRecord& run) {
    Table step;
    for (const GraphRecord& graph : listGraphs(database, run)) {
        if (const auto stored = listAttachments(database, graph.modelId, storedStep); !stored.empty()) {
            step = decodeTable(stored.back().body);
        }
    }
    return step;
}

} // namespace fusebench

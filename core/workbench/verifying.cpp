#include "core/workbench/verifying.h"

#include "core/handoff/apply.h"
#include "core/handoff/forcing.h"
#include "core/handoff/winners.h"
#include "core/host/capture_process.h"
#include "core/support/containers.h"
#include "core/support/json.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <set>

namespace fusebench {
namespace {

/// The file itself, or those of `apply`'s in a folder.
std::vector<Path> modulesIn(const std::optional<Path>& place) {
    std::vector<Path> files;
    std::error_code ignored;
    const bool isFolder = place && std::filesystem::is_directory(*place, ignored);
    for (const char* name : {fusionsModuleFile, winnersModuleFile}) {
        if (isFolder && std::filesystem::exists(*place / name, ignored)) {
            files.push_back(std::filesystem::absolute(*place / name));
        }
    }
    if (place && files.empty()) {
        files = {std::filesystem::absolute(isFolder ? *place / winnersModuleFile : *place)};
        readFile(files[0]);
    }
    return files;
}

/// They travel with the folder. Returns their places in it.
std::vector<Path> copyModules(const std::vector<Path>& modules, const Path& folder) {
    std::vector<Path> copies;
    makeFolders(folder / "modules");
    for (const Path& module : modules) {
        writeFile(folder / copies.emplace_back("modules" / module.filename()), readFile(module));
    }
    return copies;
}

/// Read by resources/python/fusebench/hooks/verify.py and fusion_check.py.
std::string taskText(const std::vector<Winner>& winners, const std::vector<ForcedFusion>& fusions,
                     const std::vector<Path>& modules, int steps) {
    Json task{{"steps", steps}, {"modules", modules}, {"kernels", Json::array()}, {"pairs", Json::array()}};
    for (const ForcedFusion& fusion : fusions) {
        task["pairs"].push_back(Json::parse(fusion.entry));
    }
    for (const Winner& winner : winners) {
        task["kernels"].push_back({{"key", winner.module.lookupKey},
                                   {"types", winner.module.types},
                                   {"source", winner.module.source}});
    }
    return dumpJson(task);
}

/// A command need not run every graph of the run. A graph ran if a kernel that only it has was launched,
/// or if all its kernels were.
std::set<RowId> graphsThatRan(const std::vector<Winner>& winners, const std::vector<Verification>& seen) {
    std::set<RowId> ran;
    std::map<RowId, bool> allLaunched;
    for (size_t i = 0; i < winners.size(); ++i) {
        for (const GraphRecord& graph : winners[i].graphs) {
            allLaunched.emplace(graph.id, true).first->second &= seen[i].launched.has_value();
            if (seen[i].launched && winners[i].graphs.size() == 1) {
                ran.insert(graph.id);
            }
        }
    }
    for (const auto& [graph, all] : allLaunched) {
        if (all) {
            ran.insert(graph);
        }
    }
    return ran;
}

void judge(const std::vector<Verification>& seen, const VerifyOptions& options, VerifyReport& report,
           const Job& job) {
    const auto having = [&](Verification::Status status) {
        return std::ranges::count(seen, status, &Verification::status);
    };
    report.took = static_cast<int>(having(Verification::Status::Took));
    if (const auto others = having(Verification::Status::OtherConfig); others > 0) {
        report.failures.push_back(fmt::format(
            "{} ran with another config than ours{}", counted(others, "kernel"),
            options.module ? "" : ". Follow the steps that `apply` printed, or give --module DIR"));
    }
    if (const auto absent = having(Verification::Status::NotLaunched); absent > 0) {
        report.failures.push_back(
            counted(absent, "tuned kernel") +
            " never ran, though others of the same graph did. If the "
            "model, its sizes or PyTorch's settings have changed, capture and tune again");
    }
    const auto idle = having(Verification::Status::GraphNotRun);
    if (idle == count(seen)) {
        report.failures.emplace_back(
            "the command launched none of the tuned kernels. It must run the captured model on a GPU, "
            "in a Python that heeds PYTHONPATH");
    } else if (idle > 0) {
        job.warn(counted(idle, "tuned kernel") + " belong to graphs that the command did not run");
    }
}

void judge(const std::vector<ForcedFusion>& fusions, const VerifyOptions& options, VerifyReport& report) {
    for (const ForcedFusion& each : fusions) {
        if (each.status != "fused") {
            const char* apart = options.module
                                    ? "Inductor found another reason, which `capture` and `explain` show"
                                    : "Import fusebench_fusions, or give --module DIR";
            report.failures.push_back(
                fmt::format("{} and {} were not fused. {}", each.first, each.second,
                            each.status == "not_fused" ? apart : "The command did not compile their graph"));
        }
    }
}

void recordLoss(Database& database, const Winner& winner) {
    Outcome outcome = winner.outcome.result;
    outcome.note = winner.config.toString() + " was slower inside the model";
    outcome.verdict = Outcome::Verdict::LostInModel;
    outcome.best = outcome.start;
    saveOutcome(database, winner.graphs.at(0).run.id, winner.key, winner.outcome.setup, outcome);
}

/// Only for the graphs that ran. The report gets their plans, with no verification but this one.
void store(Database& database, std::vector<Winner>& winners, std::vector<Verification>& seen,
           VerifyReport& report) {
    const std::set<RowId> ran = graphsThatRan(winners, seen);
    std::set<std::string> keys;
    std::map<RowId, GraphRecord> graphs;
    database.transaction([&] {
        for (size_t i = 0; i < winners.size(); ++i) {
            for (const GraphRecord& graph : winners[i].graphs) {
                if (ran.contains(graph.id) || (seen[i].launched && ran.empty())) {
                    graphs.emplace(graph.id, graph);
                    keys.insert(winners[i].key);
                }
            }
            if (!keys.contains(winners[i].key) && !seen[i].launched) {
                seen[i].status = Verification::Status::GraphNotRun;
                continue;
            }
            saveVerification(database, winners[i].graphs.at(0).run.id, winners[i].key, seen[i]);
            winners[i].verification = seen[i];
            if (winners[i].lostInModel()) {
                recordLoss(database, winners[i]);
                ++report.losers;
            }
        }
    });
    for (const auto& entry : graphs) {
        append(report.plans, reportsOn(database, {entry.second}, Origin::Inductor));
    }
    for (PlanReport& plan : report.plans) {
        for (size_t i = 0; i < plan.kernels.size(); ++i) {
            if (!keys.contains(plan.plan.kernels[i].key())) {
                plan.kernels[i].verification.reset();
            }
        }
    }
}

} // namespace

VerifyReport verifyWinners(const Request& request, const VerifyOptions& options, const Job& job) {
    if (options.command.empty()) {
        throw InputError("verify takes a command after --, as in: verify -- python train.py");
    }
    // With a module, only what that holds is checked.
    const auto modules = modulesIn(options.module);
    const auto held = std::ranges::count(modules, Path(fusionsModuleFile), &Path::filename);
    const Database stored(request.database, Database::Access::Read);
    const RowId run = findRun(stored, request).value_or(RunRecord()).id;
    auto fusions = modules.empty() || held > 0 ? listForcedFusions(stored, run) : std::vector<ForcedFusion>();
    const auto lease = leaseDeviceIfAsked(options.device, request.launcher, job);
    auto winners = !fusions.empty() && modules.size() == 1
                       ? std::vector<Winner>()
                       : findWinners(stored, request, targetGpus(lease), !fusions.empty());
    std::erase_if(winners, [](const Winner& winner) { return !winner.whyUnproven().empty(); });
    if (winners.empty() && fusions.empty()) {
        throw InputError("every winner is left to Inductor, so there is nothing to verify");
    }
    Database::checkWritable(request.database);
    const TemporaryFolder folder;
    writeFile(folder.path() / "task.json",
              taskText(winners, fusions, copyModules(modules, folder.path()), options.steps));
    const int status =
        runCapturedAt(lease,
                      {.command = options.command,
                       .workingFolder = options.workingFolder,
                       .onOutput = options.onOutput,
                       .hooks = fusions.empty() ? "fusebench.hooks.verify"
                                                : "fusebench.hooks.verify fusebench.hooks.fusion_check"},
                      folder.path(), job);
    std::ranges::for_each(takeHookNotes(folder.path()), job.warn);

    VerifyReport report;
    std::vector<Verification> seen = readVerifications(folder.path(), winners, report, job);
    Database database(request.database, Database::Access::Write);
    store(database, winners, seen, report);
    if (status != 0) {
        report.failures.push_back(fmt::format("{} ended with status {}", options.command[0], status));
    }
    if (!winners.empty()) {
        judge(seen, options, report, job);
    }
    if (!fusions.empty()) {
        readFusionChecks(folder.path(), fusions);
        replaceForcedFusions(database, run, fusions);
        judge(fusions, options, report);
    }
    report.fusions = forcedFusionsTable(fusions);
    return report;
}

} // namespace fusebench

#include "core/workbench/serving.h"

#include "core/handoff/regions.h"
#include "core/import/storing.h"
#include "core/inductor/evidence.h"
#include "core/store/regions.h"
#include "core/support/process.h"
#include "core/workbench/tuning.h"
#include <future>

namespace fusebench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RegionRecord, region, nodes, module, repeats, inductorUs, nativeUs, kept,
                                   reason, isFinal, deviceModel)

namespace {

/// A job that trains must not wait a minute for each request.
constexpr int patienceSeconds = 10;

Dump dumpOf(const Json& graph) {
    Dump dump{.name = graph.value("name", "graph"), .phase = graph.value("phase", Phase::Unknown)};
    for (const Part part : {Part::Readable, Part::Transformed, Part::Wrapper}) {
        if (graph.contains(nameOf(part))) {
            dump.parts[part] = DumpText::of(dump.name, graph[nameOf(part)]);
        }
    }
    if (graph.contains("donated")) {
        dump.parts[Part::TraceFacts] =
            DumpText::of(dump.name, encodeFacts({.donatedInputs = graph["donated"]}));
    }
    return dump;
}

Graph graphOf(const Json& graph) {
    Job strict;
    strict.warn = [](const std::string& text) { throw InputError(text); };
    return readEvidence(dumpOf(graph), strict).readable.value();
}

class BackendServer {
public:
    BackendServer(const Json& hello, Job job)
        : job_(std::move(job)), setup_{hello.at("deviceModel"), {hello.at("arch")}, hello.at("torch")},
          database_(defaultDatabasePath(), Database::Access::Write), runLabel_(hello.at("run")) {
        options_.devices = {hello.at("device")};
        options_.python = hello.at("python");
        options_.checksPlans = false; // Its contest compares a whole region with Inductor's.
        options_.search.baselineOnly = setup_.target.isCpu();
        options_.search.descent.gainingRatio =
            0.99; // Smaller steps are mostly noise, and each costs a round of builds.
    }

    Json answer(const Json& request) {
        static const std::map<std::string, Json (BackendServer::*)(const Json&)> answers{
            {"hello", &BackendServer::hello},   {"survey", &BackendServer::survey},
            {"store", &BackendServer::store},   {"find", &BackendServer::find},
            {"native", &BackendServer::native}, {"triton", &BackendServer::triton},
            {"tune", &BackendServer::tune}};
        return (this->*answers.at(request.at("do")))(request);
    }

private:
    Json hello(const Json& /*request*/) { return database_.path().string(); }

    Json survey(const Json& request) {
        return opaqueNodes(graphOf(request), {.settings = request.at("settings")});
    } // NOLINT(readability-convert-member-functions-to-static)

    Json store(const Json& request) {
        database_.transaction([&] {
            const RunRecord run = ensureRun(database_, runLabel_);
            for (const Json& graph : request.at("graphs")) {
                GraphRecord record = storeDump(database_, run, graph.at("model"), dumpOf(graph), job_);
                record.torchVersion = setup_.torchVersion;
                record.captureGpu = setup_.target.isCpu() ? std::nullopt : std::optional(setup_.deviceModel);
                saveGraphRecord(database_, record);
                for (const Json& region : graph.value("regions", Json::array())) {
                    saveRegion(database_, record.id, region.get<RegionRecord>());
                }
            }
        });
        return {};
    }

    Json find(const Json& request) {
        Json records = Json::array();
        for (const Json& region : request.at("regions")) {
            records.push_back(findRegion(database_, region));
        }
        return records;
    }

    /// Side by side, since each waits for its builds.
    Json native(const Json& request) {
        const Json& graphs = request.at("graphs");
        const PlanInputs inputs{.settings = request.at("settings")};
        BuildPool pool;
        std::vector<Json> sides(graphs.size());
        std::atomic<size_t> next = 0;
        const auto work = [&] {
            const Database database(database_.path(), Database::Access::Read);
            for (size_t i = next++; i < sides.size(); i = next++) {
                try {
                    sides[i] = describeNativeSide(database, graphOf(graphs[i]), inputs, setup_,
                                                  request.at("build") ? &pool : nullptr, job_);
                } catch (
                    const std::logic_error& error) { // A fault of ours in one region need not end the others.
                    sides[i] = {{"state", "failed"}, {"reason", error.what()}};
                }
            }
        };
        std::vector<std::future<void>> threads(usableCores());
        std::ranges::generate(threads, [&] { return std::async(std::launch::async, work); });
        std::ranges::for_each(threads, &std::future<void>::get);
        return sides;
    }

    Json triton(const Json& request) { return describeTritonSide(database_, request.at("wrapper"), setup_); }

    Json tune(const Json& request) {
        const auto start = std::chrono::steady_clock::now();
        if (!devices_) {
            devices_.emplace(
                options_.devices, Launcher(),
                HostConnector::Needs{.python = !setup_.target.isCpu(), .pythonProgram = options_.python},
                job_);
        }
        Request work{.database = database_.path(),
                     .run = runLabel_,
                     .models = {literalPattern(request.at("model"))},
                     .kernels = request.value("kernels", std::vector<std::string>()),
                     .origin = request.at("origin").get<Origin>()};
        work.inputs.settings = request.value("settings", work.inputs.settings);
        TuneOptions options = options_;
        options.repeats = request.at("repeats");
        std::ranges::for_each(options.repeats,
                              [&](const auto& entry) { work.graphs.push_back(entry.first); });
        const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
        options.budgetSeconds = request.at("seconds").get<double>() - spent.count();
        const TuneReport report = tuneKernelsOn(*devices_, work, options, job_);
        for (const WorkerStatus& worker : report.workers) {
            if (worker.state == WorkerStatus::State::Lost) {
                throw WorkError(worker.detail);
            }
        }
        return {};
    }

    Job job_;
    RegionSetup setup_;
    Database database_;
    std::string runLabel_;
    TuneOptions options_;
    std::optional<DevicePool> devices_; ///< It keeps its compilers, but holds no GPU between requests.
};

} // namespace

void serveBackend(std::istream& requests, const TextSink& reply, const Job& job) {
    Database::setPatience(patienceSeconds);
    Job quiet{.progress = [&](const std::string& text) { job.progress("fusebench: " + text); },
              .stop = job.stop};
    std::optional<BackendServer> server;
    for (std::string line; !job.stopped() && std::getline(requests, line);) {
        try {
            const Json request = Json::parse(line);
            if (!server) {
                server.emplace(request, quiet);
            }
            reply(dumpJson({{"answer", server->answer(request)}}) + "\n");
        } catch (const std::exception& error) {
            reply(dumpJson({{"error", error.what()}}) + "\n");
        }
    }
}

} // namespace fusebench

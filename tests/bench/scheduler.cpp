// fusebench-bench-scheduler [WORKERS [KERNELS [SECONDS [CORES]]]]
//
// A simulation: the real tuner, store and connections, with workers that only sleep. Each has CORES cores,
// and each build and measurement takes about SECONDS. It prints how busy the workers were from when each came
// up until the last kernel was handed out.
#include "core/protocol/frames.h"
#include "core/support/text.h"
#include "core/workbench/tuning.h"
#include "tests/helpers/graphs.h"

#include <fmt/core.h>
#include <fstream>
#include <unistd.h>

namespace fusebench {
namespace {

double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// From 0 to 1, and always the same for the same text.
double chanceOf(const std::string& text) {
    return static_cast<double>(std::hash<std::string>()(text) % 1000) / 1000;
}

struct Simulation {
    Path log;
    double seconds = 0;

    WorkerReply operator()(const ListRequest& /*request*/) const {
        return ListReply{{{"cuda:0",
                           fmt::format("GPU-{}", ::getpid()),
                           "Simulated",
                           {"sm_90"},
                           "none",
                           int64_t{1} << 36}}};
    }

    WorkerReply operator()(const BuildRequest& request) const {
        std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
        return BuildReply{.binary = std::to_string(std::hash<std::string>()(request.source))};
    }

    WorkerReply operator()(const MeasureRequest& request) const {
        MeasureReply reply{.timer = "simulated"};
        for (const Routine& candidate : request.candidates) {
            reply.reports.push_back({.samplesUs = std::vector(9, 10 + 5 * chanceOf(candidate.text()))});
        }
        const double start = now();
        std::this_thread::sleep_for(
            std::chrono::duration<double>(seconds * (0.5 + chanceOf(std::to_string(start)))));
        std::ofstream(log, std::ios::app) << fmt::format("{} {}\n", start, now());
        return reply;
    }
};

void simulateHost(const Path& folder, double seconds, int cores) {
    const Simulation simulation{folder / fmt::format("{}.times", ::getpid()), seconds};
    Hello hello = Hello::ours();
    hello.cores = cores;
    const auto startWorker = [&] {
        return serveOnThread([&](int socket) {
            while (const auto frame = readFrame(socket)) {
                writeFrame(socket, encode(std::visit(simulation, decodeRequest(*frame))));
            }
        });
    };
    serveHost(STDIN_FILENO, STDOUT_FILENO, startWorker, hello);
}

std::string graphWith(int kernels) {
    std::vector<std::string> parameters;
    std::vector<std::string> statements;
    std::string results;
    for (int i = 0; i < kernels; ++i) {
        parameters.push_back(fmt::format("x{}: \"f32[{}]\"", i, 4096 * (1000 + i)));
        statements.push_back(fmt::format("y{0} = aten.neg.default(x{0})", i));
        results += fmt::format("y{},", i);
    }
    statements.push_back("return (" + results + ")");
    return testing::graphText(join(parameters, ", "), statements);
}

void run(int workers, int kernels, const std::string& seconds, const std::string& cores) {
    const TemporaryFolder folder;
    writeFile(folder.path() / "fx_graph_readable.py", graphWith(kernels + 1));
    double lastHandedOut = 0;
    const TuneListener listener{.onWorkers = [&](const std::vector<WorkerStatus>& statuses) {
        int handedOut = 0;
        for (const WorkerStatus& status : statuses) {
            handedOut += status.kernels + (status.state == WorkerStatus::State::Running ? 1 : 0);
        }
        lastHandedOut = lastHandedOut == 0 && handedOut >= kernels ? now() : lastHandedOut;
    }};
    const Launcher launcher{
        {std::filesystem::read_symlink("/proc/self/exe"), "--simulate", folder.path(), seconds, cores},
        workers};
    const double start = now();
    const TuneReport report = tuneKernels({.database = folder.path() / "bench.db",
                                           .paths = {folder.path() / "fx_graph_readable.py"},
                                           .launcher = launcher},
                                          {.top = kernels}, {}, listener);
    require(report.unfinished == 0 && report.failures.empty(), "the tuning did not finish");
    double busy = 0;
    double present = 0;
    for (const Path& file : std::filesystem::directory_iterator(folder.path())) {
        std::ifstream times(file.extension() == ".times" ? file : "");
        for (double from = 0, to = 0, first = 0; times >> from >> to && from < lastHandedOut; first = from) {
            present += first == 0 ? lastHandedOut - from : 0;
            busy += std::min(to, lastHandedOut) - from;
        }
    }
    fmt::print("Simulated: {} workers, {} kernels, {} trials in {:.1f} s. While kernels remained, "
               "the workers measured for {:.1f}% of the time.\n",
               workers, kernels, report.newTrials, now() - start, 100 * busy / present);
}

} // namespace
} // namespace fusebench

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const auto word = [&](size_t position, const char* otherwise) {
        return position < words.size() ? words[position] : otherwise;
    };
    try {
        word(0, "") == "--simulate"
            ? fusebench::simulateHost(word(1, ""), std::stod(word(2, "")), std::stoi(word(3, "")))
            : fusebench::run(std::stoi(word(0, "64")), std::stoi(word(1, "1024")), word(2, "0.25"),
                             word(3, "8"));
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}

#include "core/batch/runner.h"

#include "core/compiler/executable.h"
#include "core/compiler/generator_version.h"
#include "core/support/text.h"
#include "core/tuning/statistics.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

/// One subject's plan, ready for one device.
class Runner {
public:
    Runner(const Database& database, const Subject& subject, Bench& bench, Setup setup, const Job& job)
        : subject_(subject), bench_(bench), job_(job),
          measured_{std::move(setup), {.device = bench.device().name}},
          executable_(subject.compilation, bench.device().target, chooseConfigs(database)) {}

    const Executable& executable() const { return executable_; }
    const Measured<Execution>& measured() const { return measured_; }

    /// Returns each argument's memory afterwards, if asked to.
    std::vector<std::string> run(const Workload& workload, bool returnMemory) {
        job_.progress(fmt::format("Running {} on {}", subject_.title(), bench_.device().name));
        if (workload.reference) {
            bench_.pool().prefetch(bench_.device().target, *workload.reference, BuildPool::atOnce);
        }
        const BuiltRoutine built = bench_.pool().build(bench_.device().target, executable_.routine(), job_);
        if (!built.routine) {
            throw WorkError("a kernel does not compile: " + built.error);
        }
        const Sampling sampling = workload.reference
                                      ? Sampling{measured_.setup.cache, fewestSamples, 101, 1.0, std::nullopt}
                                      : Sampling();
        MeasureReply reply = bench_.measure(workload, {*built.routine}, sampling, job_, returnMemory);
        if (reply.status != TrialStatus::Ok) {
            throw WorkError(fmt::format("the run failed ({}): {}", nameOf(reply.status), reply.message));
        }
        CandidateReport& report = reply.reports.at(0);
        indexOutOfRange_ = report.indexOutOfRange;
        Execution& execution = measured_.result;
        execution.comparisons = report.comparisons;
        execution.timing =
            report.samplesUs.empty() ? std::nullopt : std::optional(summarize(report.samplesUs));
        execution.peakBytes = report.peakBytes;
        execution.measuredAt = timestamp();
        return std::move(report.memory);
    }

    bool indexOutOfRange() const { return indexOutOfRange_; }

private:
    std::vector<Config> chooseConfigs(const Database& database) {
        std::vector<Config> configs;
        for (const Kernel& kernel : subject_.compilation.plan.kernels) {
            const auto winner = knownWinner(database, kernel.identity, measured_.setup);
            configs.push_back(
                winner ? *winner
                       : defaultConfig(subject_.compilation, count(configs), bench_.device().target));
        }
        measured_.result.configs = describeConfigs(subject_.compilation.plan, configs);
        return configs;
    }

    const Subject& subject_;
    Bench& bench_;
    const Job& job_;
    Measured<Execution> measured_;
    Executable executable_;
    bool indexOutOfRange_ = false;
};

NamedTensors readInputs(const std::string& file, const Plan& plan) {
    int64_t mostBytes = mostFileBytes;
    for (const Buffer& buffer : plan.buffers) {
        mostBytes += buffer.role == Buffer::Role::Input ? buffer.bytes.value_or(0) : 0;
    }
    return readSafetensors(readFile(file, mostBytes), file);
}

} // namespace

std::optional<Config> knownWinner(const Database& database, const std::string& identity, const Setup& setup) {
    std::optional<Config> exact;
    std::optional<Config> near;
    for (const auto& [other, outcome] : listOutcomes(database, {.identity = identity})) {
        if (other.deviceModel == setup.deviceModel &&
            (other.toolchain == setup.toolchain || setup.toolchain.empty()) &&
            other.generator == setup.generator && outcome.wasSearched()) {
            (other == setup ? exact : near) = outcome.best;
        }
    }
    return exact ? exact : near;
}

std::string describeConfigs(const Plan& plan, const std::vector<Config>& configs) {
    std::string text;
    for (size_t kernel = 0; kernel < configs.size(); ++kernel) {
        text += fmt::format("{}: {}\n", plan.kernels[kernel].name, configs[kernel].toString());
    }
    return text;
}

std::optional<std::string> complaintAbout(const Subject& subject, const Execution& execution) {
    return anyWrong(execution.comparisons)
               ? std::optional(subject.title() + " is wrong: " + describeWrong(execution.comparisons))
               : std::nullopt;
}

Measured<Execution> checkWholePlan(Database& database, const Subject& subject, Bench& bench,
                                   const Setup& setup, bool again, const Job& job) {
    Runner runner(database, subject, bench, setup, job);
    const auto earlier = listExecutions(database, subject.planId);
    const auto same = std::find_if(earlier.rbegin(), earlier.rend(), [&](const Measured<Execution>& other) {
        return other.setup == setup && other.result.configs == runner.measured().result.configs &&
               other.result.timing;
    });
    if (!again && same != earlier.rend()) {
        return *same;
    }
    runner.run(runner.executable().seededWorkload(0), false);
    saveExecution(database, subject.planId, runner.measured());
    return runner.measured();
}

Measured<Execution> runOne(const Batch& batch, const Subject& subject, Bench& bench,
                           const RunOptions& options, const Job& job) {
    Runner runner(batch.database(), subject, bench,
                  bench.setup(generatorVersion(bench.device().target), options.cache, job), job);
    const std::string file = options.inputs.value_or("").string();
    const Workload workload =
        options.inputs ? runner.executable().workloadWith(readInputs(file, subject.compilation.plan), file)
                       : runner.executable().seededWorkload(options.seed);
    const bool asserts = options.inputs && !subject.compilation.program->assertions.empty();
    const auto memory = runner.run(workload, options.outputs || asserts);
    if (const auto message = asserts ? runner.executable().failedAssertion(memory) : std::nullopt) {
        throw InputError(file, 0, "an assertion of the graph fails: " + singleLine(*message));
    }
    if (runner.indexOutOfRange() && options.inputs) {
        throw InputError(file, 0, "an index is out of range for the dimension that it indexes");
    }
    if (options.outputs && !anyWrong(runner.measured().result.comparisons)) {
        writeFile(*options.outputs, writeSafetensors(runner.executable().results(memory)));
    }
    return runner.measured();
}

} // namespace fusebench

#include "ui/state/tuning.h"

#include "core/support/text.h"
#include "core/workbench/tuning.h"

#include <fmt/core.h>
#include <numeric>

namespace fusebench {
namespace {

std::string describe(const TuneReport& report) {
    std::string text = fmt::format("Tuned: {} measured, and {} known already.",
                                   counted(report.newTrials, "trial"), report.knownTrials);
    if (report.unfinished > 0) {
        text += fmt::format(" {} of {} did not finish; Resume goes on from there.", report.unfinished,
                            counted(report.kernels, "search"));
    }
    return text;
}

TuneListener listenerFor(Workspace& workspace) {
    const auto post = [&workspace, run = workspace.document()->report.graph.run.id,
                       database = workspace.database()](const std::string& key,
                                                        const std::function<void(KernelReport&)>& change) {
        workspace.jobs().post(
            [=, &workspace] { workspace.update(workspace.database() == database ? run : 0, key, change); });
    };
    return {[post](const std::string& key, const Measured<Trial>& trial) {
                post(key, [trial](KernelReport& kernel) {
                    if (std::ranges::none_of(kernel.trials, [&](const auto& each) {
                            return each.result.id == trial.result.id;
                        })) {
                        kernel.trials.push_back(trial);
                        ++kernel.trialCount;
                    }
                });
            },
            [post](const std::string& key, const Measured<Outcome>& outcome) {
                post(key, [outcome](KernelReport& kernel) { kernel.outcome = outcome; });
            },
            [&workspace](const std::vector<WorkerStatus>& workers) {
                workspace.jobs().post([&workspace, workers] { workspace.setWorkers(workers); });
            }};
}

bool hasTriton(const Plan& plan) {
    return std::ranges::any_of(plan.kernels, &Kernel::triton);
}

/// The costliest kernels first, each with its trials in their recorded order.
void replay(Workspace& workspace, std::vector<int> kernels) {
    const auto document = workspace.document();
    const PlanReport& report = document->report;
    if (kernels.empty()) {
        kernels.resize(report.kernels.size());
        std::iota(kernels.begin(), kernels.end(), 0);
    }
    std::ranges::stable_sort(kernels, std::greater(), [&](int kernel) {
        return report.kernels[kernel].baseline().value_or(Timing()).medianUs * report.plan.callsOf(kernel);
    });
    kernels.resize(std::min<size_t>(kernels.size(), workspace.tuneChoices().top.value_or(count(kernels))));
    std::vector<std::pair<Kernel, KernelReport>> recorded;
    for (const int kernel : kernels) {
        if (report.kernels[kernel].outcome) {
            recorded.emplace_back(report.plan.kernels[kernel], report.kernels[kernel]);
        }
    }
    if (recorded.empty()) {
        Q_EMIT workspace.jobs().failed(
            QObject::tr("The recording has no search of that. Choose a device to measure it."));
        return;
    }
    for (const auto& each : recorded) {
        workspace.update(report.graph.run.id, each.first.key(), [](KernelReport& kernel) {
            kernel.trials.clear();
            kernel.outcome.reset();
            kernel.trialCount = 0;
        });
    }
    const Recording& recording = workspace.recording().value();
    workspace.jobs().start(
        measuringJob,
        [&workspace, recorded, recording, listener = listenerFor(workspace)](const Job& job) -> Jobs::Finish {
            for (auto pause = std::chrono::milliseconds(300); const auto& [kernel, results] : recorded) {
                job.progress("Replaying the recorded search of " + kernel.name);
                for (size_t i = 0; i < results.trials.size() && !job.stopped(); ++i) {
                    std::this_thread::sleep_for(pause);
                    listener.onTrial(kernel.key(), results.trials[i]);
                }
                listener.onOutcome(kernel.key(), results.outcome.value());
                pause = std::max(pause / 2, std::chrono::milliseconds(25));
            }
            return [&workspace, recording] {
                Q_EMIT workspace.finished(
                    toQt(fmt::format("That was a replay of trials from {}, {}. Nothing was measured now.",
                                     recording.deviceModel, recording.date)));
                workspace.reload();
            };
        });
}

void start(Workspace& workspace, const std::vector<int>& kernels, const std::optional<Config>& config) {
    const TuneChoices& choices = workspace.tuneChoices();
    const Plan& plan = workspace.document()->plan();
    Request request = workspace.measuringRequest();
    request.origin = hasTriton(plan) ? Origin::Inductor : Origin::Native;
    if (kernels.empty() && choices.scope == TuneChoices::Scope::Model) {
        request.graphs.clear();
    }
    for (const int kernel : kernels) {
        request.kernels.push_back(literalPattern(plan.kernels.at(kernel).name));
    }
    TuneOptions options = choices.options;
    options.devices = choices.devices;
    options.search.maxAutotune &= !config;
    options.search.baselineOnly &= !config;
    options.search.config = config;
    options.search.cache = choices.cache;
    options.top = choices.top;
    options.budgetSeconds = choices.budgetSeconds;
    options.optimizeMemory = choices.optimizeMemory;
    options.python = choices.python;
    if (request.origin != plan.origin) { // Inductor's C++ kernels have nothing to tune.
        workspace.preferOrigin(Origin::Native);
    }
    workspace.jobs().start(
        measuringJob,
        [&workspace, request, options, listener = listenerFor(workspace)](const Job& job) -> Jobs::Finish {
            const TuneReport report = tuneKernels(request, options, job, listener);
            std::string summary = describe(report);
            for (const PlanReport& each : options.search.config ? report.plans : std::vector<PlanReport>()) {
                for (size_t i = 0; i < each.kernels.size(); ++i) {
                    summary = matchesAny(request.kernels, each.plan.kernels[i].name)
                                  ? describeTrialOf(each.kernels[i], *options.search.config)
                                  : summary;
                }
            }
            return [&workspace, summary, failures = report.failures] {
                for (const std::string& failure : failures) {
                    Q_EMIT workspace.jobs().failed(toQt(failure));
                }
                Q_EMIT workspace.finished(toQt(summary));
                workspace.reload();
            };
        });
}

} // namespace

bool canTune(Workspace& workspace) {
    const auto document = workspace.document();
    return document && !document->plan().kernels.empty() && !workspace.jobs().isRunning(measuringJob) &&
           (document->canCompile() || hasTriton(document->plan()));
}

void tune(Workspace& workspace, const std::vector<int>& kernels) {
    const Plan& plan = workspace.document()->plan();
    std::vector<int> chosen = kernels;
    const bool isNarrowed = !kernels.empty() || workspace.tuneChoices().scope == TuneChoices::Scope::Kernel;
    if (const auto kernel = workspace.selectedKernel(); isNarrowed && kernels.empty() && kernel) {
        chosen = {*kernel};
    }
    if (const bool isTunable = plan.origin == Origin::Native || hasTriton(plan);
        isNarrowed && (chosen.empty() || !isTunable)) {
        Q_EMIT workspace.jobs().failed(
            isTunable ? QObject::tr("Select a kernel first, or tune the whole graph.")
                      : QObject::tr("Select a kernel of the native plan first, or tune the whole graph."));
    } else if (workspace.tuneChoices().replays()) {
        replay(workspace, chosen);
    } else {
        start(workspace, chosen, std::nullopt);
    }
}

void measureConfig(Workspace& workspace, int kernel, const std::string& config) {
    try {
        const Plan& plan = workspace.document()->plan();
        if (workspace.tuneChoices().replays() || (plan.origin == Origin::Inductor && !hasTriton(plan))) {
            throw InputError(workspace.tuneChoices().replays()
                                 ? "a replay measures nothing; choose a device in the toolbar"
                                 : "Inductor's C++ kernels have no configs");
        }
        start(workspace, {kernel}, Config::parse(config));
    } catch (const InputError& error) {
        Q_EMIT workspace.jobs().failed(error.what());
    }
}

} // namespace fusebench

#include "ui/state/workspace.h"

#include "core/support/text.h"
#include "core/workbench/exporting.h"
#include "core/workbench/importing.h"
#include "core/workbench/tuning.h"

#include <fmt/core.h>

namespace fusebench {
namespace {

std::string summarize(const TuneReport& report) {
    std::string text = fmt::format("Tuned: {} measured, and {} known already.",
                                   counted(report.newTrials, "trial"), report.knownTrials);
    if (report.unfinished > 0) {
        text += fmt::format(" {} of {} did not finish; Tune goes on from there.", report.unfinished,
                            counted(report.kernels, "search"));
    }
    return text;
}

} // namespace

Workspace::Workspace(Path database) : database_(std::move(database)) {
    // Trials can come faster than plots are worth drawing.
    constexpr int redrawMilliseconds = 50;
    resultsTimer_.setSingleShot(true);
    resultsTimer_.setInterval(redrawMilliseconds);
    connect(&resultsTimer_, &QTimer::timeout, this, &Workspace::resultsChanged);
}

std::optional<int> Workspace::selectedKernel() const {
    const auto step = selection_.focus().step;
    return document_ && step ? document_->plan().steps.at(*step).kernel : std::nullopt;
}

void Workspace::selectKernel(int kernel) {
    if (selectedKernel() != kernel) {
        selection_.select({document_->firstStepOfKernel(kernel), {}});
    }
}

void Workspace::selectNode(const std::string& node) {
    selection_.select({document_->plan().stepOfNode(node), node});
}

Jobs::Finish Workspace::listGraphsAndShow(const std::vector<GraphRecord>& imported) {
    return [this, imported, graphs = listAllGraphs(database_)] {
        graphs_ = graphs;
        Q_EMIT graphsChanged();
        const auto ofLatestRun = [&](const GraphRecord& graph) {
            return graph.run.id == graphs.back().run.id;
        };
        if (!graphs.empty()) {
            show(imported.empty() ? *std::find_if(graphs.begin(), graphs.end(), ofLatestRun)
                                  : imported.front());
        }
    };
}

void Workspace::open(const std::vector<Path>& paths) {
    jobs_.start("open", [this, paths](const Job& job) {
        return listGraphsAndShow(
            (paths.empty() ? ImportReport() : importPaths({.database = database_, .paths = paths}, job))
                .graphs);
    });
}

void Workspace::capture(const std::vector<std::string>& command, const Path& folder, bool memorySnapshot) {
    jobs_.start("capture", [this, command, folder, memorySnapshot](const Job& job) {
        const CaptureOptions options{
            .command = command,
            .memorySnapshot = memorySnapshot,
            .workingFolder = folder,
            .onOutput = [&](std::string_view text) { job.progress(toValidUtf8(trim(text))); }};
        const CaptureReport report = fusebench::capture({.database = database_}, options, std::nullopt, job);
        if (report.status != 0) {
            job.warn(fmt::format("{} ended with status {}; its output is in the log", command.at(0),
                                 report.status));
        }
        return listGraphsAndShow(report.imported.graphs);
    });
}

void Workspace::stop() {
    jobs_.stop("tune");
    jobs_.stop("capture");
}

void Workspace::preferOrigin(Origin origin) {
    origin_ = origin;
    if (wanted_) {
        show(*wanted_);
    }
}

void Workspace::show(const GraphRecord& graph) {
    wanted_ = graph;
    jobs_.start("show", [this, graph, origin = origin_](const Job& job) -> Jobs::Finish {
        return [this, document = std::make_shared<Document>(openDocument(database_, graph, origin, job))] {
            adopt(document);
        };
    });
}

void Workspace::adopt(std::shared_ptr<Document> document) {
    if (document_ && document_->report.hasPlan() &&
        document_->report.record.id == document->report.record.id &&
        (document->plan().origin == Origin::Native ||
         document_->graph.nodes.size() == document->graph.nodes.size()) &&
        document_->hasInductorPlan == document->hasInductorPlan) {
        document_->report = std::move(document->report);
        Q_EMIT resultsChanged();
        return;
    }
    selection_.clear();
    document_ = std::move(document);
    Q_EMIT documentChanged();
}

void Workspace::findDevices() {
    jobs_.start("devices", [this](const Job& /*job*/) -> Jobs::Finish {
        return [this, found = listDevices()] {
            devices_ = found;
            if (tuneChoices_.devices.empty() && !found.devices.empty()) {
                tuneChoices_.devices = {found.devices.front().name};
            }
            Q_EMIT devicesChanged();
        };
    });
}

void Workspace::compile(const PlanInputs& inputs) {
    Request request = requestFor(database_, document_->report.graph);
    request.inputs = inputs;
    jobs_.start("compile", [this, request](const Job& job) -> Jobs::Finish {
        compilePlans(request, {}, job);
        return [this] { preferOrigin(Origin::Native); };
    });
}

void Workspace::update(RowId run, const std::string& key, const std::function<void(KernelReport&)>& change) {
    for (int kernel = 0; document_->report.graph.run.id == run && kernel < count(document_->plan().kernels);
         ++kernel) {
        if (document_->plan().kernels[kernel].key() == key) {
            change(document_->report.kernels[kernel]);
            Q_EMIT tuningKernel(kernel);
            if (!resultsTimer_.isActive()) {
                resultsTimer_.start();
            }
        }
    }
}

void Workspace::tune() {
    const TuneChoices& choices = tuneChoices_;
    Request request = requestFor(database_, document_->report.graph);
    const bool isNative = document_->plan().origin == Origin::Native;
    const bool isTriton = std::ranges::any_of(document_->plan().kernels, &Kernel::isTriton);
    request.origin = isTriton ? Origin::Inductor : Origin::Native;
    if (choices.scope == TuneChoices::Scope::Model) {
        request.graphs.clear();
    } else if (choices.scope == TuneChoices::Scope::Kernel) {
        const auto kernel = isNative || isTriton ? selectedKernel() : std::nullopt;
        if (!kernel) {
            Q_EMIT jobs_.failed(
                isNative || isTriton
                    ? tr("Select a kernel first, or tune the whole graph.")
                    : tr("Select a kernel of the native plan first, or tune the whole graph."));
            return;
        }
        request.kernels = {literalPattern(document_->plan().kernels[*kernel].name)};
    }
    const TuneOptions options{.devices = choices.devices,
                              .search = {.maxAutotune = choices.maxAutotune,
                                         .baselineOnly = choices.baselineOnly,
                                         .bitwise = choices.bitwise,
                                         .cache = choices.cache},
                              .budgetSeconds = choices.budgetSeconds,
                              .fresh = choices.fresh,
                              .optimizeMemory = choices.optimizeMemory,
                              .python = choices.python};
    const RowId run = document_->report.graph.run.id;
    if (!isNative && !isTriton) { // Inductor's C++ kernels have nothing to tune.
        preferOrigin(Origin::Native);
    }
    TuneListener listener;
    listener.onTrial = [this, run](const std::string& key, const Measured<Trial>& trial) {
        jobs_.post([this, run, key, trial] {
            update(run, key, [&](KernelReport& kernel) {
                if (std::none_of(kernel.trials.begin(), kernel.trials.end(),
                                 [&](const auto& each) { return each.result.id == trial.result.id; })) {
                    kernel.trials.push_back(trial);
                }
            });
        });
    };
    listener.onOutcome = [this, run](const std::string& key, const Measured<Outcome>& outcome) {
        jobs_.post([this, run, key, outcome] {
            update(run, key, [&](KernelReport& kernel) { kernel.outcome = outcome; });
        });
    };
    jobs_.start("tune", [this, request, options, listener](const Job& job) -> Jobs::Finish {
        const TuneReport report = tuneKernels(request, options, job, listener);
        return [this, summary = summarize(report), failures = report.failures] {
            for (const std::string& failure : failures) {
                Q_EMIT jobs_.failed(QString::fromStdString(failure));
            }
            Q_EMIT finished(QString::fromStdString(summary));
            show(wanted_.value());
        };
    });
}

void Workspace::exportTables(const std::optional<std::string>& table, const Path& target) {
    const Request request{.database = database_, .run = document_->report.graph.run.label};
    jobs_.start("export " + QString::fromStdString(target),
                [this, request, table, target](const Job& /*job*/) -> Jobs::Finish {
                    fusebench::exportTables(request,
                                            {.table = table.value_or(""), .all = !table, .output = target});
                    return [this, target] {
                        Q_EMIT finished(tr("Exported to %1.").arg(QString::fromStdString(target)));
                    };
                });
}

} // namespace fusebench

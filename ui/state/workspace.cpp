#include "ui/state/workspace.h"

#include "core/cluster/device_pool.h"
#include "core/import/import.h"
#include "core/support/containers.h"
#include "core/workbench/summarizing.h"
#include "ui/state/preferences.h"
#include "ui/state/step.h"

namespace fusebench {
namespace {

bool fits(const Focus& focus, const Plan& plan) {
    return std::max(focus.call, focus.otherCall) < count(plan.calls) &&
           focus.decision < count(plan.decisions) && focus.buffer < count(plan.buffers);
}

bool isSamePlan(const Document& a, const Document& b) {
    return a.report.hasPlan() && a.report.record.id == b.report.record.id &&
           a.graph.nodes.size() == b.graph.nodes.size() && a.hasInductorPlan == b.hasInductorPlan &&
           a.report.imported->size() == b.report.imported->size() &&
           a.report.callTimesUs == b.report.callTimesUs &&
           a.plan().decisions.size() == b.plan().decisions.size() &&
           a.plan().calls.size() == b.plan().calls.size();
}

} // namespace

Focus focusOn(const Document& document, int decision) {
    const Decision& about = document.plan().decisions.at(decision);
    const bool isPair = about.firstCall && about.secondCall && about.firstCall != about.secondCall;
    return {.call = about.secondCall ? about.secondCall : about.firstCall,
            .node = !isPair && document.graph.find(about.first) ? about.first : "",
            .otherCall = isPair ? about.firstCall : std::nullopt,
            .decision = decision};
}

Workspace::Workspace(Path database) : ownDatabase_(database), database_(std::move(database)) {
    if (const QString python = preferences().value("python").toString(); !python.isEmpty()) {
        tuneChoices_.python = python.toStdString();
    }
    // Trials can come faster than plots are worth drawing.
    constexpr int redrawMilliseconds = 100;
    resultsTimer_.setSingleShot(true);
    resultsTimer_.setInterval(redrawMilliseconds);
    connect(&resultsTimer_, &QTimer::timeout, this, &Workspace::resultsChanged);
}

Request Workspace::request() const {
    Request made =
        document_ ? requestFor(database_, document_->report.graph) : Request{.database = database_};
    made.launcher.workerProgram = tuneChoices_.launcher.workerProgram;
    return made;
}

Request Workspace::measuringRequest() const {
    Request made = request();
    made.launcher = tuneChoices_.launcher;
    return made;
}

std::optional<int> Workspace::selectedKernel() const {
    const auto call = selection_.focus().call;
    return document_ && call ? document_->plan().calls.at(*call).kernel : std::nullopt;
}

void Workspace::selectKernel(int kernel) {
    if (selectedKernel() != kernel) {
        selection_.select({document_->firstCallOfKernel(kernel)});
    }
}

void Workspace::selectNode(const std::string& node, bool asLine) {
    // A node that several calls compute stays with the selected one.
    const Plan& plan = document_->drawnPlan();
    const auto call = selection_.focus().call;
    const bool staysThere = call && std::ranges::count(plan.calls[*call].nodes, node) > 0;
    selection_.select({.call = staysThere ? call : plan.callOfNode(node), .node = node, .isLine = asLine});
}

void Workspace::move(int places) {
    if (selection_.peek(places) == nullptr) {
        return;
    }
    const Place target = *selection_.peek(places);
    const auto arrive = [this, target, places](const std::shared_ptr<Document>& document) {
        adopt(document, target.tab.isEmpty() ? target.page : target.page + "/" + target.tab,
              document->report.record.id == target.plan ? target.focus : Focus(), places);
    };
    origin_ = target.origin;
    document_->report.hasPlan() && document_->report.record.id == target.plan ? arrive(document_)
                                                                              : load(target.graph, arrive);
}

Jobs::Finish Workspace::listGraphsAndShow(const Path& database, const std::vector<GraphRecord>& imported) {
    return [this, imported, graphs = listAllGraphs(database)] {
        graphs_ = graphs;
        ++revision_;
        Q_EMIT graphsChanged();
        // A forward graph is the place to start, whichever was read first.
        std::vector<GraphRecord> choices = imported;
        std::ranges::copy_if(graphs, std::back_inserter(choices), [&](const GraphRecord& graph) {
            return imported.empty() && graph.run.id == graphs.back().run.id;
        });
        const auto forward = std::ranges::find_if(choices, [&](const GraphRecord& graph) {
            return graph.modelId == choices[0].modelId && graph.phase != Phase::Backward;
        });
        if (!choices.empty()) {
            load(forward != choices.end() ? *forward : choices[0],
                 [this](const auto& document) { adopt(document, {}, {}, 0); });
        }
    };
}

Jobs::Finish Workspace::listGraphsAndStay(const Path& database) {
    return [this, graphs = listAllGraphs(database), show = listGraphsAndShow(database, {})] {
        if (!document_) {
            return show();
        }
        graphs_ = graphs;
        Q_EMIT graphsChanged();
    };
}

void Workspace::open(Request request) {
    if (!request.paths.empty()) {
        leaveDemo();
    }
    request.database = database_;
    jobs_.start(request.paths.empty() ? "view list" : "import " + toQt(request.paths[0].string()),
                [this, request](const Job& job) -> Jobs::Finish {
                    const ImportReport report =
                        request.paths.empty() ? ImportReport() : importPaths(request, job);
                    QStringList paths;
                    for (const Path& path : request.paths) {
                        paths.push_back(toQt(std::filesystem::absolute(path).string()));
                    }
                    return [this, paths, show = listGraphsAndShow(request.database, report.graphs)] {
                        Q_EMIT imported(paths);
                        show();
                    };
                });
}

void Workspace::close(Path database) {
    const bool isLooking = jobs_.isRunning("view devices");
    jobs_.abandonAll();
    database_ = std::move(database);
    recording_.reset();
    document_.reset();
    step_.reset();
    stepIsOf_ = {};
    wanted_.reset();
    graphs_.clear();
    selection_.forget();
    ++revision_;
    if (tuneChoices_.replays()) {
        tuneChoices_.devices.assign(devices_.devices.empty() ? 0 : 1,
                                    devices_.devices.empty() ? "" : devices_.devices[0].name);
    }
    Q_EMIT graphsChanged();
    Q_EMIT documentChanged();
    Q_EMIT stepChanged();
    Q_EMIT devicesChanged();
    selection_.announce();
    if (isLooking) {
        findDevices();
    }
}

void Workspace::leaveDemo() {
    if (recording_) {
        close(ownDatabase_);
    }
}

void Workspace::useDatabase(const std::optional<Path>& database) {
    jobs_.start("view list",
                [this, path = database.value_or(ownDatabase_)](const Job& /*job*/) -> Jobs::Finish {
                    return [this, path, show = listGraphsAndShow(path, {})] {
                        close(ownDatabase_ = path);
                        show();
                    };
                });
}

void Workspace::openDemo() {
    demoFolder_ = demoFolder_ ? std::move(demoFolder_) : std::make_unique<TemporaryFolder>();
    jobs_.start(
        "view list",
        [this, folder = demoFolder_->path() / std::to_string(++revision_)](const Job& job) -> Jobs::Finish {
            makeFolders(folder);
            const Recording recording = unpackRecording(folder, job);
            return [this, recording, show = listGraphsAndShow(recording.database, {})] {
                close(recording.database);
                recording_ = recording;
                tuneChoices_.devices = {replayDevice};
                tuneChoices_.launcher = {.workerProgram = tuneChoices_.launcher.workerProgram};
                Q_EMIT devicesChanged();
                show();
            };
        });
}

void Workspace::load(const GraphRecord& graph,
                     const std::function<void(const std::shared_ptr<Document>&)>& then) {
    wanted_ = graph;
    jobs_.start("view document",
                [database = database_, graph, origin = origin_, then](const Job& job) -> Jobs::Finish {
                    return [then, document = std::make_shared<Document>(
                                      openDocument(database, graph, origin, job))] { then(document); };
                });
}

void Workspace::go(const GraphRecord& graph, Origin origin, const QString& page, const Finder& find) {
    const auto arrive = [this, page, find](const std::shared_ptr<Document>& document) {
        adopt(document, page, find ? find(*document) : Focus(), 0);
    };
    const bool isOpen = document_ && document_->report.graph.id == graph.id &&
                        document_->report.graph.modelId == graph.modelId &&
                        document_->plan().origin == origin && !jobs_.isRunning("view document");
    origin_ = origin;
    isOpen ? arrive(document_) : load(graph, arrive);
}

void Workspace::goToPlace(const std::optional<Whereabouts>& where, const QString& page, Focus about) {
    if (!where || !step_) {
        return selection_.select(std::move(about), page);
    }
    const PlanReport& report = step_->summary.reports->at(where->plan);
    about.call = where->call;
    about.otherCall = where->otherCall;
    about.decision = where->decision;
    about.buffer = where->buffer;
    go(report.graph, report.plan.origin, page, [about](const Document& /*document*/) { return about; });
}

void Workspace::loadStep() {
    const GraphRecord& open = document_->report.graph;
    const auto wanted = std::tuple(open.modelId, origin_, revision_);
    const auto before = std::exchange(stepIsOf_, wanted);
    if (before == wanted) {
        return;
    }
    if (std::get<0>(before) != open.modelId || std::get<1>(before) != origin_) {
        step_.reset();
        Q_EMIT stepChanged();
    }
    jobs_.start("view step",
                [this, database = database_, origin = origin_,
                 graphs = filtered(graphs_, [&](const GraphRecord& each) {
                     return each.modelId == open.modelId;
                 })](const Job& job) -> Jobs::Finish {
                    const Database stored(database, Database::Access::Read);
                    return [this, step = std::make_shared<const Step>(
                                      summarize(reportsToSummarize(stored, graphs, origin, job)))] {
                        step_ = step;
                        Q_EMIT stepChanged();
                    };
                });
}

Workspace::Finder Workspace::sameNode() const {
    const Focus& focus = selection_.focus();
    const std::string node =
        focus.node.empty() && focus.call ? document_->nodeFor(*focus.call).value_or("") : focus.node;
    return [node, isNamed = !focus.node.empty()](const Document& document) {
        return document.graph.find(node) ? Focus{document.plan().callOfNode(node), isNamed ? node : ""}
                                         : Focus();
    };
}

void Workspace::show(const GraphRecord& graph) {
    go(graph, origin_);
}

void Workspace::preferOrigin(Origin origin, const QString& page) {
    origin_ = origin;
    if (wanted_) {
        go(*wanted_, origin, page, sameNode());
    }
}

void Workspace::reload(std::optional<Origin> origin, const QString& page) {
    ++revision_;
    origin_ = origin.value_or(origin_);
    if (wanted_) {
        load(*wanted_, [this, page](const auto& document) {
            adopt(document, page,
                  document_ && isSamePlan(*document_, *document)
                      ? selection_.focus()
                      : (document_ && document_->report.graph.id == document->report.graph.id
                             ? sameNode()(*document)
                             : Focus()),
                  0);
        });
    }
}

void Workspace::adopt(std::shared_ptr<Document> document, const QString& page, Focus focus, int places) {
    const bool isSame = document_ == document || (document_ && isSamePlan(*document_, *document));
    const bool hasResults = isSame && document_ != document;
    if (hasResults) {
        document_->report.kernels = std::move(document->report.kernels);
        document_->report.executions = std::move(document->report.executions);
        document_->report.whatIfs = std::move(document->report.whatIfs);
    } else {
        document_.swap(document);
    }
    wanted_ = document_->report.graph;
    Place place{document_->report.graph, document_->plan().origin, document_->report.record.id,
                page.isEmpty() ? selection_.place().page : page,
                fits(focus, document_->plan()) ? std::move(focus) : Focus()};
    const bool hasMoved =
        !isSame || places != 0 || place.focus != selection_.focus() || place.page != selection_.place().page;
    if (hasMoved) {
        selection_.arrive(std::move(place), places);
    }
    loadStep();
    if (!isSame) {
        Q_EMIT documentChanged();
    } else if (hasResults) {
        Q_EMIT resultsChanged();
    }
    if (hasMoved) {
        selection_.announce();
    }
}

void Workspace::setWorkers(std::vector<WorkerStatus> workers) {
    workers_ = std::move(workers);
    Q_EMIT workersChanged();
}

void Workspace::findDevices(const std::vector<std::string>& hosts) {
    const Launcher launcher{.workerProgram = tuneChoices_.launcher.workerProgram};
    jobs_.start(hosts.empty() ? "view devices" : "connect",
                [this, hosts, launcher](const Job& job) -> Jobs::Finish {
                    ListReply found = listDevices();
                    for (const std::string& host : hosts) {
                        try {
                            job.progress("Connecting to " + host);
                            append(found.devices, listDevicesAt({host}, launcher, job).devices);
                        } catch (const Stopped&) {
                            break;
                        } catch (const std::runtime_error& error) {
                            job.warn(error.what());
                        }
                    }
                    return [this, found] {
                        devices_ = found;
                        if (tuneChoices_.devices.empty() && !found.devices.empty()) {
                            tuneChoices_.devices = {found.devices.front().name};
                        }
                        Q_EMIT devicesChanged();
                    };
                });
}

void Workspace::update(RowId run, const std::string& key, const std::function<void(KernelReport&)>& change) {
    for (int kernel = 0;
         document_ && document_->report.graph.run.id == run && kernel < count(document_->plan().kernels);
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

} // namespace fusebench

// The commands of the command line, as forms. None waits: each starts a job, whose end the workspace
// announces.
#pragma once

#include <QString>

class QWidget;

namespace fusebench {

class Workspace;
struct Reply;

// Bringing things in.
void askToOpen(Workspace& workspace, QWidget* parent, bool asFolder);
void askToImport(Workspace& workspace, QWidget* parent);
void askToCapture(Workspace& workspace, QWidget* parent);

/// With no setting, it tries the backend.
void askToOptimize(Workspace& workspace, QWidget* parent, const QString& setting);

// Working on the open graph.
void askToExplain(Workspace& workspace, QWidget* parent);
void askToCompile(Workspace& workspace, QWidget* parent);
void askForWhatIf(Workspace& workspace, QWidget* parent, bool fuses);
void askToBuild(Workspace& workspace, QWidget* parent, int kernel, const QString& config);
void askToRun(Workspace& workspace, QWidget* parent);
void askForTuneOptions(Workspace& workspace, QWidget* parent);
/// Hosts whose devices join the picker, and a launcher.
void askForHosts(Workspace& workspace, QWidget* parent);

// Handing things out. They cover the open graph's model.
void askToApply(Workspace& workspace, QWidget* parent);
void askToForceFusion(Workspace& workspace, QWidget* parent);
void askToVerify(Workspace& workspace, QWidget* parent);
void askToEmit(Workspace& workspace, QWidget* parent);
void askToReport(Workspace& workspace, QWidget* parent);
void askToSaveTimeline(Workspace& workspace, QWidget* parent);
/// One table of the open graph's run or, with no name, all of them.
void askToExport(Workspace& workspace, QWidget* parent, const QString& table);

void showAnswer(Workspace& workspace, QWidget* parent, const Reply& answer);

} // namespace fusebench

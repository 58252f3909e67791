// The pages, and their larger parts. Each follows the workspace and its selection.
#pragma once

class QWidget;

namespace fusebench {

class Workspace;

QWidget* makeSummaryPage(Workspace& workspace);
QWidget* makeTimelinePage(Workspace& workspace);
QWidget* makeGraphPage(Workspace& workspace);
QWidget* makeFusionPage(Workspace& workspace);
QWidget* makeKernelsPage(Workspace& workspace);
QWidget* makeTuningPage(Workspace& workspace);
QWidget* makeMemoryPage(Workspace& workspace);
QWidget* makeMetricsPage(Workspace& workspace);
QWidget* makeResultsPage(Workspace& workspace);

/// In the Summary's place while the database is empty.
QWidget* makeWelcome(Workspace& workspace);
// Of the Fusion page.
QWidget* makeWhatIfsPane(Workspace& workspace);
QWidget* makeRegionsPane(Workspace& workspace);
QWidget* makeSideBySidePane(Workspace& workspace);
// Of the Kernels page.
QWidget* makeCodePane(Workspace& workspace);
QWidget* makeRooflinePane(Workspace& workspace);
/// Of the Tuning page: sets what Tune will do.
QWidget* makeTuneChoices(Workspace& workspace);
/// Of the Metrics page.
QWidget* makeComparePane(Workspace& workspace);

} // namespace fusebench

// The pages that are tables and plots of the open plan. Each follows the workspace and its selection.
#pragma once

class QWidget;

namespace fusebench {

class Workspace;

QWidget* makeFusionPage(Workspace& workspace);
QWidget* makeKernelsPage(Workspace& workspace);
QWidget* makeTablesPage(Workspace& workspace);
/// The part of the tuning page that sets what Tune will do.
QWidget* makeTuneChoices(Workspace& workspace);
QWidget* makeTuningPage(Workspace& workspace);
QWidget* makeMemoryPage(Workspace& workspace);

} // namespace fusebench

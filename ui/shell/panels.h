// What stands around the pages. Each follows the workspace and its selection.
#pragma once

class QWidget;

namespace fusebench {

class Workspace;

/// Runs, models and graphs, and the open graph's kernels.
QWidget* makeNavigator(Workspace& workspace);
/// The selected node and kernel, and the decisions about them.
QWidget* makeInspector(Workspace& workspace);
/// Chooses between Inductor's plan and the native one.
QWidget* makePlanPicker(Workspace& workspace);
/// Opens a dialog for the command to capture. It does not wait.
void askToCapture(Workspace& workspace, QWidget* parent);
/// A button with a menu of the devices to tune on.
QWidget* makeDevicePicker(Workspace& workspace);

} // namespace fusebench

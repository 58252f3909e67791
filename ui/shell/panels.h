// What stands around the pages. Each follows the workspace and its selection.
#pragma once

class QWidget;

namespace fusebench {

class Workspace;

/// Runs, models and graphs, and the open graph's kernels.
QWidget* makeNavigator(Workspace& workspace);
/// The selected node and kernel, and the decisions about them.
QWidget* makeInspector(Workspace& workspace);
/// A button with a menu of the devices to tune on.
QWidget* makeDevicePicker(Workspace& workspace);

} // namespace fusebench

// What stands around the pages. Each follows the workspace and its selection.
#pragma once

class QMainWindow;
class QWidget;

namespace fusebench {

class MessageBar;
class Workspace;

/// Runs, models and graphs; and by their cost, the open model's modules and the open graph's kernels.
QWidget* makeNavigator(Workspace& workspace);
/// What is selected, the verdict and the decisions about it, and what can be tried.
QWidget* makeInspector(Workspace& workspace);
/// Chooses between Inductor's plan and the native one.
QWidget* makePlanPicker(Workspace& workspace);
/// A button with a menu of the devices to tune on.
QWidget* makeDevicePicker(Workspace& workspace);
/// Shown when the demo opens.
QWidget* makeTour(Workspace& workspace);
/// Also puts progress into the window's status bar, and warnings into `messages`.
QWidget* makeLog(Workspace& workspace, QMainWindow& window, MessageBar& messages);
/// Finds the window's commands, graphs, kernels, nodes and lines of code by a few typed words.
void showPalette(Workspace& workspace, QMainWindow& window);

} // namespace fusebench

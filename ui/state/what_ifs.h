// Fuse and Split. They change the native plan, whichever plan is shown.
#pragma once

#include "ui/state/workspace.h"

namespace fusebench {

/// The two FX nodes that Fuse, or Split, would work on, given the selection.
std::optional<NodePair> pairToFuse(const Document& document, const Focus& focus);
std::optional<NodePair> pairToSplit(const Document& document, const Focus& focus);

/// Adds the pair to the native plan's overrides, and measures on the chosen device unless that is the replay.
void tryWhatIf(Workspace& workspace, const NodePair& pair, bool fuses);
/// The native plan without settings or overrides.
void undoWhatIfs(Workspace& workspace);

/// A few sentences on what changed.
QString describeWhatIf(const StoredWhatIf& whatIf);

} // namespace fusebench

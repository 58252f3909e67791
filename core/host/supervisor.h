// `fusebench-worker --supervise`: stands between a front and its ssh or srun. A queued srun does not read its
// input, so it would not notice that the front was killed, and its job would stay in the queue.
#pragma once

#include <string>
#include <vector>

namespace fusebench {

/// Runs the command, which Ctrl-C does not reach, until it ends or standard input is hung up on. Returns its
/// exit status, or 128 plus the signal. With `sharesTerminal`, it can ask for a password.
int supervise(const std::vector<std::string>& command, bool sharesTerminal);

} // namespace fusebench

// The worker's loop: one reply for each request, until the requests end.
#pragma once

namespace fusebench {

/// Also ends the process at once, mid-kernel if need be, when nobody is left to read `output`.
void serve(int input, int output);

} // namespace fusebench

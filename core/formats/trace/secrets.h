// PyTorch's dumps hold things of the user's that are nobody else's business, and none of ours: the values of
// environment variables, and strings that the model was called with. Masking twice changes nothing.
#pragma once

#include <string>
#include <string_view>

namespace fusebench {

/// For fx_graph_runnable.py, which sets every variable with TORCH, TRITON, DYNAMO or INDUCTOR in its name.
/// Only known settings keep their values.
std::string maskEnvironment(std::string_view runnable);

/// For the names of inputs, such as L['cache']['a prompt']. Keys that could be names themselves stay.
std::string maskKeys(std::string_view name);

/// For Dynamo's guards, and the reasons of recompilations. What names an input, as in L['x'], or a file,
/// stays.
std::string maskGuards(std::string_view text);

/// For the report on a graph break, which shows the values of Dynamo's variables, and the text of exceptions.
std::string maskVariables(std::string_view text);

} // namespace fusebench

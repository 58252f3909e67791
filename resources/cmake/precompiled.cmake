# Parsing these headers is close to half of a file's compile time. Sources still include what they use,
# which the linter checks, since it reads them without any of this.
set(standard_headers <algorithm> <array> <chrono> <cmath> <deque> <filesystem> <functional> <future> <map> <memory>
    <numeric> <optional> <set> <span> <string> <thread> <unordered_map> <variant> <vector> <fmt/format.h>)

# Precompiles the standard headers for a target, and any that follow its name.
function(precompile target)
  target_precompile_headers(${target} PRIVATE ${standard_headers} ${ARGN})
  # Each of these lets ccache see through the precompiled header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
                         "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

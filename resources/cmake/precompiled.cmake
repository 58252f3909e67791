# Parsing these headers is close to half of a file's compile time.
set(standard_headers <algorithm> <array> <chrono> <cmath> <deque> <filesystem> <functional> <future> <map> <memory>
    <numeric> <optional> <set> <span> <string> <thread> <unordered_map> <variant> <vector> <fmt/format.h>)

# Precompiles the standard headers for a target, and any that follow its name.
function(precompile target)
  target_precompile_headers(${target} PRIVATE ${standard_headers} ${ARGN})
  # Without its time stamp, the precompiled header does not defeat ccache.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()

// libFuzzer's entry points. It leaves flags with two dashes to us.
//
//   fusebench-fuzz --seeds FIXTURES FOLDER
//   fusebench-fuzz --target=NAME [libFuzzer's flags] [folders to fuzz from, or files to replay]
#include "core/support/error.h"
#include "tests/fuzz/targets.h"

#include <algorithm>
#include <cstdio>
#include <vector>

namespace {

const fusebench::fuzz::FuzzTarget* chosen = nullptr;

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
    using namespace fusebench::fuzz;
    const std::vector<std::string> arguments(*values + 1, *values + *count);
    if (arguments.size() == 3 && arguments[0] == "--seeds") {
        writeSeeds(arguments[1], arguments[2]);
        std::exit(0);
    }
    for (const FuzzTarget& target : targets()) {
        if (std::ranges::count(arguments, std::string("--target=") + target.name) > 0) {
            chosen = &target;
            return 0;
        }
    }
    std::fputs("Give --target=NAME, with a name from tests/fuzz/targets.cpp.\n", stderr);
    std::exit(2);
}

/// Any other exception ends the program, which libFuzzer reports.
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
    try {
        chosen->read({bytes, size});
    } catch (const fusebench::InputError&) { // NOLINT(bugprone-empty-catch)
    } catch (const fusebench::WorkError&) {  // NOLINT(bugprone-empty-catch)
    }
    return 0;
}
// NOLINTEND(readability-identifier-naming)

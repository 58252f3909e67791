// What the fuzzer can be pointed at, and the inputs that it starts from.
#pragma once

#include "core/support/files.h"

#include <span>

namespace fusebench::fuzz {

struct FuzzTarget {
    const char* name;
    /// May throw InputError or WorkError. Anything else is a fault.
    void (*read)(std::string_view bytes);
};

std::span<const FuzzTarget> targets();

/// An input of the target "plan" is a dump's texts in the order of Part, each ended by this.
constexpr char endOfPart = '\f';

/// Fills `folder`/TARGET for each target, from the project's fixtures.
void writeSeeds(const Path& fixtures, const Path& folder);

} // namespace fusebench::fuzz

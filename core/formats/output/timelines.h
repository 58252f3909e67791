// A step's lanes, as a picture and as a trace.
#pragma once

#include "core/layout/lanes.h"

namespace fusebench {

/// As "#rrggbb". They are told apart with any kind of colour blindness.
const char* colourOf(BarKind kind);
const char* colourOfOwner(size_t owner);
/// For a legend: "matmuls".
const char* titleOf(BarKind kind);

/// With its legend, to go into a page of HTML.
std::string writeTimelineSvg(const Lanes& lanes);

/// In Chrome's JSON, which Perfetto opens. The axis must be time.
std::string writeChromeTrace(const Lanes& lanes, const std::string& title);

} // namespace fusebench

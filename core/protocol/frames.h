// Messages on a byte stream. A frame is "FBWK", the protocol version (4 bytes), the payload's
// length (8 bytes), both little-endian, and the payload.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace fusebench {

/// Returns false if the other side has gone.
bool writeFrame(int descriptor, std::string_view payload);

/// Returns nothing if the stream ends, or if `giveUp`, which is asked many times a second, says so.
/// Throws WorkError for bytes that are no frame, or a frame of another protocol version.
std::optional<std::string> readFrame(int descriptor, const std::function<bool()>& giveUp = {});

} // namespace fusebench

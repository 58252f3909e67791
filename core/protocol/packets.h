// What passes between a front and another host. It is short lines of ASCII, because ssh and srun may put a
// login banner before it or a label on each line, and srun holds output back until a line ends.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fusebench {

struct Packet {
    enum class Kind : std::uint8_t { Hello, Beat, Open, Data, Close };

    Kind kind = Kind::Beat;
    std::uint32_t channel = 0;
    std::string bytes; ///< A hello's are one line of text, which every version can read.

    bool operator==(const Packet&) const = default;
};

class PacketWriter {
public:
    /// Data becomes several packets.
    std::string encode(Packet::Kind kind, std::uint32_t channel, std::string_view bytes);

private:
    std::uint32_t sequence_ = 0;
};

class PacketReader {
public:
    /// Passes over what others have printed. Throws WorkError if a packet is damaged or missing.
    std::vector<Packet> feed(std::string_view bytes);
    /// The last line that was no packet.
    const std::string& lastText() const { return lastText_; }

private:
    Packet decode(std::string_view text);

    std::string line_;
    std::string lastText_;
    std::uint32_t sequence_ = 0;
};

} // namespace fusebench

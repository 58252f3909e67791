#include "core/protocol/packets.h"

#include "core/support/error.h"
#include "core/support/text.h"

#include <nettle/base64.h>

namespace fusebench {
namespace {

constexpr std::string_view helloMark = "@fusebench-hello ";
constexpr std::string_view packetMark = "@fb:";
constexpr size_t bytesInLine = 720; ///< Slurm cuts lines at 1,024 characters.
constexpr size_t longestLine = size_t{1} << 20;
/// A checksum of the rest, the sequence number, the channel and the kind.
constexpr size_t headerBytes = 13;

std::uint32_t checksumOf(std::string_view bytes) {
    std::uint32_t sum = 2166136261; // FNV-1a
    for (const unsigned char each : bytes) {
        sum = (sum ^ each) * 16777619;
    }
    return sum;
}

std::string packed(std::uint32_t number) {
    return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
            static_cast<char>(number)};
}

} // namespace

std::string PacketWriter::encode(Packet::Kind kind, std::uint32_t channel, std::string_view bytes) {
    if (kind == Packet::Kind::Hello) {
        return "\n" + std::string(helloMark) + singleLine(bytes) + "\n";
    }
    std::string lines;
    do {
        const std::string_view part =
            bytes.substr(0, kind == Packet::Kind::Data ? bytesInLine : longestLine / 2);
        bytes.remove_prefix(kind == Packet::Kind::Data ? part.size() : bytes.size());
        std::string body =
            packed(sequence_++) + packed(channel) + static_cast<char>(kind) + std::string(part);
        body.insert(0, packed(checksumOf(body)));
        std::string text(BASE64_ENCODE_RAW_LENGTH(body.size()), '\0');
        base64_encode_raw(text.data(), body.size(), reinterpret_cast<const std::uint8_t*>(body.data()));
        lines.append(packetMark).append(text).push_back('\n');
    } while (!bytes.empty());
    return lines;
}

Packet PacketReader::decode(std::string_view text) {
    std::string body(BASE64_DECODE_LENGTH(text.size()), '\0');
    size_t size = 0;
    base64_decode_ctx context{};
    base64_decode_init(&context);
    const bool isBase64 = base64_decode_update(&context, &size, reinterpret_cast<std::uint8_t*>(body.data()),
                                               text.size(), text.data()) != 0;
    body.resize(isBase64 ? size : 0);
    if (body.size() < headerBytes ||
        !body.starts_with(packed(checksumOf(std::string_view(body).substr(4))) + packed(sequence_++)) ||
        static_cast<Packet::Kind>(body[headerBytes - 1]) > Packet::Kind::Close) {
        throw WorkError("its messages arrive damaged; something else writes to the same output");
    }
    Packet packet{static_cast<Packet::Kind>(body[headerBytes - 1]), 0, body.substr(headerBytes)};
    for (const unsigned char each : body.substr(8, 4)) {
        packet.channel = packet.channel << 8 | each;
    }
    return packet;
}

std::vector<Packet> PacketReader::feed(std::string_view bytes) {
    std::vector<Packet> packets;
    for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; line_.clear()) {
        const std::string_view line = trim(line_.append(bytes.substr(0, end)));
        bytes.remove_prefix(end + 1);
        if (const size_t at = line.rfind(packetMark); at != std::string_view::npos) {
            packets.push_back(decode(line.substr(at + packetMark.size())));
        } else if (const size_t hello = line.find(helloMark); hello != std::string_view::npos) {
            packets.push_back({Packet::Kind::Hello, 0, toValidUtf8(line.substr(hello + helloMark.size()))});
        } else if (!line.empty()) {
            lastText_ = singleLine(toValidUtf8(line.substr(0, 300)));
        }
    }
    line_.append(bytes);
    if (line_.size() > 2 * longestLine) {
        line_.erase(0, longestLine);
    }
    return packets;
}

} // namespace fusebench

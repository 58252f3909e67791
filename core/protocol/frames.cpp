#include "core/protocol/frames.h"

#include "core/protocol/messages.h"
#include "core/support/descriptor.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

namespace fusebench {
namespace {

constexpr std::string_view magic = "FBWK";
constexpr size_t versionAt = 4;
constexpr size_t lengthAt = 8;
constexpr size_t headerBytes = 16;

/// Memory grows with what really arrives, whatever length the other side has claimed.
std::optional<std::string> readExactly(int descriptor, size_t length, const std::function<bool()>& giveUp) {
    constexpr int pollMilliseconds = 20;
    std::string bytes;
    std::array<char, 1 << 16> chunk; // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (bytes.size() < length) {
        pollfd waiting{descriptor, POLLIN, 0};
        if (::poll(&waiting, 1, giveUp ? pollMilliseconds : -1) <= 0) {
            if (giveUp && giveUp()) {
                return std::nullopt;
            }
            continue;
        }
        const ssize_t size = ::read(descriptor, chunk.data(), std::min(chunk.size(), length - bytes.size()));
        if (size > 0) {
            bytes.append(chunk.data(), size);
        } else if (size == 0 || errno != EINTR) {
            return std::nullopt;
        }
    }
    return bytes;
}

} // namespace

bool writeFrame(int descriptor, std::string_view payload) {
    std::string header(magic);
    header.resize(headerBytes);
    Scalar::ofInteger(protocolVersion).to(DType::I32).store(&header[versionAt]);
    Scalar::ofInteger(std::ssize(payload)).store(&header[lengthAt]);
    return writeAll(descriptor, header) && writeAll(descriptor, payload);
}

std::optional<std::string> readFrame(int descriptor, const std::function<bool()>& giveUp) {
    const auto header = readExactly(descriptor, headerBytes, giveUp);
    if (!header) {
        return std::nullopt;
    }
    if (!header->starts_with(magic)) {
        throw WorkError(fmt::format("expected a worker message, but got '{}'", singleLine(*header)));
    }
    if (const int64_t version = Scalar::load(DType::I32, &(*header)[versionAt]).integer;
        version != protocolVersion) {
        throw WorkError(fmt::format("the other side speaks worker protocol {}, and this program {}", version,
                                    protocolVersion));
    }
    return readExactly(descriptor, Scalar::load(DType::I64, &(*header)[lengthAt]).integer, giveUp);
}

} // namespace fusebench

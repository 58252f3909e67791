#include "core/support/hash.h"

#include <cstddef>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nettle/nettle-meta.h>
#include <vector>

namespace fusebench {
namespace {

std::string hexDigest(const nettle_hash& hash, std::string_view bytes) {
    std::vector<std::max_align_t> context(hash.context_size / sizeof(std::max_align_t) + 1);
    std::vector<std::uint8_t> digest(hash.digest_size);
    hash.init(context.data());
    hash.update(context.data(), bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data()));
    hash.digest(context.data(), digest.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
}

} // namespace

std::string sha256(std::string_view bytes) {
    return hexDigest(nettle_sha256, bytes);
}

std::string md5(std::string_view bytes) {
    return hexDigest(nettle_md5, bytes);
}

} // namespace fusebench

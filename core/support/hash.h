#pragma once

#include <string>
#include <string_view>

namespace fusebench {

/// The SHA-256 of the bytes, as 64 lowercase hexadecimal digits.
std::string sha256(std::string_view bytes);

/// The MD5, as 32 such digits. For checksums that PyTorch writes.
std::string md5(std::string_view bytes);

} // namespace fusebench

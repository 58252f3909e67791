#include "core/support/descriptor.h"

#include "core/support/error.h"

#include <cerrno>
#include <sys/socket.h>
#include <system_error>
#include <unistd.h>

namespace fusebench {

Descriptor::~Descriptor() {
    if (isOpen()) {
        ::close(number_);
    }
}

bool writeAll(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        ssize_t written = ::send(descriptor, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (written < 0 && errno == ENOTSOCK) {
            written = ::write(descriptor, bytes.data(), bytes.size());
        }
        if (written >= 0) {
            bytes.remove_prefix(written);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

std::string readAt(int descriptor, size_t offset, size_t size) {
    std::string bytes(size, '\0');
    if (::pread(descriptor, bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes)) {
        throw WorkError("cannot read a temporary file: " + lastSystemError());
    }
    return bytes;
}

std::string lastSystemError() {
    return std::generic_category().message(errno);
}

} // namespace fusebench

#include "core/support/descriptor.h"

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

std::string lastSystemError() {
    return std::generic_category().message(errno);
}

} // namespace fusebench

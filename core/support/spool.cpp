#include "core/support/spool.h"

#include "core/support/error.h"
#include "core/support/files.h"

#include <fcntl.h>
#include <unistd.h>

namespace fusebench {

std::function<std::string()> Spool::hold(std::string text) {
    constexpr size_t mostInMemory = size_t{64} << 20;
    auto& known = held_[{text.size(), std::hash<std::string>()(text)}];
    if (known && known() == text) {
        return known;
    }
    if (bytesInMemory_ + text.size() <= mostInMemory) {
        bytesInMemory_ += text.size();
        return known = [held = std::make_shared<const std::string>(std::move(text))] { return *held; };
    }
    if (!file_) {
        const TemporaryFolder folder; // The file outlives its name.
        file_ = std::make_shared<Descriptor>(
            ::open((folder.path() / "spool").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    }
    if (!writeAll(file_->get(), text)) {
        throw WorkError("cannot write a temporary file: " + lastSystemError());
    }
    bytesInFile_ += text.size();
    return known = [file = file_, size = text.size(), end = bytesInFile_] {
        std::string bytes(size, '\0');
        if (::pread(file->get(), bytes.data(), size, static_cast<off_t>(end - size)) != std::ssize(bytes)) {
            throw WorkError("cannot read a temporary file: " + lastSystemError());
        }
        return bytes;
    };
}

} // namespace fusebench

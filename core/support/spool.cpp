#include "core/support/spool.h"

#include "core/support/error.h"
#include "core/support/files.h"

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
        file_ = std::make_shared<Descriptor>(namelessFile());
    }
    if (!writeAll(file_->get(), text)) {
        throw WorkError("cannot write a temporary file: " + lastSystemError());
    }
    bytesInFile_ += text.size();
    return known = [file = file_, size = text.size(), end = bytesInFile_] {
        return readAt(file->get(), end - size, size);
    };
}

} // namespace fusebench

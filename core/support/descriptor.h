// POSIX file descriptors.
#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace fusebench {

/// Owns a file descriptor.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    int get() const { return number_; }
    bool isOpen() const { return number_ >= 0; }

private:
    int number_;
};

/// Returns false, with errno set, if not everything could be written. A closed socket raises no signal.
bool writeAll(int descriptor, std::string_view bytes);

/// Throws WorkError unless there are so many bytes at the offset.
std::string readAt(int descriptor, size_t offset, size_t size);

/// errno in words.
std::string lastSystemError();

} // namespace fusebench

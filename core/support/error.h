// The three ways in which Fusebench fails. All are caught at the edge of a job, a worker or main.
#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fusebench {

/// The user gave us something that we cannot use: a file, a flag, a device name. Exit status 2.
class InputError : public std::runtime_error {
public:
    explicit InputError(const std::string& message);
    /// The message reads "file:line: message". A line of 0 is left out.
    InputError(const std::string& file, int line, const std::string& message);
};

/// A size is beyond what we can count or hold. A reader that passes over what it does not know must not pass
/// over this.
class SizeError : public InputError {
public:
    using InputError::InputError;
};

/// The input was fine but the work could not be done. Exit status 1.
class WorkError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One of our own invariants is broken.
class InternalError : public std::logic_error {
public:
    explicit InternalError(std::string_view message,
                           std::source_location where = std::source_location::current());
};

/// Throws InternalError unless the condition holds. Stays on in optimised builds.
inline void require(bool condition, std::string_view message,
                    std::source_location where = std::source_location::current()) {
    if (!condition) {
        throw InternalError(message, where);
    }
}

} // namespace fusebench

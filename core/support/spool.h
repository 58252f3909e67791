// Holds texts for later: the first in memory, and the rest in a temporary file. Equal texts are held once.
#pragma once

#include "core/support/descriptor.h"

#include <functional>
#include <map>
#include <memory>

namespace fusebench {

class Spool {
public:
    /// The result gives the text back, and keeps what it needs alive.
    std::function<std::string()> hold(std::string text);

private:
    std::map<std::pair<size_t, size_t>, std::function<std::string()>> held_; ///< By size and hash.
    std::shared_ptr<Descriptor> file_;
    size_t bytesInMemory_ = 0;
    size_t bytesInFile_ = 0;
};

} // namespace fusebench

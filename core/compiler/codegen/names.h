// Identifiers for generated code. They come from the user's node names, which may be anything.
#pragma once

#include <set>
#include <string>

namespace fusebench {

/// Lower-case letters, digits and single underscores, starting with a letter.
std::string toIdentifier(std::string_view text);

/// Hands out identifiers that differ from each other, from C++'s, and from those of our own loops.
class Names {
public:
    std::string fresh(std::string_view wish);

private:
    std::set<std::string> taken_;
};

} // namespace fusebench

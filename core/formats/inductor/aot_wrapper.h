// Reads AOTInductor's C++ wrapper, by restating its run_impl() as the call() of a Python wrapper.
#pragma once

#include "core/formats/inductor/wrapper_source.h"

namespace fusebench {

/// For a file's first bytes, too.
bool isAotWrapper(std::string_view text);

/// From its opening brace on. Empty if there is none, or it is cut off.
std::string_view bodyOfRunImpl(std::string_view text);

WrapperSource splitAotWrapper(std::string_view text, const std::string& file, const Job& job);

} // namespace fusebench

// The statements of AOTInductor's run_impl(), as a Python wrapper would have them.
#pragma once

#include "core/formats/python/python_lines.h"

namespace fusebench {

/// One that is not known stays as it is, so that whoever follows them warns of it.
std::vector<LogicalLine> restateRunImpl(std::string_view body, int firstLine);

/// With no casts, template arguments or suffixes of numbers, and with lists in square brackets.
std::string withoutCpp(std::string_view code);

/// "torch.float32", from a text that names cached_torch_dtype_float32.
std::string dtypeIn(std::string_view code);

} // namespace fusebench

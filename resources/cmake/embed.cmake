# Script: writes OUTPUT, a C++ file that defines fusebench::resource() for FILES under ROOT.
set(entries "")
macro(add_entry name text)
  string(APPEND entries "    if (path == \"${name}\") {\n        return R\"resource(${${text}})resource\";\n    }\n")
endmacro()

foreach(file IN LISTS FILES)
  file(READ "${ROOT}/${file}" contents)
  add_entry("${file}" contents)
endforeach()

file(WRITE "${OUTPUT}" "#include \"core/support/error.h\"
#include \"core/support/resources.h\"

std::string_view fusebench::resource(std::string_view path) {
${entries}    throw InternalError(\"no resource \" + std::string(path));
}
")

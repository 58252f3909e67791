# Script: writes OUTPUT, a C++ file that defines fusebench::resource() for FILES under ROOT.
# The resource "generator_version" is a hash of the files in GENERATOR, so nobody can forget to raise it.
set(entries "")
macro(add_entry name text)
  string(APPEND entries "    if (path == \"${name}\") {\n        return R\"resource(${${text}})resource\";\n    }\n")
endmacro()

foreach(file IN LISTS FILES)
  file(READ "${ROOT}/${file}" contents)
  add_entry("${file}" contents)
endforeach()

set(hashes "")
foreach(file IN LISTS GENERATOR)
  file(SHA256 "${file}" hash)
  string(APPEND hashes "${hash}")
endforeach()
string(SHA256 version "${hashes}")
string(SUBSTRING "${version}" 0 12 version)
add_entry(generator_version version)

file(WRITE "${OUTPUT}" "#include \"core/support/error.h\"
#include \"core/support/resources.h\"

std::string_view fusebench::resource(std::string_view path) {
${entries}    throw InternalError(\"no resource \" + std::string(path));
}
")

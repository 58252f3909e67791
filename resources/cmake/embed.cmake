# Script: writes OUTPUT, a C++ file that defines fusebench::resources(). FILES has NAME=PATH for each.
set(blobs "")
set(entries "")
foreach(file IN LISTS FILES)
  string(REGEX MATCH "^([^=]*)=(.*)$" file "${file}")
  set(name "${CMAKE_MATCH_1}")
  set(path "${CMAKE_MATCH_2}")
  string(MAKE_C_IDENTIFIER "resource_${name}" symbol)
  file(SIZE "${path}" size)
  file(SHA256 "${path}" hash) # So that ccache sees a change.
  string(APPEND blobs "asm(R\"(.pushsection .rodata; ${symbol}: .incbin \"${path}\"; .popsection # ${hash})\");\n"
         "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[];\n")
  string(APPEND entries "        {\"${name}\", {${symbol}, ${size}}},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"core/support/resources.h\"
${blobs}
const std::map<std::string_view, std::string_view>& fusebench::resources() {
    static const std::map<std::string_view, std::string_view> all{
${entries}    };
    return all;
}
")

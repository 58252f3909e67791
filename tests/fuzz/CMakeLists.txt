# A project of its own, since it needs Clang and instruments every file. tests/fuzz/run drives it.
cmake_minimum_required(VERSION 3.25)
project(FusebenchFuzz LANGUAGES CXX)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_library(NETTLE_LIBRARY nettle REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
get_filename_component(root "${PROJECT_SOURCE_DIR}/../.." ABSOLUTE)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(-O1 -gline-tables-only ${sanitizers} "-fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/ignored.txt")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
include_directories("${root}")
include("${root}/resources/cmake/check_compiler.cmake")
include("${root}/resources/cmake/precompiled.cmake")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${root}/core/support/*.cpp" "${root}/core/graph/*.cpp" "${root}/core/plan/*.cpp"
     "${root}/core/protocol/*.cpp" "${root}/core/formats/*.cpp" "${root}/core/inductor/*.cpp")
# These read nothing of the user's, and no reader needs them.
list(FILTER sources EXCLUDE REGEX "/(csv|json_table|markup|pictures|timelines|process|process_tree|spawn)\\.cpp$")
add_library(readers STATIC ${sources})
target_link_libraries(readers PUBLIC fmt::fmt nlohmann_json::nlohmann_json LibArchive::LibArchive ZLIB::ZLIB ${NETTLE_LIBRARY})
precompile(readers)

file(GLOB targets CONFIGURE_DEPENDS *.cpp)
add_executable(fusebench-fuzz ${targets})
target_link_libraries(fusebench-fuzz PRIVATE readers)
target_link_options(fusebench-fuzz PRIVATE ${sanitizers})

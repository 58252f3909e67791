find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED)
find_package(Threads REQUIRED)
find_library(NETTLE_LIBRARY nettle REQUIRED)

# It goes into emitted packages, so it needs nothing of the host but the C library.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
add_library(fusebench_launcher MODULE launcher/launcher.cpp)
target_include_directories(fusebench_launcher SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
target_compile_options(fusebench_launcher PRIVATE -O2 -fno-exceptions -U_GLIBCXX_ASSERTIONS)
target_link_options(fusebench_launcher PRIVATE -s LINKER:--as-needed)
set_target_properties(fusebench_launcher PROPERTIES OUTPUT_NAME _launcher PREFIX "" SUFFIX .abi3.so)

set(resources "${PROJECT_SOURCE_DIR}/resources")
file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE "${resources}" "${resources}/kernels/*" "${resources}/sql/*"
     "${resources}/python/*.py" "${resources}/python/*.typed" "${resources}/python/*.txt" "${resources}/python/METADATA" "${resources}/report/*" "${resources}/generator/*")
list(TRANSFORM names PREPEND "${resources}/" OUTPUT_VARIABLE embedded_paths)
list(TRANSFORM names REPLACE "^.+$" "\\0=${resources}/\\0" OUTPUT_VARIABLE embedded)
list(APPEND embedded "python/fusebench/runtime/_launcher.abi3.so=$<TARGET_FILE:fusebench_launcher>")
add_custom_command(
  OUTPUT resources.cpp
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${embedded}" -DOUTPUT=resources.cpp -P "${resources}/cmake/embed.cmake"
  DEPENDS ${embedded_paths} fusebench_launcher "${resources}/cmake/embed.cmake"
  VERBATIM)

# What the worker shares with the fronts.
file(GLOB_RECURSE base CONFIGURE_DEPENDS support/*.cpp graph/*.cpp plan/*.cpp protocol/*.cpp host/*.cpp)
add_library(fusebench_base STATIC ${base} resources.cpp)
target_link_libraries(fusebench_base PUBLIC fmt::fmt Threads::Threads PRIVATE nlohmann_json::nlohmann_json ${NETTLE_LIBRARY})
target_compile_definitions(fusebench_base PUBLIC "FUSEBENCH_VERSION=\"${PROJECT_VERSION}\"")
precompile(fusebench_base)

# The default preset asks for -O1, which builds in 60% of the time. These parts' time grows with users' files.
file(GLOB_RECURSE hot CONFIGURE_DEPENDS formats/*.cpp inductor/*.cpp layout/*.cpp compiler/loops/*.cpp)
add_library(fusebench_hot OBJECT ${hot})
target_link_libraries(fusebench_hot PRIVATE fusebench_base nlohmann_json::nlohmann_json LibArchive::LibArchive ZLIB::ZLIB
                      Iconv::Iconv)
target_compile_options(fusebench_hot PRIVATE $<$<CONFIG:Release>:-O2>)
precompile(fusebench_hot)

file(GLOB_RECURSE core CONFIGURE_DEPENDS compiler/*.cpp tuning/*.cpp store/*.cpp catalog/*.cpp cluster/*.cpp import/*.cpp
     batch/*.cpp analysis/*.cpp tables/*.cpp handoff/*.cpp workbench/*.cpp)
list(REMOVE_ITEM core ${hot})
add_library(fusebench_core STATIC ${core} $<TARGET_OBJECTS:fusebench_hot>)
target_link_libraries(fusebench_core PUBLIC fusebench_base PRIVATE nlohmann_json::nlohmann_json SQLiteCpp
                      LibArchive::LibArchive ZLIB::ZLIB Iconv::Iconv ${NETTLE_LIBRARY})
precompile(fusebench_core)

# CUDA's libraries are loaded when first needed, so only its headers are used here.
file(GLOB device CONFIGURE_DEPENDS device/*.cpp)
add_library(fusebench_device STATIC ${device})
target_link_libraries(fusebench_device PUBLIC fusebench_base PRIVATE ${CMAKE_DL_LIBS})
precompile(fusebench_device)
if(FUSEBENCH_CUDA_ROOT)
  file(GLOB cuda CONFIGURE_DEPENDS device/cuda/*.cpp)
  target_sources(fusebench_device PRIVATE ${cuda})
  target_include_directories(fusebench_device SYSTEM PRIVATE "${FUSEBENCH_CUDA_ROOT}/include"
                                                             "${FUSEBENCH_CUDA_ROOT}/extras/CUPTI/include")
  target_compile_definitions(fusebench_device PRIVATE "FUSEBENCH_CUDA_ROOT=\"${FUSEBENCH_CUDA_ROOT}\"")
endif()

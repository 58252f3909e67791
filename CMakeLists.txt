cmake_minimum_required(VERSION 3.25)
if(NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-22 c++)
endif()
project(Fusebench VERSION 0.1.0 LANGUAGES CXX)

option(FUSEBENCH_GUI "Build the window, which needs Qt" ON)
option(FUSEBENCH_TESTS "Build the tests" ON)
set(FUSEBENCH_CUDA_ROOT "" CACHE PATH "A CUDA 13 folder with include/ and lib/ or lib64/; empty builds without CUDA")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(resources/cmake/check_compiler.cmake)

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
include_directories("${PROJECT_SOURCE_DIR}")
include(resources/cmake/precompiled.cmake)

add_subdirectory(core)
if(FUSEBENCH_GUI)
  find_package(Qt6 REQUIRED COMPONENTS Widgets PrintSupport Svg)
  find_package(QCustomPlotQt6 REQUIRED)
  add_subdirectory(ui)
endif()
add_subdirectory(app)
add_subdirectory(resources/install)
if(FUSEBENCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# GCC, from 12 to at least 16, destroys a nested aggregate twice if an initialiser after it throws. Errors here are exceptions and
# results are aggregates, so with such a compiler any error could end in a crash.
include(CheckCXXSourceRuns)
check_cxx_source_runs([[
  int alive = 0;
  struct Counted { Counted() { ++alive; } ~Counted() { --alive; } };
  struct Inner { Counted first, second; bool flag = false; };
  struct Outer { Inner inner; Counted last; };
  Counted fail() { throw 0; }
  int main() {
      try { Outer outer{{Counted(), Counted()}, fail()}; } catch (int) {}
      return alive != 0;
  }
]] UNWINDS_AGGREGATES)
if(NOT UNWINDS_AGGREGATES)
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} destroys objects twice when an initialiser throws. Build with Clang.")
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 20)
  add_compile_options("--warning-suppression-mappings=${CMAKE_CURRENT_LIST_DIR}/warnings.txt")
endif()

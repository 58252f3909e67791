find_package(GTest REQUIRED)
find_package(LibArchive REQUIRED)
find_package(SQLiteCpp REQUIRED)
include(GoogleTest)

# Tests spend their time in the product's code and its compilers, so their own is not optimised.
add_compile_options(-O0)

file(GLOB helpers CONFIGURE_DEPENDS helpers/*.cpp)
add_library(fusebench_test_helpers STATIC ${helpers})
target_link_libraries(fusebench_test_helpers PUBLIC fusebench_core GTest::gmock SQLiteCpp)
target_compile_definitions(fusebench_test_helpers PRIVATE "FUSEBENCH_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
precompile(fusebench_test_helpers <gmock/gmock.h>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp app/*.cpp)
add_executable(fusebench-tests ${sources})
target_link_libraries(fusebench-tests PRIVATE fusebench_test_helpers fusebench_device GTest::gmock_main LibArchive::LibArchive ${NETTLE_LIBRARY})
precompile(fusebench-tests <gmock/gmock.h>)
add_dependencies(fusebench-tests fusebench)
# Another test on the GPU would disturb their trials, which are then measured again. One on the CPU would disturb the tutorial's steps.
set(alone "Manual.ItsTutorial*:AloneOnGpu.*:On/Search.*/gpu:By/GpuRoutes.*:OnGpu/SlowOnPurpose.*")
gtest_discover_tests(fusebench-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-${alone}"
                     PROPERTIES TIMEOUT 900)
gtest_discover_tests(fusebench-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "${alone}"
                     PROPERTIES TIMEOUT 900 RUN_SERIAL TRUE)

file(GLOB fuzz CONFIGURE_DEPENDS fuzz/*.cpp) # Only for clang-tidy; tests/fuzz/run builds them.
add_library(fusebench_fuzz_lint OBJECT EXCLUDE_FROM_ALL ${fuzz})
target_link_libraries(fusebench_fuzz_lint PRIVATE fusebench_core LibArchive::LibArchive)

add_executable(fusebench-bench-planning bench/planning.cpp)
target_link_libraries(fusebench-bench-planning PRIVATE fusebench_core)

add_executable(fusebench-bench-scheduler bench/scheduler.cpp)
target_link_libraries(fusebench-bench-scheduler PRIVATE fusebench_test_helpers)
add_dependencies(fusebench-bench-scheduler fusebench-worker)

add_test(NAME Install.TheWheelRunsWithTheCheckoutGone COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install" wheel)
set_tests_properties(Install.TheWheelRunsWithTheCheckoutGone PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)

if(FUSEBENCH_GUI)
  add_test(NAME Install.ThePackagesRunWithTheCheckoutGone COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install" package)
  set_tests_properties(Install.ThePackagesRunWithTheCheckoutGone PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)

  find_package(Qt6 REQUIRED COMPONENTS Test)
  file(GLOB sources CONFIGURE_DEPENDS ui/*.cpp)
  add_executable(fusebench-ui-tests ${sources})
  target_link_libraries(fusebench-ui-tests PRIVATE fusebench_test_helpers fusebench_ui Qt6::Test)
  precompile(fusebench-ui-tests <gmock/gmock.h> <QApplication> <QMainWindow> <QTest>)
  add_dependencies(fusebench-ui-tests fusebench-gui)
  gtest_discover_tests(fusebench-ui-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)

  add_executable(fusebench-bench-window bench/window.cpp)
  target_link_libraries(fusebench-bench-window PRIVATE fusebench_test_helpers fusebench_ui Qt6::Test)
  add_dependencies(fusebench-bench-window fusebench-gui)
endif()

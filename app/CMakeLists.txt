add_executable(fusebench-worker worker/main.cpp)
target_link_libraries(fusebench-worker PRIVATE fusebench_device)

find_package(CLI11 REQUIRED)
file(GLOB cli CONFIGURE_DEPENDS cli/*.cpp)
add_executable(fusebench ${cli})
target_link_libraries(fusebench PRIVATE fusebench_core CLI11::CLI11)
add_dependencies(fusebench fusebench-worker)

if(FUSEBENCH_GUI)
  add_executable(fusebench-gui gui/main.cpp)
  target_link_libraries(fusebench-gui PRIVATE fusebench_ui)
  add_dependencies(fusebench-gui fusebench-worker)
  # The window looks for its samples relative to itself.
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/fusebench")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/resources/samples" "${PROJECT_BINARY_DIR}/share/fusebench/samples" SYMBOLIC)
endif()

add_executable(fusebench-worker worker/main.cpp)
target_link_libraries(fusebench-worker PRIVATE fusebench_device)

find_package(CLI11 REQUIRED)
file(GLOB cli CONFIGURE_DEPENDS cli/*.cpp)
add_executable(fusebench ${cli})
target_link_libraries(fusebench PRIVATE fusebench_core CLI11::CLI11)
precompile(fusebench)
add_dependencies(fusebench fusebench-worker)

# With build/python on PYTHONPATH, a Python has this build as if it were installed.
add_custom_command(TARGET fusebench POST_BUILD COMMAND "${CMAKE_COMMAND}" -E rm -rf "${PROJECT_BINARY_DIR}/python"
                   COMMAND fusebench --write-python "${PROJECT_BINARY_DIR}/python" VERBATIM)

# For the tarball's libraries. Unlike a run path, this older kind also holds for the libraries that they need.
set_target_properties(fusebench fusebench-worker PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/fusebench"
                      BUILD_WITH_INSTALL_RPATH ON LINK_OPTIONS LINKER:--disable-new-dtags)

if(FUSEBENCH_GUI)
  add_executable(fusebench-gui gui/main.cpp)
  target_link_libraries(fusebench-gui PRIVATE fusebench_ui)
  add_dependencies(fusebench-gui fusebench-worker)
  # The window looks for its samples relative to itself.
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/fusebench")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/resources/samples" "${PROJECT_BINARY_DIR}/share/fusebench/samples" SYMBOLIC)
endif()

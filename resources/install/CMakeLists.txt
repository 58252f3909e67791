# Components: `commands` has no Qt, `window` is the rest, and `libraries` is only for the tarball.
add_custom_command(
  OUTPUT fusebench.1 completion
  COMMAND fusebench --print-manual > commands.1
  COMMAND "${CMAKE_COMMAND}" -E cat "${CMAKE_CURRENT_SOURCE_DIR}/fusebench.1" commands.1 > fusebench.1
  COMMAND fusebench --print-completion > completion
  DEPENDS fusebench "${CMAKE_CURRENT_SOURCE_DIR}/fusebench.1"
  VERBATIM)
add_custom_target(fusebench-reference ALL DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/fusebench.1")

# The window looks for its samples in ../share, so the folders are fixed.
install(TARGETS fusebench fusebench-worker RUNTIME_DEPENDENCY_SET needed RUNTIME DESTINATION bin COMPONENT commands)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/fusebench.1" DESTINATION share/man/man1 COMPONENT commands)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/completion" DESTINATION share/bash-completion/completions RENAME fusebench
        COMPONENT commands)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION share/doc/fusebench COMPONENT commands PATTERN make EXCLUDE)
install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION share/doc/fusebench COMPONENT commands)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/resources/samples" DESTINATION share/fusebench USE_SOURCE_PERMISSIONS
        COMPONENT commands)
install(RUNTIME_DEPENDENCY_SET needed PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|gcc_s|stdc..)[.]so"
        LIBRARY DESTINATION lib/fusebench COMPONENT libraries EXCLUDE_FROM_ALL)

if(FUSEBENCH_GUI)
  install(TARGETS fusebench-gui RUNTIME DESTINATION bin COMPONENT window)
  install(FILES fusebench.desktop DESTINATION share/applications COMPONENT window)
  install(FILES fusebench.svg DESTINATION share/icons/hicolor/scalable/apps COMPONENT window)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME fusebench)
set(CPACK_PACKAGE_CONTACT "The Fusebench project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Workbench for torch.compile's fusions and kernels")
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_SOURCE_DIR}/packages.cmake")
set(CPACK_STRIP_FILES ON)
include(CPack)

# CPack reads this for each package.
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
if(CPACK_GENERATOR STREQUAL DEB)
  list(REMOVE_ITEM CPACK_COMPONENTS_ALL libraries)
  set(CPACK_DEB_COMPONENT_INSTALL ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It shows which ops Inductor fused and why the others were not,
tunes kernels on local and remote GPUs, and hands the winners back to PyTorch.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # The cpu device compiles its kernels.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++, qt6-qpa-plugins, fonts-dejavu-core")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openssh-client)
else()
  # Unpacked in a home folder, it is where ssh finds the worker.
  set(CPACK_COMPONENTS_ALL commands libraries)
  set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
  set(CPACK_PACKAGING_INSTALL_PREFIX /fusebench)
endif()

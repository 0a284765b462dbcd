# The installed library, its headers and its CMake package, and an archive of them.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Runnel)

install(TARGETS runnel EXPORT RunnelExports)
install(DIRECTORY include/runnel TYPE INCLUDE)
install(EXPORT RunnelExports NAMESPACE Runnel:: DESTINATION ${package_dir})
if(RUNNEL_HAS_MPI)
  install(TARGETS runnel_mpi EXPORT RunnelMpiExports)
  install(EXPORT RunnelMpiExports NAMESPACE Runnel:: DESTINATION ${package_dir})
endif()

configure_package_config_file(cmake/RunnelConfig.cmake.in RunnelConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(RunnelConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/RunnelConfig.cmake
              ${PROJECT_BINARY_DIR}/RunnelConfigVersion.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()

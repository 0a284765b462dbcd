find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
add_custom_target(runnel_python)

# Puts an extension in the package, and the library that it binds beside it.
function(runnel_add_extension name library)
  nanobind_add_module(${name} NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN runnel ${ARGN})
  runnel_target_defaults(${name})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE ${library} ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON
                        UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(runnel_python ${name})
  if(SKBUILD)
    # A wheel cannot hold links, so the library has only its soname.
    set_property(TARGET ${library} PROPERTY VERSION)
    set_property(TARGET ${library} PROPERTY INSTALL_RPATH "$ORIGIN")
    install(TARGETS ${name} ${library} LIBRARY DESTINATION runnel COMPONENT python NAMELINK_SKIP)
  endif()
endfunction()

runnel_add_extension(_core runnel src/arrays.cpp src/core.cpp src/halos.cpp src/interpreter.cpp
                                  src/kernels.cpp src/loans.cpp src/queues.cpp src/sets.cpp
                                  src/tasks.cpp)
if(RUNNEL_HAS_MPI)
  runnel_add_extension(_mpi runnel_mpi src/interpreter.cpp src/ranks.cpp)
endif()
if(NOT SKBUILD)
  return()
endif()

# What a Kernel is compiled with.
set(headers ${PROJECT_SOURCE_DIR}/include/runnel)
install(FILES ${headers}/atomic.hpp ${headers}/config.hpp ${headers}/min_max.hpp
              ${headers}/reducers.hpp DESTINATION runnel/include/runnel COMPONENT python)
install(FILES ${headers}/detail/body_type.hpp ${headers}/detail/gpu_fold.hpp
              ${headers}/detail/host_loop.hpp ${headers}/detail/kernel_start.hpp
              ${headers}/detail/not_a_number.hpp ${headers}/detail/warp.hpp
        DESTINATION runnel/include/runnel/detail COMPONENT python)

# MPI, and PT-Scotch with it, must be the machine's own.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES $<TARGET_FILE:runnel> RESOLVED_DEPENDENCIES_VAR carried
       PRE_INCLUDE_REGEXES "^lib(fmt|hwloc|metis|GKlib)" PRE_EXCLUDE_REGEXES ".")
  foreach(library IN LISTS carried)
    cmake_path(GET library FILENAME soname)
    file(COPY_FILE ${library} ${CMAKE_INSTALL_PREFIX}/runnel/${soname})
  endforeach()
]] COMPONENT python)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(Hwloc REQUIRED)

# CMake knows nvcc's flag for C++20 only from 3.25.2, so it is spelled out.
set(user_flags "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20;--extended-lambda>"
               $<$<COMPILE_LANGUAGE:HIP>:-std=c++20> ${RUNNEL_USER_OPTIONS})

# The library's code, with its private headers. Tests of the internals link this.
add_library(runnel_objects OBJECT)
runnel_target_defaults(runnel_objects)
target_compile_features(runnel_objects PUBLIC cxx_std_20)
target_compile_options(runnel_objects PUBLIC "${user_flags}")
target_compile_definitions(runnel_objects PRIVATE RUNNEL_VERSION="${PROJECT_VERSION}"
                                          PUBLIC ${RUNNEL_USER_DEFINITIONS})
target_include_directories(runnel_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(runnel_objects PUBLIC fmt::fmt Hwloc::hwloc Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(runnel_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
                      HIP_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

add_subdirectory(core)
add_subdirectory(backend)
add_subdirectory(memory)
add_subdirectory(schedule)
add_subdirectory(array)
add_subdirectory(index)
add_subdirectory(queue)
add_subdirectory(partition)
add_subdirectory(halo)
add_subdirectory(color)
add_subdirectory(profile)

# Each layer is compiled as one file. That takes a third of the time, and lets the compiler inline
# along a launch's path. A build that asks for whole targets as one file gets that instead.
if(NOT CMAKE_UNITY_BUILD_BATCH_SIZE EQUAL 0)
  set_target_properties(runnel_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources runnel_objects SOURCES)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    string(REGEX REPLACE "/.*" "" layer ${path})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${layer})
  endforeach()
else()
  set_source_files_properties(queue/submit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
# Queue::submit inlines all that it can see. If that is the whole library, g++ runs out of memory.
target_compile_options(runnel_objects PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-lto>)

add_library(runnel SHARED)
add_library(Runnel::runnel ALIAS runnel)
runnel_library_defaults(runnel)
target_link_libraries(runnel PRIVATE runnel_objects PUBLIC Threads::Threads)
target_compile_features(runnel PUBLIC cxx_std_20)
target_compile_options(runnel INTERFACE "${user_flags}")
target_compile_definitions(runnel INTERFACE ${RUNNEL_USER_DEFINITIONS})
target_include_directories(runnel PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(runnel PRIVATE LINKER:-Bsymbolic-functions)
if(RUNNEL_HAS_HIP)
  target_sources(runnel PRIVATE backend/hip/forwarding.cpp)
  target_link_libraries(runnel PRIVATE runnel_hip_headers)
  target_link_options(runnel PRIVATE LINKER:--as-needed)
endif()

if(RUNNEL_HAS_MPI)
  add_subdirectory(mpi)
endif()

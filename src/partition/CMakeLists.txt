target_sources(runnel_objects PRIVATE
  bound_relation.cpp
  collecting.cpp
  combine.cpp
  cutting.cpp
  dispatch.cpp
  estimates.cpp
  field_operations.cpp
  folding.cpp
  image.cpp
  indexing.cpp
  inputs.cpp
  merging.cpp
  packed_fields.cpp
  preimage.cpp
  relations.cpp
  set_access.cpp
  set_operations.cpp
  target_lookups.cpp
  workspace.cpp
  host/launch.cpp
  host/primitives.cpp)

if(RUNNEL_KERNEL_LANGUAGE)
  runnel_kernel_sources(runnel_objects gpu/launch.cu gpu/primitives.cu)
else()
  target_sources(runnel_objects PRIVATE gpu/absent.cpp)
endif()

# A test has the linker put a model of a GPU in its place.
set_source_files_properties(host/launch.cpp TARGET_DIRECTORY runnel_objects
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Bitmaps are counted a word at a time, which takes a library call without this.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(host/launch.cpp TARGET_DIRECTORY runnel_objects
                              PROPERTIES COMPILE_OPTIONS -mpopcnt)
endif()

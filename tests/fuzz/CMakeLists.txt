# The programs exist only in the build of scripts/fuzz. Elsewhere this target, which nothing builds,
# tells clang-tidy how to compile their sources.
if(NOT RUNNEL_SANITIZE MATCHES fuzzer-no-link)
  add_library(fuzz-sources OBJECT EXCLUDE_FROM_ALL bytes.cpp readers.cpp)
  runnel_target_defaults(fuzz-sources)
  set_target_properties(fuzz-sources PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(fuzz-sources PRIVATE runnel_command_files)
  target_include_directories(fuzz-sources PRIVATE ${PROJECT_SOURCE_DIR}/src)
  return()
endif()

find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

add_executable(fuzz-readers readers.cpp)
target_link_libraries(fuzz-readers PRIVATE runnel_command_files ZLIB::ZLIB)
# So that short inputs straddle chunks.
target_compile_definitions(runnel_command_files PRIVATE RUNNEL_CHUNK_BYTES=64)

file(GLOB index_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/index/*.cpp)
add_executable(fuzz-bytes bytes.cpp ${index_sources} ${PROJECT_SOURCE_DIR}/src/core/errors.cpp)
target_compile_features(fuzz-bytes PRIVATE cxx_std_20)
target_include_directories(fuzz-bytes PRIVATE ${PROJECT_SOURCE_DIR}/include
                                              ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz-bytes PRIVATE fmt::fmt)

foreach(target fuzz-readers fuzz-bytes)
  runnel_target_defaults(${target})
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
endforeach()

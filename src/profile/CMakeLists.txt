find_package(nlohmann_json REQUIRED)
target_link_libraries(runnel_objects PRIVATE nlohmann_json::nlohmann_json)
target_sources(runnel_objects PRIVATE
  profile.cpp profiler.cpp recorder.cpp trace_events.cpp trace_file.cpp)
add_subdirectory(kokkos)

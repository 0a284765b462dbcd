# A user's project for an AMD GPU, as the manual shows it.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_HIP_ARCHITECTURES gfx90a)
project(App LANGUAGES CXX HIP)
find_package(Runnel REQUIRED)
set(source ../../../examples/tutorial/replay.cpp)
add_executable(app ${source})
set_source_files_properties(${source} PROPERTIES LANGUAGE HIP)
target_link_libraries(app PRIVATE Runnel::runnel)

add_library(managed_array STATIC managed_array.cpp)
runnel_target_defaults(managed_array)
target_include_directories(managed_array PUBLIC ..)
target_link_libraries(managed_array PUBLIC Runnel::runnel)

add_executable(example-managed-array)
runnel_target_defaults(example-managed-array)
runnel_kernel_sources(example-managed-array main.cpp)
target_link_libraries(example-managed-array PRIVATE managed_array)

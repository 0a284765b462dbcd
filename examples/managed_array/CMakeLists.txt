add_library(managed_array STATIC managed_array.cpp)
runnel_target_defaults(managed_array)
target_include_directories(managed_array PUBLIC ..)
target_link_libraries(managed_array PUBLIC Runnel::runnel)

runnel_add_example(managed-array main.cpp DEVICES host emulated ${RUNNEL_GPU})
target_link_libraries(example-managed-array PRIVATE managed_array)

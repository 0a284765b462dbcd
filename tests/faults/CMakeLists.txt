# GoogleTest's own entry point leaves Runnel untouched, so a plain fork gives a child its first use.
add_executable(test-faults emulated_test.cpp first_use_test.cpp)
runnel_target_defaults(test-faults)
target_compile_options(test-faults PRIVATE -O0)
target_compile_definitions(test-faults PRIVATE
                           SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")
target_include_directories(test-faults PRIVATE ..)
target_link_libraries(test-faults PRIVATE runnel_objects GTest::gtest_main)
if(RUNNEL_HAS_CUDA_BACKEND)
  target_sources(test-faults PRIVATE driver_test.cpp)
  target_link_libraries(test-faults PRIVATE stand_in_driver)
endif()
add_test(NAME faults COMMAND test-faults)
set_tests_properties(faults PROPERTIES TIMEOUT 600)

# Sanitizers have an operator new of their own.
if(NOT RUNNEL_SANITIZE)
  add_executable(test-heap heap_test.cpp)
  runnel_target_defaults(test-heap)
  target_compile_options(test-heap PRIVATE -O0)
  target_link_libraries(test-heap PRIVATE runnel_objects GTest::gtest_main)
  add_test(NAME faults.heap COMMAND test-heap)
  set_tests_properties(faults.heap PROPERTIES TIMEOUT 600)
endif()

# Two libraries whose bodies have the same names, and a program that loads them.
foreach(value 1 2)
  add_library(test-same-names-${value} MODULE same_names.cpp)
  runnel_target_defaults(test-same-names-${value})
  runnel_kernel_sources(test-same-names-${value} same_names.cpp)
  target_compile_definitions(test-same-names-${value} PRIVATE VALUE=${value})
  target_link_libraries(test-same-names-${value} PRIVATE Runnel::runnel)
endforeach()

runnel_add_test(modules DEVICES host emulated ${RUNNEL_GPU} SOURCES modules_test.cpp)
target_link_libraries(test-modules PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(test-modules PRIVATE
                           "FIRST_LIBRARY=\"$<TARGET_FILE:test-same-names-1>\""
                           "SECOND_LIBRARY=\"$<TARGET_FILE:test-same-names-2>\"")
add_dependencies(test-modules test-same-names-1 test-same-names-2)

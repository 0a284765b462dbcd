runnel_add_test(plugin DEVICES host emulated ${RUNNEL_GPU}
  SOURCES hooks_test.cpp loading_test.cpp managed_array_test.cpp)
target_link_libraries(test-plugin PRIVATE array_test_kernels ${CMAKE_DL_LIBS})

foreach(module outdated_plugin strict_connector)
  add_library(${module} MODULE ${module}.cpp)
  runnel_target_defaults(${module})
  target_compile_features(${module} PRIVATE cxx_std_20)
endforeach()
add_dependencies(test-plugin launch-counter outdated_plugin strict_connector)

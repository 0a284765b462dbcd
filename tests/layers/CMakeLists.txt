add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                             -P ${CMAKE_CURRENT_SOURCE_DIR}/check_project.cmake)
add_test(NAME layers.planted COMMAND ${CMAKE_COMMAND} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/planted
                                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check_planted.cmake)

# Checks the object files of the targets, whose sources lie in the layers' folders under FOLDER.
function(add_symbol_test name folder)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_test(NAME ${name}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${objects}"
                   -DSOURCES=${PROJECT_SOURCE_DIR}/${folder}
                   -DBINARIES=${PROJECT_BINARY_DIR}/${folder}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
endfunction()

if(RUNNEL_HAS_MPI)
  add_symbol_test(layers.symbols src runnel_objects runnel_mpi)
else()
  add_symbol_test(layers.symbols src runnel_objects)
endif()
set_tests_properties(layers.symbols PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")

add_library(planted_layers OBJECT core/planted.cpp queue/planted.cpp)
runnel_target_defaults(planted_layers)
set_target_properties(planted_layers PROPERTIES UNITY_BUILD OFF)
add_symbol_test(layers.symbols.planted tests/layers planted_layers)
set_tests_properties(layers.symbols.planted PROPERTIES
                     PASS_REGULAR_EXPRESSION "\\(core\\) uses planted_in_queue \\(queue\\)"
                     FAIL_REGULAR_EXPRESSION "uses planted_in_core")

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
                             -P ${CMAKE_CURRENT_SOURCE_DIR}/check_project.cmake)
add_test(NAME layers.planted COMMAND ${CMAKE_COMMAND} -DSCRATCH=${CMAKE_CURRENT_BINARY_DIR}/planted
                                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check_planted.cmake)

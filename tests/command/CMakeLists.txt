find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

runnel_add_test(files SOURCES gmsh_test.cpp matrix_market_test.cpp other_inputs_test.cpp
                              output_file_test.cpp plot_test.cpp symmetry_test.cpp text_file_test.cpp)
target_link_libraries(test-files PRIVATE runnel_command_files ZLIB::ZLIB)

runnel_add_test(solver DEVICES host emulated ${RUNNEL_GPU} SOURCES solver_test.cpp)
target_link_libraries(test-solver PRIVATE runnel_command_solver)

runnel_add_test(command DEVICES host emulated ${RUNNEL_GPU} SOURCES command_test.cpp methods_test.cpp ranks_test.cpp)
target_link_libraries(test-command PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(test-command runnel_command)
if(RUNNEL_HAS_MPI)
  target_compile_definitions(test-command PRIVATE
    "RUNNEL_TEST_LAUNCHER=\"${MPIEXEC_EXECUTABLE}\",\"${MPIEXEC_NUMPROC_FLAG}\"")
  set_property(TEST command.host command.emulated command.${RUNNEL_GPU} APPEND
               PROPERTY ENVIRONMENT ${launcher_settings})
endif()

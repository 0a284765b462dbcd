find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

# The readers and writers, which need only Runnel's basic types.
add_library(runnel_command_files STATIC
  input/decoder.cpp input/gmsh.cpp input/grid.cpp input/limits.cpp input/matrix_market.cpp
  input/mesh.cpp input/metis_graph.cpp input/problem.cpp input/row_values.cpp
  input/sparse_matrix.cpp input/symmetry.cpp input/text_file.cpp input/words.cpp
  output/colors_file.cpp output/output_file.cpp output/phases.cpp output/temporary.cpp
  plot/history.cpp plot/matrix_panel.cpp plot/mesh_panel.cpp plot/svg.cpp)
runnel_target_defaults(runnel_command_files)
target_compile_features(runnel_command_files PUBLIC cxx_std_20)
target_include_directories(runnel_command_files PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(runnel_command_files PUBLIC fmt::fmt PRIVATE ICU::uc ZLIB::ZLIB)

# The solver, which the tests and the benchmarks link too.
add_library(runnel_command_solver STATIC pieces.cpp solver/solver.cpp)
runnel_kernel_sources(runnel_command_solver device_matrix.cpp measures.cpp solver/iteration.cpp
                      solver/sliced_matrix.cpp solver/system.cpp)
runnel_target_defaults(runnel_command_solver)
target_link_libraries(runnel_command_solver PUBLIC runnel_command_files Runnel::runnel)

add_executable(runnel_command arguments.cpp failure.cpp job.cpp main.cpp methods.cpp results.cpp
                              source.cpp output/json_report.cpp output/text_report.cpp output/trace.cpp)
runnel_target_defaults(runnel_command)
target_link_libraries(runnel_command PRIVATE runnel_command_solver CLI11::CLI11
                                             nlohmann_json::nlohmann_json)

if(RUNNEL_HAS_MPI)
  target_sources(runnel_command PRIVATE ranks.cpp)
  target_link_libraries(runnel_command PRIVATE Runnel::mpi)
else()
  target_sources(runnel_command PRIVATE ranks_absent.cpp)
endif()

file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(runnel_command PROPERTIES OUTPUT_NAME runnel
                      INSTALL_RPATH "$ORIGIN/${libraries}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS runnel_command)

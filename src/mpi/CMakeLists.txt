# The only code that links MPI. It sees of the main library only what that exports.
add_library(runnel_mpi SHARED collectives.cpp combiners.cpp communicator.cpp)
add_library(Runnel::mpi ALIAS runnel_mpi)
runnel_library_defaults(runnel_mpi)
target_sources(runnel_mpi PRIVATE communicator_state.cpp engine.cpp engine_posting.cpp
                                  gpu_awareness.cpp halo_plan.cpp halo_transport.cpp
                                  message_memory.cpp notices.cpp reductions.cpp round_messages.cpp
                                  serialized_error.cpp signatures.cpp summary.cpp)
target_include_directories(runnel_mpi PRIVATE ..)
target_link_libraries(runnel_mpi PUBLIC Runnel::runnel MPI::MPI_CXX PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
set_target_properties(runnel_mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH "$ORIGIN"
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                      UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

target_sources(runnel_mpi PRIVATE destinations.cpp directory.cpp grid.cpp migration.cpp ownership.cpp)
target_sources(runnel_mpi PRIVATE partitioning.cpp partitioning_brokers.cpp
                                  partitioning_metadata.cpp partitioning_shares.cpp)

target_sources(runnel_mpi PRIVATE coloring.cpp)
if(RUNNEL_HAS_SCOTCH)
  target_sources(runnel_mpi PRIVATE scotch.cpp)
  target_include_directories(runnel_mpi SYSTEM PRIVATE ${PTSCOTCH_INCLUDE_DIR})
  target_link_libraries(runnel_mpi PRIVATE ${scotch_libraries})
else()
  target_sources(runnel_mpi PRIVATE scotch_absent.cpp)
endif()

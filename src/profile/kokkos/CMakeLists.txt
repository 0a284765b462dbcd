target_sources(runnel_objects PRIVATE connector.cpp fence.cpp mpi_finalize.cpp tool.cpp turns.cpp)

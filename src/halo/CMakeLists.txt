target_sources(runnel_objects PRIVATE exchange_buffers.cpp halo_plan.cpp halo_state.cpp remote.cpp)
runnel_kernel_sources(runnel_objects builder.cpp connectivity.cpp exchange.cpp groups.cpp
                      neighbors.cpp numbering.cpp routes.cpp)

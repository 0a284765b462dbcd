target_sources(runnel_objects PRIVATE exchange_buffers.cpp grid.cpp grid_blocks.cpp halo_plan.cpp
                                      halo_state.cpp list_exchange.cpp remote.cpp
                                      packing_host.cpp row_packing_host.cpp)
runnel_kernel_sources(runnel_objects builder.cpp connectivity.cpp exchange.cpp groups.cpp
                      neighbors.cpp numbering.cpp routes.cpp row_lists.cpp row_packing.cpp)

target_sources(runnel_objects PRIVATE
  devices.cpp
  emulated/emulated_backend.cpp emulated/emulated_stream.cpp
  host/cpu_backend.cpp host/execute.cpp host/host_backend.cpp host/loop_board.cpp
  host/starvation_monitor.cpp host/worker_pool.cpp)

if(RUNNEL_HAS_CUDA)
  target_sources(runnel_objects PRIVATE
    cuda/context.cpp cuda/cuda_backend.cpp cuda/cuda_graph.cpp cuda/cuda_stream.cpp
    cuda/driver.cpp cuda/kernel.cpp cuda/poller.cpp)
  target_include_directories(runnel_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_sources(runnel_objects PRIVATE cuda/absent.cpp)
endif()

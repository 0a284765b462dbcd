target_sources(runnel_objects PRIVATE
  call_gate.cpp counters.cpp devices.cpp record_buffers.cpp stream_order.cpp gpu/platform.cpp
  emulated/emulated_backend.cpp emulated/emulated_stream.cpp emulated/faults.cpp
  host/cpu_backend.cpp host/execute.cpp host/host_backend.cpp host/loop_board.cpp
  host/seats.cpp host/starvation_monitor.cpp host/team_turns.cpp host/teams.cpp host/worker_pool.cpp)

if(RUNNEL_HAS_CUDA_BACKEND OR RUNNEL_HAS_HIP)
  target_sources(runnel_objects PRIVATE
    gpu/calls.cpp gpu/context.cpp gpu/event_stopwatch.cpp gpu/fences.cpp gpu/gpu_backend.cpp
    gpu/gpu_graph.cpp gpu/gpu_stream.cpp gpu/gpu_stream_order.cpp gpu/gpu_stream_progress.cpp
    gpu/kernel.cpp gpu/poller.cpp gpu/promise_check.cpp)
else()
  target_sources(runnel_objects PRIVATE gpu/absent.cpp)
endif()
if(RUNNEL_HAS_CUDA_BACKEND)
  target_sources(runnel_objects PRIVATE cuda/cuda_calls.cpp cuda/driver.cpp)
  target_include_directories(runnel_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
elseif(RUNNEL_HAS_HIP)
  target_sources(runnel_objects PRIVATE hip/hip_calls.cpp hip/runtime.cpp)
  target_link_libraries(runnel_objects PRIVATE runnel_hip_headers)
endif()

# CUPTI and NVTX are separate packages in some toolkits. Only their headers are needed to build.
if(RUNNEL_HAS_CUDA_BACKEND)
  get_filename_component(toolkit_root ${CUDAToolkit_BIN_DIR} DIRECTORY)
  find_path(RUNNEL_CUPTI_INCLUDE_DIR cupti.h NO_DEFAULT_PATH
            PATHS ${CUDAToolkit_INCLUDE_DIRS} ${toolkit_root}/extras/CUPTI/include)
  find_path(RUNNEL_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h NO_DEFAULT_PATH
            PATHS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(RUNNEL_HAS_CUDA_BACKEND AND RUNNEL_NVTX_INCLUDE_DIR)
  target_sources(runnel_objects PRIVATE cuda/nvtx.cpp)
else()
  target_sources(runnel_objects PRIVATE cuda/nvtx_absent.cpp)
endif()
if(RUNNEL_HAS_CUDA_BACKEND AND RUNNEL_CUPTI_INCLUDE_DIR)
  target_sources(runnel_objects PRIVATE
    cuda/activity_trace.cpp cuda/call_log.cpp cuda/call_subscription.cpp cuda/call_table.cpp
    cuda/clock_map.cpp cuda/cupti.cpp cuda/cupti_client.cpp)
  target_include_directories(runnel_objects SYSTEM PRIVATE ${RUNNEL_CUPTI_INCLUDE_DIR})
  set_source_files_properties(cuda/cupti.cpp TARGET_DIRECTORY runnel_objects PROPERTIES
                              COMPILE_DEFINITIONS RUNNEL_TOOLKIT_ROOT="${toolkit_root}")
else()
  target_sources(runnel_objects PRIVATE cuda/activity_trace_absent.cpp)
  if(RUNNEL_HAS_CUDA_BACKEND OR RUNNEL_HAS_HIP)
    target_sources(runnel_objects PRIVATE cuda/cupti_absent.cpp)
  endif()
endif()

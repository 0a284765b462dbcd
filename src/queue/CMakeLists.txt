target_sources(runnel_objects PRIVATE
  body_work.cpp hooks.cpp job.cpp queue.cpp queue_memory.cpp queue_state.cpp submit.cpp)
target_sources(runnel_objects PRIVATE device_access.cpp task.cpp)
runnel_kernel_sources(runnel_objects copy_and_fill.cpp)

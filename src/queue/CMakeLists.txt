target_sources(runnel_objects PRIVATE
  algorithms.cpp body_work.cpp copy_in.cpp box_domain.cpp device_access.cpp hooks.cpp job.cpp plain_pointers.cpp
  plugin_files.cpp plugin_list.cpp queue.cpp queue_memory.cpp queue_state.cpp submit.cpp task.cpp)
runnel_kernel_sources(runnel_objects copy_and_fill.cpp)

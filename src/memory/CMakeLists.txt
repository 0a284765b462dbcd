target_sources(runnel_objects PRIVATE
  job_slots.cpp memory_manager.cpp memory_request.cpp memory_shortage.cpp moves.cpp pool.cpp
  pool_by_address.cpp pool_slabs.cpp residents.cpp wait_list.cpp)

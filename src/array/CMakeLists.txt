target_sources(runnel_objects PRIVATE
  array_state.cpp capture.cpp open_access.cpp range_map.cpp raw_array.cpp replica.cpp
  tracked_work.cpp transaction.cpp transfer.cpp)

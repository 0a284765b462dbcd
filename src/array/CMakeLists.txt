target_sources(runnel_objects PRIVATE
  array_state.cpp blocking_copy.cpp bounds.cpp buffer.cpp capture.cpp eviction.cpp
  host_lease.cpp join_events.cpp lent_memory.cpp loan.cpp open_access.cpp range.cpp
  range_map.cpp raw_array.cpp relocation.cpp replica.cpp serial_position.cpp task_order.cpp
  tracked_work.cpp transaction.cpp transfer.cpp wide_use.cpp)

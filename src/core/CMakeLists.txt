target_sources(runnel_objects PRIVATE
  addresses.cpp cores.cpp device_id.cpp errors.cpp event.cpp exit.cpp failure.cpp failure_ledger.cpp
  host_memory.cpp known_settings.cpp libraries.cpp manual_event.cpp obstacles.cpp
  openmp_binding.cpp outside_work.cpp polling_thread.cpp process.cpp progress.cpp
  ranks.cpp recycler.cpp reference_count.cpp root_cause.cpp settings.cpp sync.cpp this_thread.cpp
  timeline.cpp timeline_status.cpp waiting.cpp watchdog.cpp)

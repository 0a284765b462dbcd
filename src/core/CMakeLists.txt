target_sources(runnel_objects PRIVATE
  cores.cpp counters.cpp errors.cpp event.cpp exit.cpp failure.cpp known_settings.cpp libraries.cpp
  openmp_binding.cpp outside_work.cpp process.cpp ranks.cpp recycler.cpp reference_count.cpp
  settings.cpp sync.cpp this_thread.cpp timeline.cpp waiting.cpp watchdog.cpp)

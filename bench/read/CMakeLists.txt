target_sources(runnel-bench PRIVATE matrix_market.cpp)
target_link_libraries(runnel-bench PRIVATE runnel_command_files)

# Fails if a file under ROOT breaks a rule.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/rules.cmake)

find_violations(${ROOT})
if(violations)
  list(JOIN violations "\n  " text)
  message(FATAL_ERROR "These files break the layering:\n  ${text}")
endif()

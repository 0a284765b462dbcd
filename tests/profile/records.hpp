#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "runnel/profiler.hpp"

namespace profile_test {

using Records = std::vector<runnel::ProfileRecord>;

inline Records all_named(Records records, const std::string& name) {
  std::erase_if(records, [&](const runnel::ProfileRecord& record) { return record.name != name; });
  return records;
}

inline runnel::ProfileRecord named(const Records& records, const std::string& name) {
  const Records found = all_named(records, name);
  if (found.size() == 1) return found[0];
  throw std::runtime_error(std::to_string(found.size()) + " records are named " + name);
}

}  // namespace profile_test

// Settings are read once, so a test of one runs in a child process and looks at its stderr.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace array_test {

template <class Scenario>
[[noreturn]] void run_with_setting(const char* name, const std::string& value, Scenario scenario) {
  alarm(120);
  setenv(name, value.c_str(), 1);
  scenario();
  // A child prints no failures by itself.
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int index = 0; index < result.total_part_count(); ++index) {
    const testing::TestPartResult& part = result.GetTestPartResult(index);
    std::fprintf(stderr, "line %d: %s\n", part.line_number(), part.message());
  }
  std::exit(result.Failed() ? 1 : 0);
}

}  // namespace array_test

#define EXPECT_OUTPUT(name, value, scenario, pattern)                                          \
  EXPECT_EXIT(array_test::run_with_setting(name, value, scenario), testing::ExitedWithCode(0), \
              pattern)

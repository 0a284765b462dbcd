// Tests that need a process of their own, since they change a setting, fork, exit or lose a device.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

/// Ends a child: with `status`, or with 1 after printing its failures, which it does not by itself.
[[noreturn]] inline void leave_child(int status = 0) {
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int part = 0; part < result.total_part_count(); ++part) {
    const testing::TestPartResult& failure = result.GetTestPartResult(part);
    std::fprintf(stderr, "line %d: %s\n", failure.line_number(), failure.message());
  }
  std::exit(result.Failed() ? 1 : status);
}

/// The child has a time limit, and what it prints to stderr must match `printed`.
template <class Test>
void in_child(Test test, const std::string& printed = "") {
  const auto child = [&] {
    alarm(120);
    test();
    leave_child();
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), printed);
}

template <class Test>
void with_setting(const char* name, const std::string& value, Test test,
                  const std::string& printed = "") {
  in_child(
      [&] {
        setenv(name, value.c_str(), 1);
        test();
      },
      printed);
}

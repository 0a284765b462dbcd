#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "runnel/error.hpp"

namespace foreign_test {

/// Settings are read once, so a test that needs one runs in a process of its own. What that process
/// prints to stderr must match `printed`.
template <class Test>
void with_setting(const char* name, const std::string& value, Test test, const char* printed = "") {
  const auto child = [&] {
    setenv(name, value.c_str(), 1);
    test();
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int part = 0; part < result.total_part_count(); ++part) {
      const testing::TestPartResult& failure = result.GetTestPartResult(part);
      std::fprintf(stderr, "line %d: %s\n", failure.line_number(), failure.message());
    }
    std::exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(child(), testing::ExitedWithCode(0), printed);
}

/// The message of the error that `call` must throw.
template <class Call>
std::string message_of(runnel::ErrorCode code, Call call) {
  try {
    call();
  } catch (const runnel::Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

}  // namespace foreign_test

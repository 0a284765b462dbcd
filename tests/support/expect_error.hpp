#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "runnel/error.hpp"

/// Whether the call throws a runnel::Error with this code, whose message holds the words.
template <class Call>
testing::AssertionResult throws_error(runnel::ErrorCode code, std::string_view words, Call call) {
  try {
    call();
  } catch (const runnel::Error& error) {
    if (error.code() == code &&
        std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "it threw code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it threw nothing";
}

/// The message of the error that the call must throw.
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

// What the array tests share.
#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "array/kernels.hpp"
#include "runnel/error.hpp"
#include "support/blocked.hpp"

namespace array_test {

using namespace std::chrono_literals;
using Values = std::vector<int>;

inline const rn::Device host;
inline rn::Device device() { return rn::default_device(); }
/// A device with memory of its own: the one under test, unless that is the host.
inline rn::Device remote() { return device() == host ? rn::find_device("emulated:0") : device(); }
/// Another such device.
inline rn::Device peer() { return rn::find_device("emulated:1"); }
inline rn::Queue dataflow(rn::Device where = device()) {
  return rn::Queue(where, {.order = rn::Order::dataflow});
}

inline Values counting(Index count, int first = 0) {
  Values values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

inline Values values_of(const Numbers& numbers) {
  const auto access = numbers.host_read();
  return {access.begin(), access.end()};
}

/// The ints that have been copied to and from a device since this was made.
class Traffic {
 public:
  explicit Traffic(rn::Device where) : device_(where), start_(where.counters()) {}
  [[nodiscard]] Index in() const { return ints(&rn::DeviceCounters::bytes_copied_in); }
  [[nodiscard]] Index out() const { return ints(&rn::DeviceCounters::bytes_copied_out); }

 private:
  [[nodiscard]] Index ints(std::uint64_t rn::DeviceCounters::*bytes) const {
    return static_cast<Index>((device_.counters().*bytes - start_.*bytes) / sizeof(int));
  }

  rn::Device device_;
  rn::DeviceCounters start_;
};

template <class Call>
testing::AssertionResult throws(rn::ErrorCode code, const std::string& words, Call call) {
  try {
    call();
  } catch (const rn::Error& error) {
    if (error.code() == code && std::string(error.what()).find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "it threw code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it did not throw";
}

#define EXPECT_ERROR(code, words, ...) \
  EXPECT_TRUE(array_test::throws(runnel::ErrorCode::code, words, [&] { (void)(__VA_ARGS__); }))

/// An event that has failed with the message "on purpose".
inline rn::Event failed_event() {
  rn::UserEvent event;
  event.fail(std::make_exception_ptr(std::runtime_error("on purpose")));
  return event.event();
}

inline bool finishes(rn::Event event) { return event.wait_for(30s); }

}  // namespace array_test

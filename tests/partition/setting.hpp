// Where and how the operations under test run.
#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "partition/model.hpp"
#include "runnel/error.hpp"
#include "runnel/queue.hpp"
#include "support/effort.hpp"

namespace runnel::test {

inline bool on_host() { return default_device().kind() == DeviceKind::host; }

/// An array whose last writer was on the device.
template <class T>
Array<T> placed(const std::vector<T>& values, Device device = default_device()) {
  Array<T> array(static_cast<Index>(values.size()), "placed");
  Queue(device).copy(array, Array<T>(values));
  return array;
}

/// The same sets, made on the device under test.
template <class Sets>
Sets resident(const Sets& sets) {
  return unite(sets, sets, {.device = default_device()});
}

/// Options for the device under test, with guard bytes around any scratch. They are checked when
/// this is destroyed.
class Setting {
 public:
  /// Draws scratch from the pool or of a size from the lower bound up, and where results go.
  explicit Setting(Dice& dice);
  Setting(std::size_t scratch_bytes, bool results_on_host);
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting();

  operator const PartitionOptions&() const { return options_; }

  static std::size_t lower_bound();

 private:
  void guard(std::size_t scratch_bytes);

  PartitionOptions options_{.device = default_device()};
  Array<std::byte> memory_;
};

/// Whether `call` throws an Error of this code whose message has `words` in it.
testing::AssertionResult fails(ErrorCode code, std::string_view words,
                               const std::function<void()>& call);

}  // namespace runnel::test

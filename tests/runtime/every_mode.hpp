#pragma once

#include <gtest/gtest.h>

#include <string>

#include "runtime/kernels.hpp"

/// A base for suites that run on a queue of each order and submission mode.
class EveryMode : public testing::TestWithParam<int> {
 public:
  static auto modes() { return testing::Range(0, static_cast<int>(kernels::all_modes.size())); }
  static std::string name(const testing::TestParamInfo<int>& mode) {
    return std::string(kernels::all_modes[mode.param].name);
  }

 protected:
  static runnel::Queue make_queue() {
    return runnel::Queue(runnel::default_device(), kernels::all_modes[GetParam()]);
  }

  const runnel::Queue queue = make_queue();
  const kernels::Words digits{1, "digits"};
};

#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <memory>

#include "runnel/plugin.hpp"

namespace runnel::halo_test {

/// Calls `outer`, and `inner` from the hook before one of its launches, counting from 0.
inline void with_nested_call(int launch, const std::function<void()>& inner,
                             const std::function<void()>& outer) {
  struct Nesting final : Plugin {
    void pre_launch(Launch& /*launch*/) override {
      if (launches_to_go-- == 0) call();
    }
    std::atomic<int> launches_to_go = 0;
    std::function<void()> call;
  };
  const auto plugin = std::make_shared<Nesting>();
  plugin->launches_to_go = launch;
  plugin->call = inner;
  add_plugin(plugin);
  outer();
  remove_plugin(plugin);
  EXPECT_LT(plugin->launches_to_go, 0) << "there were too few launches";
}

}  // namespace runnel::halo_test

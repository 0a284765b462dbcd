// Checks that work is held back. They ask what it waits for, so a slow machine cannot pass them.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

// By its path, since most tests do not have the private headers on theirs.
#include "../../src/core/outside_work.hpp"

using BlockerKind = runnel::detail::Blocker::Kind;

/// Polls until the chain that the event waits for ends at this kind of thing. It fails if the event
/// is done first. The deadline only turns a hang into a failure.
inline testing::AssertionResult is_blocked_by(BlockerKind kind, runnel::Event event) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (; !event.done(); std::this_thread::yield()) {
    const BlockerKind found = runnel::detail::blocker_of(event).kind;
    if (found == kind) return testing::AssertionSuccess();
    if (std::chrono::steady_clock::now() > deadline) {
      return testing::AssertionFailure()
             << "its blocker is still of kind " << static_cast<int>(found);
    }
  }
  return testing::AssertionFailure() << "it is done";
}

inline testing::AssertionResult waits_for_user_event(runnel::Event event) {
  return is_blocked_by(BlockerKind::user_event, event);
}

// Finding the views in a body, by copying it.
#pragma once

#include "array/transaction.hpp"

namespace runnel::detail {

/// While it lives, it lists the views that this thread makes by copying, less those it destroys.
class Capture {
 public:
  using Views = SmallVector<RawView*, 16>;

  explicit Capture(Views& list) : views(list) { current_ = this; }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { current_ = outer_; }

  Views& views;

 private:
  Capture*& current_ = current_capture;
  Capture* const outer_ = current_;
};

inline Use use_of(RawView& view) {
  return {ArrayState::of(view.state), view.first, view.first + view.count,
          static_cast<Access>(view.access), &view.data};
}

}  // namespace runnel::detail

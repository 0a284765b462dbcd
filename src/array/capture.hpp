// Finding the views in a body, by copying it.
#pragma once

#include "array/transaction.hpp"

namespace runnel::detail {

/// While it lives, it lists the views that this thread makes by copying, less those it destroys.
class Capture {
 public:
  using Views = SmallVector<RawView*, 16>;

  explicit Capture(Views& views);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { current_ = outer_; }

 private:
  Views*& current_;  // This thread's.
  Views* const outer_;
};

inline Use use_of(RawView& view) {
  return {view.state, view.first, view.first + view.count, static_cast<Access>(view.access),
          &view.data};
}

}  // namespace runnel::detail

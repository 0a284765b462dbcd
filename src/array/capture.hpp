// Finding the views in a body, by copying it.
#pragma once

#include "array/transaction.hpp"

namespace runnel::detail {

using CapturedArrays = RecycledVector<RawArray>;

/// While it lives, it lists the views that this thread makes by copying, less those it destroys,
/// and the arrays that it copies.
class Capture {
 public:
  using Views = SmallVector<RawView*, 16>;

  Capture(Views& view_list, CapturedArrays& array_list, bool for_gpu)
      : views(view_list), arrays(array_list), is_for_gpu(for_gpu) {
    current_ = this;
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { current_ = outer_; }

  Views& views;
  CapturedArrays& arrays;
  const bool is_for_gpu;  ///< The body will run only as a kernel.

 private:
  Capture*& current_ = current_capture;
  Capture* const outer_ = current_;
};

inline Use use_of(RawView& view) {
  return {ArrayState::of(view.state), view.first, view.first + view.count, view.access, &view.data,
          view.is_from_body};
}

}  // namespace runnel::detail

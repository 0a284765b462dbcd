// What a binding for another language needs, whose types are known only at run time.
#pragma once

#include "runnel/queue.hpp"

namespace runnel::detail {

struct Embedding {
  /// The array's elements must be of that type, and as many as the extents say.
  template <class T, int N>
  static Array<T, N> typed(const RawArray& raw, Point<N> extents) {
    Array<T, N> array;
    array.shape_ = Shape<N>(extents);
    array.raw_ = raw;
    return array;
  }

  static Event submit(const Queue& queue, const ErasedBody& erased, const LaunchOptions& options) {
    return queue.submit(erased, options);
  }
  static Event copy(const Queue& queue, const RawArray& to, const RawArray& from,
                    const LaunchOptions& options) {
    return queue.copy_arrays(to, from, options);
  }
};

}  // namespace runnel::detail

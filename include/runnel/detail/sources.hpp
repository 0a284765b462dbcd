// What a scan or a selection reads: a function from an index to a value.
#pragma once

#include <cstddef>
#include <iterator>
#include <type_traits>

#include "runnel/array.hpp"
#include "runnel/detail/body_traits.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

template <class T>
struct ElementOf {
  RUNNEL_FN T operator()(Index i) const { return values[i]; }
  View<const T> values;
};

template <class Body>
const Body& source_of(const Body& body) {
  return body;
}
template <class T>
ElementOf<T> source_of(const Array<T>& array) {
  return {array.flat().read()};
}

#ifdef RUNNEL_GPU_COMPILER
/// A source's values as an iterator, for CUB.
template <class T, class Source>
struct SourceIterator {
  using value_type = T;
  using reference = T;
  using pointer = void;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;

  __device__ T operator[](Index i) const { return widen_to<T>(source(first + i)); }
  __device__ T operator*() const { return (*this)[0]; }
  RUNNEL_FN SourceIterator operator+(Index steps) const { return {source, first + steps}; }
  RUNNEL_FN SourceIterator operator-(Index steps) const { return {source, first - steps}; }

  Source source;
  Index first = 0;
};

/// Given a pointer, CUB loads whole vectors. A view has no data until the algorithm runs.
template <class T, class Source>
auto iterator_for(const Source& source, [[maybe_unused]] bool is_bound) {
  if constexpr (std::is_same_v<Source, ElementOf<T>>) {
    return is_bound ? source.values.data() : nullptr;
  } else {
    return SourceIterator<T, Source>{source};
  }
}
#endif

}  // namespace runnel::detail

#pragma GCC visibility pop

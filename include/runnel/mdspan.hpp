// Views as mdspans. This needs the CUDA toolkit's C++ library, so runnel.hpp leaves it out.
#pragma once

#include <cuda/std/array>
#include <cuda/std/mdspan>

#include "runnel/strided.hpp"
#include "runnel/view.hpp"

namespace runnel {

template <class T, int N, class Layout = cuda::std::layout_right>
using Mdspan = cuda::std::mdspan<T, cuda::std::dextents<Index, N>, Layout>;

/// Call these inside a body, where the view is bound. The result counts each axis from 0.
template <class T, int N>
RUNNEL_FN Mdspan<T, N> as_mdspan(const View<T, N>& view) {
  cuda::std::array<Index, N> extents{};
  for (int axis = 0; axis < N; ++axis) extents[axis] = view.extent(axis);
  return Mdspan<T, N>(view.data(), extents);
}
template <class T, int N>
RUNNEL_FN Mdspan<T, N, cuda::std::layout_stride> as_mdspan(const StridedView<T, N>& view) {
  using Result = Mdspan<T, N, cuda::std::layout_stride>;
  cuda::std::array<Index, N> extents{}, strides{};
  for (int axis = 0; axis < N; ++axis) {
    extents[axis] = view.extent(axis);
    strides[axis] = view.stride(axis);
  }
  return Result(view.data(),
                typename Result::mapping_type(typename Result::extents_type(extents), strides));
}

}  // namespace runnel

// Arrays' memory in other libraries' hands, for the length of a task or a `with` statement.
#pragma once

#include <nanobind/ndarray.h>

#include <array>

#include "src/values.hpp"

namespace runnel::python {

/// By Type.
extern const std::array<nb::dlpack::dtype, 14> dtypes;

/// What a task will do with an array. Unlike the block, the view prolongs no borrowing.
struct Use {
  Block block;
  nb::tuple shape;
  detail::RawView view;
};

struct GpuScope;
struct HostMemory;

/// It is made, used and dropped with the interpreter's lock held.
class Scope {
 public:
  /// With `is_fenced`, all the device's streams are ordered with this one already.
  Scope(Device device, NativeStream stream, bool is_fenced);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { end_on_cpu(); }

  /// A Loan on a GPU, and elsewhere a NumPy array. The view must be bound.
  nb::object lend(const detail::RawView& view, int type, nb::handle shape);
  /// Call it once the caller has dropped what lend() gave. Unless `is_fenced`, the scope's stream
  /// then waits for the others that took a loan.
  void end(bool is_fenced);
  /// The part of that which cannot fail.
  void end_on_cpu() noexcept;

 private:
  struct OnCpu {
    nb::object array;
    std::shared_ptr<HostMemory> memory;
    void* copy_back_to;  ///< Null unless the array is a copy that may be written.
  };

  std::shared_ptr<GpuScope> on_gpu_;
  std::vector<OnCpu> on_cpu_;
};

}  // namespace runnel::python

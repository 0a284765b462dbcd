#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "array/buffer.hpp"
#include "index/table.hpp"
#include "partition/kernels/list.hpp"
#include "partition/primitives.hpp"
#include "queue/job.hpp"
#include "runnel/partition_options.hpp"

namespace runnel::detail {

/// Each step of an operation takes a fixed share of the scratch that is left, and tiles its work to
/// fit. This is enough for the deepest chain of steps to leave room for one tile.
inline constexpr std::size_t least_scratch = std::size_t{512} << 10;
inline constexpr std::size_t scratch_alignment = 256;

/// Where one job of an operation runs: a device's primitives and stream, and its scratch.
class Workspace {
 public:
  /// On the host, outside any job.
  Workspace();
  /// Without `scratch`, temporary memory comes from the pool.
  explicit Workspace(Job& job, std::span<std::byte> scratch = {}, bool results_on_host = false);

  /// Scratch is a stack: a scope gives back all that was taken since it began.
  class Scope {
   public:
    explicit Scope(Workspace& work);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Workspace& work_;
    std::size_t used_, buffers_;
    int exceptions_;
  };

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool on_host() const { return device_.kind() == DeviceKind::host; }
  /// For work on tiles that have gone to the host.
  Workspace& host();

  [[nodiscard]] std::size_t available() const;
  /// Not initialised.
  template <class T>
  T* take(Count count) {
    return reinterpret_cast<T*>(take_bytes(count * sizeof(T)));
  }
  /// A number on the device, with every byte set to `byte`.
  Count* take_counter(unsigned char byte = 0);

  /// Whether a table may be viewed here, which keeps a copy of it if it lies elsewhere.
  [[nodiscard]] bool may_view(const Table& table) const;
  /// A table in this device's pool, or null if results are to go to the host or there is no room.
  TablePointer try_result(const Frame& frame, TableSize size);

  template <class Kernel>
  void run(const Kernel& kernel, Count count) {
    launch(AllKernels::number<Kernel>(), &kernel, count);
  }
  void fill(void* data, unsigned char byte, std::size_t bytes);
  /// Turns `count` numbers and one more word into the sums before each.
  void scan(Count* numbers, Count count);
  void sort(SortBuffers& buffers, Count count, BitRange bits);
  void sort(const Segments& segments) { primitives_.sort_segments(busy_stream(), segments); }

  /// These wait for the work so far.
  void copy_out(void* to, const void* from, std::size_t bytes);
  void copy_in(void* to, const void* from, std::size_t bytes);
  Count read(const Count* number);
  void synchronize();

  void count_tile() { ++tiles_; }
  void note_host_work(std::string_view reason) { reason_ = reason; }
  [[nodiscard]] PartitionReport report() const;

 private:
  std::byte* take_bytes(std::size_t bytes);
  bool crowds_scratch(std::size_t bytes);
  void launch(std::size_t number, const void* kernel, Count count);
  NativeStream busy_stream();

  Job* job_ = nullptr;  ///< Null on the host.
  Device device_;
  const Primitives& primitives_;
  NativeStream stream_ = nullptr;
  bool results_on_host_ = false;
  bool is_idle_ = true;  ///< Nothing has been put on the stream since the last wait.

  std::byte* given_ = nullptr;
  std::vector<Buffer> buffers_;
  /// Zero until it is needed, since asking a GPU for its free memory is slow.
  mutable std::size_t capacity_ = 0;
  std::size_t used_ = 0, peak_ = 0;
  std::size_t result_bytes_ = 0;  ///< Asked for since the capacity was fixed.

  std::unique_ptr<Workspace> host_;
  Index tiles_ = 0;
  std::string reason_;
};

}  // namespace runnel::detail

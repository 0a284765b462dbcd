// Someone else's array type, in the manner of CHAI's, that moves itself to wherever a launch needs
// it. It uses the public hooks alone, and waits for no work but that on the array itself.
#pragma once

#include <cstddef>
#include <memory>
#include <runnel/plugin.hpp>
#include <span>
#include <type_traits>
#include <vector>

namespace managed {

/// Give this to runnel::add_plugin() before any Pointer is captured.
std::shared_ptr<runnel::Plugin> make_plugin();

/// Zeroed bytes with a copy on the host and one on a device. One thread uses it at a time.
class Storage {
 public:
  enum Side { host, device };

  Storage(runnel::Device where, std::size_t bytes);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  /// The memory is freed after the pending uses, without waiting for them.
  ~Storage();

  /// Throws for a launch on any other device.
  [[nodiscard]] Side side_for(const runnel::Launch& launch) const;
  [[nodiscard]] void* memory(Side side) const { return copies_[side].memory; }
  /// Starts the transfer that a use needs, if any, and gives the events that the use must follow.
  std::vector<runnel::Event> prepare(Side side, bool writes);
  void record(Side side, bool writes, runnel::Event done);
  /// All of that for a use by the calling thread, which ends before the next launch.
  void* open_on_host(bool writes);

 private:
  struct Copy {
    void* memory;
    bool is_current;
    runnel::Event written = {};  ///< By a launch or a transfer.
    std::vector<runnel::Event> reads = {};
  };

  const std::size_t bytes_;
  // Transfers have a queue of their own, so that they never sit behind an unrelated kernel.
  const runnel::Queue transfers_;
  Copy copies_[2];
};

/// While a body is being captured, notes its use of the storage and gives the address for it.
/// Otherwise it gives `bound`.
void* bind(Storage* storage, bool writes, void* bound);

/// What a body captures, by value. With a const T, the body only reads.
template <class T>
class Pointer {
 public:
  explicit Pointer(Storage& storage) : storage_(&storage) {}
  RUNNEL_FN Pointer(const Pointer& other) : storage_(other.storage_), data_(other.data_) {
#ifndef RUNNEL_ON_GPU
    data_ = bind(storage_, !std::is_const_v<T>, data_);
#endif
  }

  RUNNEL_FN T& operator[](runnel::Index index) const { return static_cast<T*>(data_)[index]; }

 private:
  Storage* storage_;
  void* data_ = nullptr;
};

template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array(runnel::Device device, std::size_t size)
      : size_(size), storage_(device, size * sizeof(T)) {}

  Pointer<const T> read() { return Pointer<const T>(storage_); }
  Pointer<T> write() { return Pointer<T>(storage_); }

  /// These are good until the next launch that uses the array.
  std::span<const T> host_read() { return {static_cast<T*>(storage_.open_on_host(false)), size_}; }
  std::span<T> host_write() { return {static_cast<T*>(storage_.open_on_host(true)), size_}; }

 private:
  std::size_t size_;
  Storage storage_;
};

}  // namespace managed

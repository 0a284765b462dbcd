// The C interface of a Kokkos Tools connector.
#pragma once

#include <cstdint>
#include <optional>

#include "runnel/device.hpp"

namespace runnel::detail::kokkos {

struct Space {
  char name[64];
};

/// Connectors know only Kokkos's own spaces, so an emulated device passes for a GPU.
Space space_of(Device device);
std::uint32_t device_word(Device device);

/// A connector need not have every function.
template <class... Arguments>
struct Entry {
  // A connector has its own names for the structs, which UBSan would take for other types.
  __attribute__((no_sanitize("undefined"))) void operator()(Arguments... arguments) const {
    if (function != nullptr) function(arguments...);
  }
  void (*function)(Arguments...) = nullptr;
};

struct KernelEntries {
  Entry<const char*, std::uint32_t, std::uint64_t*> begin;
  Entry<std::uint64_t> end;
};

struct Connector {
  KernelEntries parallel_for, parallel_reduce, parallel_scan;
  Entry<const char*> push_region;
  Entry<> pop_region;
  Entry<Space, const char*, const void*, std::uint64_t> allocate, deallocate;
  Entry<Space, const char*, const void*, Space, const char*, const void*, std::uint64_t> begin_copy;
  Entry<> end_copy;
  Entry<> finalize;
  bool wants_fences = true;
};

/// Loads and initialises the connector that KOKKOS_TOOLS_LIBS names, if any, and gives it `fence`
/// to call. Throws `invalid_argument` if that file cannot be loaded or is no connector.
std::optional<Connector> load_connector(void (*fence)(std::uint32_t device));

}  // namespace runnel::detail::kokkos

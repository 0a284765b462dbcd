#include "profile/kokkos/mpi_finalize.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <string>

namespace runnel::detail::kokkos {
namespace {

std::atomic<bool> mpi_finalize_has_begun = false;

template <class Function>
Function find_in_mpi(const char* name) {
  return reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, name));
}

int ask_mpi(int (*query)(int*)) {
  int answer = 0;
  query(&answer);
  return answer;
}

/// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
template <class Comm>
void attach_to_self(Comm self) {
  using Copy = int (*)(Comm, int, void*, void*, void*, int*);
  using Delete = int (*)(Comm, int, void*, void*);
  const auto create = find_in_mpi<int (*)(Copy, Delete, int*, void*)>("MPI_Comm_create_keyval");
  const auto set = find_in_mpi<int (*)(Comm, int, void*)>("MPI_Comm_set_attr");
  const Copy never_copy = [](Comm, int, void*, void*, void*, int* copied) { return *copied = 0; };
  const Delete on_finalize = [](Comm, int, void*, void*) {
    finalize_kokkos_tool();
    return 0;
  };
  int key = 0;
  if (create != nullptr && set != nullptr && create(never_copy, on_finalize, &key, nullptr) == 0) {
    set(self, key, nullptr);
  }
}

bool has_standard_abi() {
  const auto get_version = find_in_mpi<int (*)(int*, int*)>("MPI_Abi_get_version");
  int major = -1;
  int minor = -1;
  return get_version != nullptr && get_version(&major, &minor) == 0 && major > 0;
}

bool has_mpich_abi() {
  const auto get_version = find_in_mpi<int (*)(char*, int*)>("MPI_Get_library_version");
  constexpr std::size_t longest_version = 1 << 16;  // MPICH's limit is 8192.
  std::string version(longest_version, '\0');
  int length = 0;
  if (get_version == nullptr || get_version(version.data(), &length) != 0) return false;
  const auto names = [&](const char* part) { return version.find(part) != std::string::npos; };
  return names("MPICH") || names("MVAPICH") || names("Intel(R) MPI");
}

}  // namespace

MpiFinalizeHook::MpiFinalizeHook()
    : initialized_(find_in_mpi<Query>("MPI_Initialized")),
      finalized_(find_in_mpi<Query>("MPI_Finalized")),
      query_thread_(find_in_mpi<Query>("MPI_Query_thread")),
      is_thread_main_(find_in_mpi<Query>("MPI_Is_thread_main")),
      is_settled_(initialized_ == nullptr || finalized_ == nullptr || query_thread_ == nullptr ||
                  is_thread_main_ == nullptr) {}

void MpiFinalizeHook::note_finalize() { mpi_finalize_has_begun = true; }

void MpiFinalizeHook::try_to_attach() {
  if (is_settled_ || mpi_finalize_has_begun) return;
  if (ask_mpi(initialized_) == 0 || ask_mpi(finalized_) != 0) return;
  constexpr int multiple = 3, standard_multiple = 4096;  // MPI_THREAD_MULTIPLE
  const bool is_standard = has_standard_abi();
  if (ask_mpi(is_thread_main_) == 0 &&
      ask_mpi(query_thread_) != (is_standard ? standard_multiple : multiple)) {
    return;
  }
  is_settled_ = true;
  constexpr std::uintptr_t standard_self = 0x102;
  constexpr int mpich_self = 0x44000001;
  if (is_standard) {
    attach_to_self(reinterpret_cast<void*>(standard_self));  // NOLINT(performance-no-int-to-ptr)
  } else if (void* self = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_self")) {
    attach_to_self(self);
  } else if (has_mpich_abi()) {
    attach_to_self(mpich_self);
  }
}

}  // namespace runnel::detail::kokkos

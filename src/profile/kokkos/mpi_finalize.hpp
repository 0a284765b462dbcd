// Connectors call MPI as they are finalised, so that must happen before MPI_Finalize ends MPI.
#pragma once

#include "runnel/config.hpp"

namespace runnel::detail {

/// Finalises the connector, if one is asked for. Runnel::mpi calls it as MPI_Finalize begins.
RUNNEL_API void finalize_kokkos_tool() noexcept;

namespace kokkos {

/// Has MPI_Finalize call finalize_kokkos_tool() in a program that does not use Runnel::mpi. This
/// library does not link MPI, so it looks for the process's own, and knows the binary interfaces of
/// Open MPI, of MPICH and its relatives, and of the MPI 5 standard.
class MpiFinalizeHook {
 public:
  /// The connector must have been loaded, since it may be what brings MPI in.
  MpiFinalizeHook();

  /// Does nothing unless MPI is running and this thread may call it. One thread at a time.
  void try_to_attach();
  /// Says that MPI_Finalize has begun, and so it is too late to attach.
  static void note_finalize();

 private:
  using Query = int (*)(int*);

  Query initialized_, finalized_, query_thread_, is_thread_main_;
  bool is_settled_;  ///< It is attached, or never will be.
};

}  // namespace kokkos
}  // namespace runnel::detail

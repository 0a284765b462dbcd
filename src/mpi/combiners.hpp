// The MPI datatypes and operations that Runnel creates for its all-reduces.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <map>
#include <utility>

namespace runnel::detail {

/// What MPI_Iallreduce needs to combine elements of one size with one function.
struct Combiner {
  MPI_Datatype type;
  MPI_Op operation;
};

/// Creates each combiner once. It has no lock of its own.
class Combiners {
 public:
  /// The function need not commute. The handles last until free_all().
  Combiner get(MPI_User_function* combine, std::size_t element_bytes);
  /// MPI must still be running.
  void free_all();

 private:
  std::map<std::pair<MPI_User_function*, std::size_t>, Combiner> by_function_;
};

}  // namespace runnel::detail

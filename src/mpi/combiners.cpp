#include "mpi/combiners.hpp"

#include "mpi/calls.hpp"

namespace runnel::detail {

Combiner Combiners::get(MPI_User_function* combine, std::size_t element_bytes) {
  const std::pair key(combine, element_bytes);
  if (const auto found = by_function_.find(key); found != by_function_.end()) return found->second;
  Combiner made{};
  check_mpi(MPI_Type_contiguous(static_cast<int>(element_bytes), MPI_BYTE, &made.type),
            "MPI_Type_contiguous");
  check_mpi(MPI_Type_commit(&made.type), "MPI_Type_commit");
  check_mpi(MPI_Op_create(combine, 0, &made.operation), "MPI_Op_create");
  return by_function_[key] = made;
}

void Combiners::free_all() {
  for (auto& [key, combiner] : std::exchange(by_function_, {})) {
    MPI_Op_free(&combiner.operation);
    MPI_Type_free(&combiner.type);
  }
}

}  // namespace runnel::detail

// Teams on the host's cores, against OpenMP.
#include "host/quiet.hpp"
#include "loop/team_bodies.hpp"

namespace bench::teams {
namespace {

void openmp_sums(double* sums, const double* in) {
#pragma omp parallel for schedule(static)
  for (Index i = 0; i < sums_side; ++i) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index j = 0; j < sums_side; ++j) sum += in[i * sums_side + j];
    sums[i] = sum;
  }
}

void openmp_transpose(double* out, const double* in) {
  constexpr Index side = transpose_side;
#pragma omp parallel for collapse(2) schedule(static)
  for (Index top = 0; top < side; top += tile) {
    for (Index left = 0; left < side; left += tile) {
      double held[tile][tile + 1];
      for (Index i = 0; i < tile; ++i) {
        for (Index j = 0; j < tile; ++j) held[i][j] = in[(top + i) * side + left + j];
      }
      for (Index j = 0; j < tile; ++j) {
        for (Index i = 0; i < tile; ++i) out[(left + j) * side + top + i] = held[i][j];
      }
    }
  }
}

/// Both sides read the same input, and write arrays of Runnel's, so that their pages are alike.
template <class Submit>
Measurement measure_on_host(const rn::Array<double, 2>& in, const rn::Array<double>& ours,
                            Submit submit, void (*baseline)(double*, const double*),
                            bool (*is_right)(const double*)) {
  const rn::Queue queue(rn::Device{});
  const rn::Array<double> theirs(ours.size());
  const auto from = in.host_read();
  const auto to = theirs.host_write();
  const Measurement measured = alternate(9,
                                         after_quiet(repeated(
                                             5, [&] { submit(queue); }, [&] { queue.wait(); })),
                                         after_quiet(repeated(
                                             5, [&] { baseline(to.data(), from.data()); }, [] {})));
  const auto found = ours.host_read();
  require(is_right(found.data()) && is_right(to.data()), "both results are right");
  return measured;
}

Measurement measure_host_sums() {
  const auto in = scrambled_square(sums_side);
  const rn::Array<double> sums(sums_side);
  const auto submit = [&](const rn::Queue& queue) {
    queue.parallel_for(rn::Teams{sums_side}, SumRow{sums.overwrite(), in.read()});
  };
  return measure_on_host(in, sums, submit, openmp_sums, are_row_sums);
}

Measurement measure_host_transpose() {
  const auto in = scrambled_square(transpose_side);
  const rn::Array<double, 2> out({transpose_side, transpose_side});
  const auto submit = [&](const rn::Queue& queue) {
    queue.parallel_for(TransposeTile::teams, TransposeTile{out.overwrite(), in.read()});
  };
  return measure_on_host(in, out.flat(), submit, openmp_transpose, is_transposed);
}

const Registration cases({
    {"teams.host.row_sums", "ms", 1.10, "a sum for each row of 4,096 squared, against OpenMP",
     Needs::host, measure_host_sums},
    {"teams.host.transpose", "ms", 1.10, "8,192 squared through tiles, against OpenMP", Needs::host,
     measure_host_transpose},
});

}  // namespace
}  // namespace bench::teams

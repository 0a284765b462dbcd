// How fast the command reads a large Matrix Market file.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <ctime>
#include <memory>
#include <random>

#include "harness/case.hpp"
#include "input/problem.hpp"

namespace bench {
namespace {

using runnel::Index;
using runnel::command::Entry;
using runnel::command::SparseMatrix;

constexpr double target_bytes_per_second = 200e6;
constexpr int rounds = 3;

/// A seven-point stencil with values that need all their digits.
SparseMatrix make_matrix(std::mt19937_64& random) {
  SparseMatrix matrix = runnel::command::poisson_problem("75x75x75").matrix;
  std::uniform_real_distribution<double> coefficient(0.001, 10);
  for (double& value : matrix.values) value *= coefficient(random);
  return matrix;
}

std::vector<Entry> entries_of(const SparseMatrix& matrix) {
  std::vector<Entry> entries;
  entries.reserve(matrix.entries());
  for (std::int32_t row = 0; row < matrix.rows(); ++row) {
    for (Index e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      entries.push_back({row, matrix.columns[e], matrix.values[e]});
    }
  }
  return entries;
}

void write_entries(std::FILE* file, Index rows, const std::vector<Entry>& entries) {
  fmt::print(file, "%%MatrixMarket matrix coordinate real general\n{0} {0} {1}\n", rows,
             entries.size());
  for (const Entry& entry : entries) {
    constexpr int widest = 30;
    char line[3 * (widest + 1)];
    char* end = line;
    for (const std::int32_t index : {entry.row, entry.column}) {
      end = std::to_chars(end, end + widest, index + 1).ptr;
      *end++ = ' ';
    }
    end = std::to_chars(end, end + widest, entry.value, std::chars_format::scientific, 16).ptr;
    *end++ = '\n';
    std::fwrite(line, end - line, 1, file);
  }
  require(std::fflush(file) == 0 && std::ferror(file) == 0, "the file can be written");
}

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

Measurement time_reading(bool shuffled) {
  std::mt19937_64 random(1);
  const SparseMatrix expected = make_matrix(random);
  const std::unique_ptr<std::FILE, Close> file(std::tmpfile());
  require(file != nullptr, "a temporary file can be made");
  std::vector<Entry> entries = entries_of(expected);
  if (shuffled) std::shuffle(entries.begin(), entries.end(), random);
  write_entries(file.get(), expected.rows(), entries);
  const auto bytes = static_cast<double>(std::ftell(file.get()));
  const std::string path = fmt::format("/proc/self/fd/{}", fileno(file.get()));

  std::vector<double> elapsed, on_cpu;
  for (int round = 0; round < rounds; ++round) {
    SparseMatrix found;
    const std::clock_t start = std::clock();
    elapsed.push_back(seconds([&] { found = runnel::command::read_problem(path).matrix; }));
    on_cpu.push_back(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    require(found.offsets == expected.offsets && found.columns == expected.columns &&
                found.values == expected.values,
            "the matrix that is read is the one that was written");
  }
  return {.runnel = 1e3 * median(elapsed),
          .baseline = 1e3 * bytes / target_bytes_per_second,
          .note = fmt::format("{:.0f} MB at {:.0f} MB/s, or {:.0f} MB/s of CPU time", bytes / 1e6,
                              bytes / 1e6 / median(elapsed), bytes / 1e6 / median(on_cpu))};
}

Case reading(std::string name, bool shuffled) {
  return {std::move(name),
          "ms",
          1.0,
          fmt::format("From a cached file of 2.9 million entries with 17 digits, {}, to sorted "
                      "compressed rows. The baseline is the time that 200 MB/s allows.",
                      shuffled ? "shuffled" : "in row order"),
          Needs::host,
          [shuffled] { return time_reading(shuffled); }};
}

const Registration registration({reading("read.matrix_market", false),
                                 reading("read.matrix_market.shuffled", true)});

}  // namespace
}  // namespace bench

// Any file is either refused by name, or read into something well formed. Plain text also reads the
// same however it is saved. An input's first byte picks the reader and the way of saving.
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "bad_input.hpp"
#include "check.hpp"
#include "input/limits.hpp"
#include "input/problem.hpp"
#include "input/row_values.hpp"
#include "input/symmetry.hpp"
#include "plot/mesh_panel.hpp"

// In place of the real limits, under which a few bytes may rightly ask for gigabytes.
std::optional<std::string> runnel::command::why_too_large(double rows, double entries,
                                                          double /*listed*/) {
  if (rows + entries <= 4096) return std::nullopt;
  return "too large to fuzz";
}

namespace runnel::fuzz {
namespace {

using namespace command;
using Numbers = std::vector<double>;

constexpr Index rows = 3;
constexpr Index pieces = 4;

void check_matrix(const SparseMatrix& matrix) {
  check(matrix.offsets[0] == 0 && std::is_sorted(matrix.offsets.begin(), matrix.offsets.end()) &&
            std::ssize(matrix.columns) == matrix.entries() &&
            std::ssize(matrix.values) == matrix.entries(),
        "the offsets cover the entries");
  for (Index row = 0; row < matrix.rows(); ++row) {
    Index previous = -1;
    for (Index e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      check(previous < matrix.columns[e] && matrix.columns[e] < matrix.rows(), "columns ascend");
      check(std::isfinite(matrix.values[e]), "values are finite");
      previous = matrix.columns[e];
    }
  }
}

void check_mesh(const Mesh& mesh) {
  std::vector<std::int32_t> colors;
  for (Index cell = 0; cell < mesh.cells(); ++cell) {
    check(std::ssize(mesh.corners_of(cell)) == facts_of(mesh.shapes[cell]).corners,
          "a cell has its shape's corners");
    for (const double x : center_of(mesh, cell)) check(std::isfinite(x), "centres are finite");
    colors.push_back(static_cast<std::int32_t>(cell % 2));
  }
  const auto panel = draw_mesh(mesh, colors);
  check(!panel || panel->shapes.find("nan") == std::string::npos, "a plot has only numbers");
}

Numbers matrix_in(const std::string& path) {
  Problem problem = read_problem(path);
  const SparseMatrix& matrix = problem.matrix;
  check_matrix(matrix);
  check(!problem.known_symmetric || !find_asymmetry(matrix), "a symmetric matrix is so");
  check(std::ssize(problem.row_weights) == matrix.rows() * problem.weights_per_row,
        "each row has its weights");
  if (problem.mesh) check_mesh(*problem.mesh);
  Numbers all = matrix.values;
  all.insert(all.end(), matrix.offsets.begin(), matrix.offsets.end());
  all.insert(all.end(), matrix.columns.begin(), matrix.columns.end());
  all.insert(all.end(), problem.row_weights.begin(), problem.row_weights.end());
  try {
    check_solvable(problem);
  } catch (const BadInput&) {
    return all;
  }
  convert_graph(problem);
  check_matrix(problem.matrix);
  return all;
}

Numbers pattern_in(const std::string& path) {
  const SparseMatrix matrix = read_problem(path, Need::pattern).matrix;
  check_matrix(matrix);
  Numbers all(matrix.offsets.begin(), matrix.offsets.end());
  all.insert(all.end(), matrix.columns.begin(), matrix.columns.end());
  return all;
}

Numbers colors_in(const std::string& path) {
  const auto colors = read_colors(path, rows, pieces);
  check(std::ssize(colors) == rows, "each row has a colour");
  for (const Index color : colors) check(0 <= color && color < pieces, "colours are in range");
  return {colors.begin(), colors.end()};
}

Numbers right_hand_side_in(const std::string& path) {
  Numbers values = read_right_hand_side(path, rows);
  check(std::ssize(values) == rows, "each row has a value");
  for (const double value : values) check(std::isfinite(value), "values are finite");
  return values;
}

/// Nothing if the file is refused.
std::optional<Numbers> outcome(Numbers (*reader)(const std::string&), std::string_view contents) {
  static const int file = memfd_create("input", 0);
  static const std::string path = "/proc/self/fd/" + std::to_string(file);
  check(ftruncate(file, 0) == 0 &&
            pwrite(file, contents.data(), contents.size(), 0) == std::ssize(contents),
        "the input can be written");
  try {
    return reader(path);
  } catch (const BadInput& error) {
    check(std::string_view(error.what()).starts_with(path + ":"), "a refusal names the file");
    return std::nullopt;
  }
}

std::string gzipped(std::string text) {
  z_stream stream{};
  constexpr int gzip_with_a_small_window = 16 + 9;
  deflateInit2(&stream, 1, Z_DEFLATED, gzip_with_a_small_window, 1, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()) + 16, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  check(deflate(&stream, Z_FINISH) == Z_STREAM_END, "the input can be gzipped");
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

/// `how` has two bits for the line ends, two for the encoding, one for no-break spaces and one for
/// gzip.
std::string saved(std::string_view text, unsigned how) {
  constexpr std::string_view line_ends[] = {"\n", "\r\n", "\r", "\r\r\n"};
  constexpr std::string_view marks[] = {"", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"};
  const unsigned encoding = how >> 2 & 3;
  std::string file(marks[encoding]);
  const auto put = [&](char letter) {
    if (encoding == 1 && letter == '\xA0') file += '\xC2';
    if (encoding == 3) file += '\0';
    file += letter;
    if (encoding == 2) file += '\0';
  };
  for (const char letter : text) {
    if (letter == '\n') {
      for (const char part : line_ends[how & 3]) put(part);
    } else {
      put(letter == ' ' && (how & 16) != 0 ? '\xA0' : letter);
    }
  }
  return (how & 32) != 0 ? gzipped(file) : file;
}

bool is_plain(char letter) { return letter == '\n' || (' ' <= letter && letter <= '~'); }

}  // namespace
}  // namespace runnel::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace runnel::fuzz;
  if (size == 0) return 0;
  constexpr decltype(&matrix_in) readers[] = {matrix_in, pattern_in, colors_in, right_hand_side_in};
  const auto reader = readers[data[0] & 3];
  const std::string_view text(reinterpret_cast<const char*>(data) + 1, size - 1);
  const auto expected = outcome(reader, text);
  // Text that starts so has the byte-order mark of UTF-7, and is not plain.
  if (text.starts_with("+/v")) return 0;
  if (const unsigned how = data[0] >> 2;
      how != 0 && std::all_of(text.begin(), text.end(), is_plain)) {
    check(outcome(reader, saved(text, how)) == expected, "the way of saving does not matter");
  }
  return 0;
}

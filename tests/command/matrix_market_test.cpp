#include <fmt/core.h>
#include <sys/resource.h>

#include <random>
#include <utility>

#include "command/reading.hpp"

namespace runnel::command {
namespace {

using MatrixMarket = Reading;

std::string market(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix " + kind + "\n" + body;
}
std::string general(const std::string& body) { return market("coordinate real general", body); }

TEST_F(MatrixMarket, SortsEntriesSumsRepeatsAndKeepsStoredZeros) {
  const SparseMatrix matrix = read(general("3 3 5\n3 3 1\n1 3 2\n1 1 4\n3 1 0\n1 3 0.5\n")).matrix;
  EXPECT_EQ(matrix.offsets, (std::vector<Index>{0, 2, 2, 4}));
  EXPECT_EQ(matrix.columns, (std::vector<std::int32_t>{0, 2, 0, 2}));
  EXPECT_EQ(matrix.values, (std::vector<double>{4, 2.5, 0, 1}));
}

TEST_F(MatrixMarket, FindsTheBannerHoweverItIsSpelled) {
  for (const std::string banner : {"%%matrixmarket MATRIX Coordinate REAL General\r\n",
                                   "  %%MatrixMarket\tmatrix  coordinate integer general\n% a\n\n",
                                   "\n% a\n%MatrixMarket matrix coordinate double general\n"}) {
    EXPECT_EQ(dense(read(banner + "1 1 1\n1 1 7").matrix), Dense{{7}}) << banner;
  }
}

TEST_F(MatrixMarket, ExpandsEachKindOfSymmetry) {
  const auto values = [&](const char* kind, const char* body) {
    return dense(read(market(kind, body)).matrix);
  };
  EXPECT_EQ(values("coordinate real symmetric", "2 2 2\n1 1 1\n2 1 2"), (Dense{{1, 2}, {2, 0}}));
  EXPECT_EQ(values("coordinate real symmetric", "2 2 1\n1 2 2"), (Dense{{0, 2}, {2, 0}}));
  EXPECT_EQ(values("coordinate real skew-symmetric", "2 2 1\n2 1 2"), (Dense{{0, -2}, {2, 0}}));
  EXPECT_EQ(values("coordinate pattern symmetric", "2 2 1\n2 1"), (Dense{{0, 1}, {1, 0}}));
  EXPECT_EQ(values("array real general", "2 2\n1\n2\n3\n4"), (Dense{{1, 3}, {2, 4}}));
  EXPECT_EQ(values("array real symmetric", "2 2\n1\n2\n3"), (Dense{{1, 2}, {2, 3}}));
  EXPECT_EQ(values("array real skew-symmetric", "3 3\n1\n2\n3"),
            (Dense{{0, -1, -2}, {1, 0, -3}, {2, 3, 0}}));
}

TEST_F(MatrixMarket, PlacesManyEntriesThatComeInNoOrder) {
  constexpr int rows = 23;
  std::mt19937 random(1);
  for (const bool symmetric : {false, true}) {
    for (const int count : {31, 32, 33, 500}) {
      Dense expected(rows, std::vector<double>(rows));
      std::string body = fmt::format("{0} {0} {1}\n", rows, count);
      for (int value = 1; value <= count; ++value) {
        auto row = random() % rows;
        auto column = random() % rows;
        // Both triangles are used, but each pair keeps to one of them.
        if (symmetric && (row < column) != ((row + column) % 2 == 0)) std::swap(row, column);
        body += fmt::format("{} {} {}\n", row + 1, column + 1, value);
        expected[row][column] += value;
        if (symmetric && row != column) expected[column][row] += value;
      }
      const auto text = symmetric ? market("coordinate real symmetric", body) : general(body);
      EXPECT_EQ(dense(read(text).matrix), expected) << text;
    }
  }
}

TEST_F(MatrixMarket, APatternIsReadWhateverTheValues) {
  const std::pair<const char*, const char*> files[] = {
      {"coordinate real general", "2 2 3\n1 2 NaN\n2 1 -1e400\n2 2 -1.#IND"},
      {"coordinate real general", "2 2 4\n1 2 1e308\n1 2 1e308\n2 1 0\n2 2 -inf"},
      {"coordinate complex hermitian", "2 2 2\n2 1 1.#INF nan\n2 2 0 1D999"},
      {"coordinate real symmetric", "2 2 3\n2 1 5\n1 2 6\n2 2 7"},
      {"coordinate real skew-symmetric", "2 2 2\n2 1 5\n2 2 nan"},
      {"array real general", "2 2\n0\nnan\ninf\n1e999"}};
  for (const auto& [kind, body] : files) {
    for (const Need need : {Need::pattern, Need::weights}) {
      const SparseMatrix matrix = read_problem(file(market(kind, body)), need).matrix;
      EXPECT_EQ(matrix.offsets, (std::vector<Index>{0, 1, 3})) << body;
      EXPECT_EQ(matrix.columns, (std::vector<std::int32_t>{1, 0, 1})) << body;
    }
    EXPECT_NE(refusal_of(market(kind, body)), "(accepted)") << body;
  }
}

TEST_F(MatrixMarket, AZeroInAnArrayIsNoEntry) {
  EXPECT_EQ(read(market("array real general", "2 2\n1\n0\n-0.0\n4")).matrix.entries(), 2);
  EXPECT_EQ(read(market("array complex hermitian", "2 2\n0 0\n0 1\n0 0")).matrix.entries(), 2);
}

TEST_F(MatrixMarket, NamesTheLineAndTheCauseOfAFault) {
  const std::pair<std::string, const char*> faults[] = {
      {"", "input: the file is empty"},
      {general("% only this"), "input:2: the file ends before the size line"},
      {general("2 3 0"), "input:2: the matrix must be square"},
      {general("2 2"), "input:2: the number of entries is missing"},
      {general("2 2 -1"), "input:2: the number of entries -1 is out of range"},
      {general("2 2 2\n1 1 1\n"), "input:3: the file ends after 1 of the 2 entries"},
      {general("2 2 1\n1 1 1\n\n2 2 1"), "input:5: there are more entries than the 1"},
      {general("2 2 1\n0 1 1"), "input:3: the row 0 is out of range: it must be from 1 to 2"},
      {general("2 2 1\n1 3 1"), "input:3: the column 3 is out of range"},
      {general("2 2 1\n1 1"), "input:3: the value is missing"},
      {general("2 2 1\n1 1 1 2"), "input:3: the line should end after the value"},
      {general("1 1 2\n1 1 1e308\n1 1 1e308"), "row 1, column 1 overflows a double"},
      {general("9 9 1000000000000\n"), "input:2: the size line promises 1000000000000 entries"},
      {general("3000000000 3000000000 0"), "input:2: the number of rows 3000000000 is out"},
      {market("array real general", "2000000000 2000000000"), "more than the file can hold"},
      {market("array pattern general", "1 1"), "input:1: a pattern must be in coordinate"},
      {market("coordinate text general", "1 1 0"), "input:1: the field must be"},
      {market("coordinate real", "1 1 0"), "input:1: the symmetry must be"},
      {market("coordinate real skew-symmetric", "1 1 1\n1 1 1"), "input:3: a skew-symmetric"},
      {"5 5 8\n1 1 1\n", "input:1: expected a %%MatrixMarket banner"},
      {"\x1B[32m" + general("1 1 0"), "a terminal's colour code"},
      {"<html>", "input:1: expected a %%MatrixMarket banner"}};
  for (const auto& [text, message] : faults) EXPECT_TRUE(mentions(refusal_of(text), message));
}

TEST_F(MatrixMarket, CountsMirroredEntriesAgainstMemory) {
#if defined(TEST_SANITIZES_ADDRESS) || defined(TEST_SANITIZES_THREAD)
  GTEST_SKIP() << "a sanitizer cannot run under a limit on memory";
#endif
  const auto within_a_gigabyte = [&](const char* kind) {
    const std::string name = file(market(kind, "9 9 30000000\nx" + std::string(1 << 20, '\n')));
    std::filesystem::resize_file(name, 200'000'000);
    rlimit usual{};
    getrlimit(RLIMIT_DATA, &usual);
    const rlimit low{1'000'000'000, usual.rlim_max};
    setrlimit(RLIMIT_DATA, &low);
    std::string message = refusal([&] { read_problem(name); });
    setrlimit(RLIMIT_DATA, &usual);
    return message;
  };
  EXPECT_TRUE(mentions(within_a_gigabyte("coordinate real general"), "input:3: the row 'x'"));
  EXPECT_TRUE(mentions(within_a_gigabyte("coordinate real symmetric"), "input:2: 9 rows and"));
}

TEST_F(MatrixMarket, OnlyARealSymmetricMatrixWithAPositiveDiagonalIsSolvable) {
  const auto objection = [&](const std::string& text) {
    return refusal([&] { check_solvable(read(text)); });
  };
  EXPECT_EQ(objection(general("2 2 3\n1 1 1\n2 2 1\n1 2 0")), "(accepted)");
  EXPECT_TRUE(mentions(objection(general("2 2 3\n1 1 1\n2 2 1\n1 2 3")),
                       "not symmetric: row 1, column 2 holds 3, but row 2, column 1 holds 0"));
  EXPECT_TRUE(mentions(objection(general("2 2 1\n1 1 1")), "not positive definite: row 2"));
  EXPECT_TRUE(mentions(objection(market("array complex hermitian", "1 1\n1 0")), "complex"));
}

TEST_F(MatrixMarket, APatternStandsForItsLaplacianPlusTheIdentity) {
  Problem problem = read(market("coordinate pattern symmetric", "3 3 3\n1 1\n2 1\n3 2"));
  convert_graph(problem);
  EXPECT_EQ(dense(problem.matrix), (Dense{{2, -1, 0}, {-1, 3, -1}, {0, -1, 2}}));
}

}  // namespace
}  // namespace runnel::command

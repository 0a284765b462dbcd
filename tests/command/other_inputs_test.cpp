// METIS graphs, grids, colours and right-hand sides.
#include <utility>

#include "command/reading.hpp"
#include "input/limits.hpp"
#include "input/row_values.hpp"
#include "input/symmetry.hpp"

namespace runnel::command {
namespace {

using ControlGroups = InScratchFolder;
using MetisGraph = Reading;
using RowValues = Reading;

TEST_F(MetisGraph, ABlankLineIsAVertexAndACommentIsNot) {
  const Dense expected = {{0, 0, 1, 0}, {0, 0, 0, 0}, {1, 0, 0, 0}, {0, 0, 0, 0}};
  for (const char* text : {"4 1\n3\n\n1\n\n", "4 1\n3\n\n1\n", "4 1\r\n3\r\n \r\n1\r\n\r\n\r\n",
                           "\n% MatrixMarket original\n4 1 000\n% a\n3\n\n  % b\n1\n\n% c"}) {
    EXPECT_EQ(dense(read(text).matrix), expected) << text;
  }
}

TEST_F(MetisGraph, ReadsEveryFormatCode) {
  const auto expect = [&](const char* text, double edge, const std::vector<Index>& weights) {
    const Problem graph = read(text);
    EXPECT_EQ(dense(graph.matrix), (Dense{{0, edge}, {edge, 0}})) << text;
    EXPECT_EQ(graph.row_weights, weights) << text;
  };
  expect("2 1 1\n2 5\n1 5", 5, {});
  expect("2 1 10\n7 2\n8 1", 1, {7, 8});
  expect("2 1 011 2\n7 6 2 5\n8 9 1 5", 5, {7, 6, 8, 9});
  expect("2 1 100\n9 2\n9 1", 1, {});
  expect("2 1 111\n9 7 2 5\n9 8 1 5", 5, {7, 8});
}

TEST_F(MetisGraph, NamesTheLineAndTheCauseOfAFault) {
  const std::pair<const char*, const char*> faults[] = {
      {"3 1\n2\n1", "input:3: the file ends after 2 of the 3 vertices"},
      {"2 1\n2\n1\n1", "input:4: there are more vertices than the 2"},
      {"3 1\n2\n1 3\n2", "input:3: there are more edges than the 1"},
      {"3 2\n2 \n1 \n\n", "input:4: the header promises 2 edges"},
      {"3 1\n% a\n2\n3\n\n", "input:3: vertex 1 lists 2, but vertex 2 does not list 1"},
      {"2 1 1\n2 4\n1 5", "input:2: the edge between 1 and 2 weighs 4 here, but 5"},
      {"2 1\n2\n0", "input:3: the neighbour 0 is out of range"},
      {"2 1 1\n2 4\n1", "input:3: the edge weight is missing"},
      {"2 1 2\n2\n1", "2 is not a format code"},
      {"2 1 0 2\n2\n1", "input:1: there are 2 weights for each vertex"},
      {"2000000000 1\n", "more than the file can hold"},
      {"2 900000000000000000\n", "more than the file can hold"}};
  for (const auto& [text, message] : faults) EXPECT_TRUE(mentions(refusal_of(text), message));
}

TEST_F(MetisGraph, ItsPatternIsReadWhateverTheEdgesWeigh) {
  const std::string graph = file("3 2 1\n2 nan\n1 4 3 1e999\n2 0");
  EXPECT_EQ(dense(read_problem(graph, Need::pattern).matrix),
            (Dense{{0, 1, 0}, {1, 0, 1}, {0, 1, 0}}));
  EXPECT_TRUE(mentions(refusal([&] { read_problem(graph, Need::weights); }), "is not finite"));
  EXPECT_TRUE(mentions(refusal([&] { read_problem(file("3 1\n2\n3\n\n"), Need::pattern); }),
                       "vertex 2 does not list 1"));
}

TEST(Grid, HasTwiceItsDimensionOnTheDiagonalAndMinusOneForEachNeighbour) {
  EXPECT_EQ(dense(poisson_problem("3").matrix), (Dense{{2, -1, 0}, {-1, 2, -1}, {0, -1, 2}}));
  EXPECT_EQ(dense(poisson_problem("2X2").matrix),
            (Dense{{4, -1, -1, 0}, {-1, 4, 0, -1}, {-1, 0, 4, -1}, {0, -1, -1, 4}}));
  const SparseMatrix cube = poisson_problem("3x4x5").matrix;
  EXPECT_EQ(cube.entries(), 60 + 2 * (2 * 4 * 5 + 3 * 3 * 5 + 3 * 4 * 4));
  EXPECT_EQ(cube.at(0, 0), 6);
  EXPECT_EQ(cube.at(0, 12), -1);
  EXPECT_FALSE(find_asymmetry(cube));
}

TEST(Grid, RefusesAMalformedOrVastSize) {
  for (const char* text : {"", "0", "-3", "4x", "x4", "2x2x2x2", "2,2", "1.5"}) {
    EXPECT_TRUE(mentions(refusal([&] { poisson_problem(text); }), "one to three positive sizes"));
  }
  EXPECT_TRUE(mentions(refusal([] { poisson_problem("4294967296x4294967296"); }), "limit"));
}

TEST(Limits, ASizeBeyondMemoryIsNamed) {
  EXPECT_FALSE(why_too_large(1000, 1000));
  EXPECT_TRUE(mentions(why_too_large(1000, 1e15).value_or(""), "GB of memory"));
}

TEST(Limits, TheListOfEntriesCountsTowardsMemory) { EXPECT_TRUE(why_too_large(1000, 1000, 1e15)); }

TEST_F(ControlGroups, TheLowestLimitAboveAProcessCountsInEitherVersion) {
  std::filesystem::create_directories(path("memory/job/step"));
  std::filesystem::create_directories(path("job/step"));
  file("3000\n", "memory/job/memory.limit_in_bytes");
  file("9223372036854771712\n", "memory/job/step/memory.limit_in_bytes");
  file("2000\n", "job/memory.max");
  file("max\n", "job/step/memory.max");
  const auto limit = [&](const char* groups) {
    return control_group_bytes(file(groups), path("."));
  };
  EXPECT_EQ(limit("5:cpu:/other\n4:memory:/job/step\n0::/\n"), 3000);
  EXPECT_EQ(limit("0::/job/step\n"), 2000);
  EXPECT_EQ(limit("5:cpu:/job\n"), std::numeric_limits<double>::infinity());
}

TEST_F(RowValues, ColoursAreOneALineAndWithinRange) {
  const auto colors = [&](const char* text) { return read_colors(file(text), 3, 2); };
  EXPECT_EQ(colors("# pieces\r\n1\r\n\r\n 0\r\n+1"), (std::vector<std::int32_t>{1, 0, 1}));
  EXPECT_TRUE(mentions(refusal([&] { colors("1\n2\n0"); }), "input:2: the piece number 2 is out"));
  EXPECT_TRUE(mentions(refusal([&] { colors("1\n-1\n0"); }), "input:2: the piece number -1"));
  EXPECT_TRUE(mentions(refusal([&] { colors("1\n0"); }), "ends after 2"));
  EXPECT_TRUE(mentions(refusal([&] { colors("1\n0\n0\n0"); }), "input:4: there are more"));
  EXPECT_TRUE(mentions(refusal([&] { colors("0 1\n1 0\n2 0"); }), "input:1: the line should end"));
}

TEST_F(RowValues, ARightHandSideBeyondTheRangeOfADoubleIsRefused) {
  const auto values = [&](const std::string& text) { return read_right_hand_side(file(text), 2); };
  const std::string array = "%%MatrixMarket matrix array real general\n2 1\n";
  const std::string sparse = "%%MatrixMarket matrix coordinate real general\n2 1 2\n";
  for (const std::string& text :
       {std::string("2e-400 0"), array + "2e-400\n0", sparse + "1 1 2e-400\n2 1 0"}) {
    EXPECT_TRUE(mentions(refusal([&] { values(text); }), "underflow"));
  }
  EXPECT_EQ(values("2e-400 3"), (std::vector<double>{0, 3}));
  EXPECT_TRUE(
      mentions(refusal([&] { values(sparse + "2 1 1e308\n2 1 1e308"); }), "row 2 overflows"));
}

TEST_F(RowValues, ARightHandSideIsAMatrixOfOneColumnOrAList) {
  const auto values = [&](const std::string& text) { return read_right_hand_side(file(text), 3); };
  const std::string array = "%%MatrixMarket matrix array real general\n";
  const std::string sparse = "%%MatrixMarket matrix coordinate real general\n";
  for (const std::string& text :
       {array + "3 1\n1\n0\n2.5", array + "1 3\n1\n0\n2.5", sparse + "3 1 3\n3 1 2\n1 1 1\n3 1 .5",
        std::string("% b\n1\n0\n2.5D0\n"), std::string("1 0 2.5")}) {
    EXPECT_EQ(values(text), (std::vector<double>{1, 0, 2.5})) << text;
  }
  EXPECT_TRUE(mentions(refusal([&] { values(array + "2 1\n1\n2"); }), "input:2: the right-hand"));
  EXPECT_TRUE(mentions(refusal([&] { values("1\n2"); }), "ends after 2 values"));
  EXPECT_TRUE(mentions(refusal([&] { values("3 1\n1\n2\n3"); }), "input:3: there are more"));
}

}  // namespace
}  // namespace runnel::command

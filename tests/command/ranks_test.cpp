#include "command/running.hpp"

namespace runnel::command {
namespace {

#ifdef RUNNEL_TEST_LAUNCHER
class CommandOnRanks : public Command {
 protected:
  void use_ranks(const char* count) { launcher = {RUNNEL_TEST_LAUNCHER, count}; }

  [[nodiscard]] std::vector<double> solution() const {
    std::istringstream text(contents("x"));
    std::vector<double> numbers;
    for (std::string line; std::getline(text, line);) {
      if (line.find_first_of("% ") == std::string::npos) numbers.push_back(std::stod(line));
    }
    return numbers;
  }
};

TEST_F(CommandOnRanks, GivesWhatOneProcessDoes) {
  std::string colors, alternating, right_hand_side;
  for (int row = 0; row < 60; ++row) {
    colors += std::to_string(row * row % 7) + "\n";
    alternating += row % 2 == 0 ? "0\n" : "1\n";
    right_hand_side += std::to_string(row % 11 - 3) + "\n";
  }
  const std::string b = file(right_hand_side, "b");
  for (const Words& division :
       {Words{"--pieces", "2"}, Words{"--pieces", "7"}, Words{"--colors", file(colors, "colors")},
        Words{"--colors", file(alternating, "alternating")}}) {
    const Words words = {"solve",    "--grid",  "5x4x3",     "--rhs",    b,
                         "--output", path("x"), division[0], division[1]};
    launcher.clear();
    const Json alone = report(words);
    const std::vector<double> expected = solution();
    ASSERT_EQ(expected.size(), 60U);
    std::filesystem::remove(path("x"));

    use_ranks("3");
    const Json together = report(words);
    EXPECT_EQ(together["ranks"], 3);
    for (const char* key :
         {"rows", "entries", "pieces", "edge_cut", "imbalance", "iterations", "converged"}) {
      EXPECT_EQ(together[key], alone[key]) << key;
    }
    const std::vector<double> found = solution();
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-10);
  }
}

TEST_F(CommandOnRanks, APenaltyOnOneRankDoesNotHideTheOthers) {
  use_ranks("2");
  const std::string matrix =
      file("%%MatrixMarket matrix array real symmetric\n3 3\n1e40\n-1\n0\n2\n-1\n2\n");
  EXPECT_EQ(run({"solve", matrix, "--rhs", file("3e40 0 0", "b"), "--output", path("x")}).status,
            0);
  const std::vector<double> x = solution();
  ASSERT_EQ(x.size(), 3U);
  for (int row = 0; row < 3; ++row) EXPECT_NEAR(x[row], 3 - row, 1e-7);
}

TEST_F(CommandOnRanks, AnOverflowOnOneRankEndsAll) {
  use_ranks("2");
  const std::string matrix =
      file("%%MatrixMarket matrix array real symmetric\n2 2\n1\n0\n1e-200\n");
  const Result result = run({"solve", matrix, "--rhs", file("1 1e200", "b")});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.error, "the solution overflows"));
}

TEST_F(CommandOnRanks, EachWritesATraceOfItsOwn) {
  use_ranks("2");
  EXPECT_EQ(run({"partition", "--grid", "8", "--trace", path("t.json")}).status, 0);
  for (const char* name : {"t.0.json", "t.1.json"})
    EXPECT_TRUE(mentions(contents(name), "traceEvents"));
}

TEST_F(CommandOnRanks, HasAPieceForEachRankEvenWithFewerRows) {
  use_ranks("3");
  EXPECT_EQ(report({"solve", "--grid", "2"})["pieces"],
            Json({piece(0, 0, 0, 0, 0), piece(1, 1, 1, 1, 1), piece(1, 1, 1, 1, 1)}));
}

TEST_F(CommandOnRanks, WhatOnlyOneRankRefusesEndsAllWithOneComplaint) {
  use_ranks("2");
  const Result result = run({"solve", "--grid", "8", "--output", path("nowhere/x")});
  EXPECT_EQ(result.status, 2);
  EXPECT_NE(result.error.find("nowhere/x"), std::string::npos);
  EXPECT_EQ(result.error.find("nowhere/x"), result.error.rfind("nowhere/x"));
}

TEST_F(CommandOnRanks, CutAMeshAsOneProcessWouldWithThoseColours) {
  const std::string mesh = file(strip_mesh(6, 60));
  for (const char* method : {"", "coordinates"}) {
    Words words = {"partition", mesh, "--pieces", "4", "--output", path("c"), "--plot", path("p")};
    if (*method != '\0') words.insert(words.end(), {"--method", method});
    use_ranks("3");
    const Json together = report(words);
    EXPECT_TRUE(together["method"] == "blocks" || together["edge_cut"] <= 24) << together;
    launcher.clear();
    const Json alone = report({"partition", mesh, "--colors", path("c")});
    for (const char* key : {"entries", "pieces", "edge_cut", "imbalance"}) {
      EXPECT_EQ(together[key], alone[key]) << key;
    }
  }
}

TEST_F(CommandOnRanks, SolveTheRowsThatTheyAreGivenByGraph) {
  const Words words = {
      "solve",    file(strip_mesh(3, 20)),
      "--output", path("x"),
      "--rhs",    file("%%MatrixMarket matrix coordinate real general\n60 1 1\n7 1 9\n", "b")};
  EXPECT_EQ(run(words).status, 0);
  const std::vector<double> expected = solution();
  use_ranks("2");
  EXPECT_EQ(run(words).status, 0);
  const std::vector<double> found = solution();
  ASSERT_EQ(found.size(), 60U);
  for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected.at(i), 1e-7);
}

TEST_F(CommandOnRanks, AgreeThatBothTrianglesAreStored) {
  use_ranks("2");
  // Only the first rank's rows show it, and only the second's then lack their mirror image.
  const Result result =
      run({"solve", file("%%MatrixMarket matrix coordinate real symmetric\n4 4 7\n1 1 4\n2 2 4\n"
                         "3 3 4\n4 4 4\n1 2 1\n2 1 1\n4 3 1\n")});
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(mentions(result.error, "both triangles are stored"));
}
#endif

}  // namespace
}  // namespace runnel::command

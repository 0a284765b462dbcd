// Runs the program as a user would.
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>
#include <vector>

#include "command/scratch_folder.hpp"
#include "runnel/device.hpp"

namespace runnel::command {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

constexpr const char* path_of_four = "4 3\n2\n1 3\n2 4\n3\n";

struct Result {
  int status;
  std::string out, error;
};

class Command : public InScratchFolder {
 protected:
  [[nodiscard]] Result run(Words words) const {
    const auto own_path = std::filesystem::read_symlink("/proc/self/exe");
    words.insert(words.begin(), own_path.parent_path() / "runnel");
    words.insert(words.begin(), launcher.begin(), launcher.end());
    std::vector<char*> pointers;
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    constexpr int flags = O_WRONLY | O_CREAT | O_TRUNC;
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, path("out").c_str(), flags, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, path("error").c_str(), flags, 0600);
    pid_t child = 0;
    int status = -1;
    if (posix_spawn(&child, pointers[0], &actions, nullptr, pointers.data(), environ) == 0) {
      waitpid(child, &status, 0);
    }
    posix_spawn_file_actions_destroy(&actions);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents("out"), contents("error")};
  }

  [[nodiscard]] Json report(Words words, int status = 0) const {
    words.emplace_back("--json");
    const Result result = run(words);
    EXPECT_EQ(result.status, status) << result.error;
    return Json::parse(result.out);
  }

  Words launcher;
};

Json piece(int owned, int ghosts, int shared, int boundary) {
  return {{"owned", owned}, {"ghosts", ghosts}, {"shared", shared}, {"boundary", boundary}};
}

TEST_F(Command, TracesItsWorkButNeverOverItsInput) {
  EXPECT_EQ(run({"solve", "--grid", "8x8", "--pieces", "2", "--trace", path("trace")}).status, 0);
  const Json events = Json::parse(contents("trace"))["traceEvents"];
  EXPECT_TRUE(std::any_of(events.begin(), events.end(),
                          [](const Json& event) { return event.value("cat", "") == "reduce"; }));
  EXPECT_EQ(run({"partition", "--grid", "8", "--trace", path("nowhere/trace")}).status, 2);
  EXPECT_EQ(run({"partition", file(path_of_four), "--trace", path("input")}).status, 2);
  EXPECT_EQ(contents("input"), path_of_four);
}

TEST_F(Command, ARunThatEndsEarlyLeavesTheOldTraceAndNothingElse) {
  const std::string trace = file("old", "trace");
  const std::string pipe = path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const auto expect_untouched = [&](const std::string& script, const Words& words, int status) {
    launcher = {"/bin/sh", "-c", "export TMPDIR='" + path(".") + "'; " + script, "sh"};
    EXPECT_EQ(run(words).status, status) << script;
    EXPECT_EQ(contents("trace"), "old") << script;
    EXPECT_EQ(count_files(), 4) << script;  // With the pipe, and the two standard streams.
  };
  expect_untouched("\"$@\"", {"solve", path("absent"), "--trace", trace}, 2);
  expect_untouched("ulimit -f 1; trap '' XFSZ; \"$@\"", {"solve", "--grid", "99", "--trace", trace},
                   1);
  // Opening the pipe waits until the command is reading its input.
  expect_untouched("\"$@\" & exec 3>\"$3\"; kill $!; wait $!", {"solve", pipe, "--trace", trace},
                   128 + SIGTERM);
}

TEST_F(Command, ATraceLeavesAnotherNameOfTheInputAlone) {
  std::filesystem::create_hard_link(file(path_of_four), path("trace"));
  EXPECT_EQ(run({"partition", path("input"), "--trace", path("trace")}).status, 0);
  EXPECT_EQ(contents("input"), path_of_four);
}

TEST_F(Command, ListsTheDevicesAndSaysWhyThereIsNoGpu) {
  const Json list = report({"devices"});
  EXPECT_EQ(list["devices"][0]["id"], "host");
  EXPECT_EQ(list["default"], default_device().id());
  EXPECT_EQ(list["why_no_gpu"].is_string(), list["devices"].size() == 1);
}

TEST_F(Command, SaysWhyThereIsNoCupti) {
  setenv("RUNNEL_CUPTI", "off", 1);
  const Json list = report({"devices"});
  unsetenv("RUNNEL_CUPTI");
  EXPECT_NE(list["why_no_cupti"].get<std::string>().find("CUPTI"), std::string::npos);
}

TEST_F(Command, CountsEachPiecesPoints) {
  const Json found = report({"partition", "--grid", "4x6", "--pieces", "3"});
  EXPECT_EQ(found["pieces"], Json({piece(8, 4, 4, 4), piece(8, 8, 8, 8), piece(8, 4, 4, 4)}));
  EXPECT_EQ(found["rows"], 24);
  EXPECT_EQ(found["entries"], 100);
  EXPECT_EQ(found["ranks"], 1);
  EXPECT_EQ(found["device"], default_device().id());
  EXPECT_TRUE(found["seconds"]["partition"].is_number());
}

TEST_F(Command, PartitionsTheSameInAnyScratch) {
  const auto within = [&](const char* size) {
    return report({"partition", "--grid", "300x300", "--pieces", "70", "--scratch", size});
  };
  const Json ample = within("64MiB");
  const Json least = within("512k");
  const Json too_little = within("524287");
  EXPECT_EQ(ample["pieces"],
            report({"partition", "--grid", "300x300", "--pieces", "70"})["pieces"]);
  EXPECT_EQ(least["pieces"], ample["pieces"]);
  EXPECT_EQ(too_little["pieces"], ample["pieces"]);
  EXPECT_EQ(too_little["scratch"]["peak_bytes"], 0);
  if (default_device().kind() == DeviceKind::host) return;
  EXPECT_TRUE(least["scratch"]["why_on_host"].is_null());
  EXPECT_GT(least["scratch"]["tiles"], ample["scratch"]["tiles"]);
  EXPECT_LE(least["scratch"]["peak_bytes"], 512 << 10);
  EXPECT_TRUE(mentions(too_little["scratch"]["why_on_host"], "below the lower bound"));
}

TEST_F(Command, RefusesAScratchThatIsNoSizeOrTooLarge) {
  for (const char* size : {"", "M", "1.5G", "16 M", "16Mx", "16iB", "99999999T", "4000T"}) {
    const Result result = run({"partition", "--grid", "4", "--scratch", size});
    EXPECT_EQ(result.status, 2) << size;
    EXPECT_TRUE(mentions(result.error, "--scratch"));
  }
}

TEST_F(Command, TakesTheNumberOfPiecesFromTheColours) {
  const Json found = report({"partition", file(path_of_four), "--colors", file("0\n2\n2\n0", "c")});
  EXPECT_EQ(found["pieces"], Json({piece(2, 2, 2, 2), piece(0, 0, 0, 0), piece(2, 2, 2, 2)}));
}

TEST_F(Command, MetisCutsLessThanBlocks) {
  const Words words = {"partition", "--grid", "200x4", "--pieces", "2", "--method", "metis"};
  if (mentions(run(words).error, "has no METIS")) GTEST_SKIP() << "built without METIS";
  EXPECT_LT(report(words)["pieces"][0]["ghosts"], 10);
}

TEST_F(Command, WritesTheSolutionForAGivenRightHandSide) {
  const Json found = report({"solve", file(path_of_four), "--pieces", "2", "--rhs",
                             file("0\n2\n3\n5\n", "b"), "--output", path("x")});
  EXPECT_EQ(found["converged"], true);
  EXPECT_LE(found["residual"], 1e-8);
  const std::string header = "%%MatrixMarket matrix array real general\n4 1\n";
  ASSERT_TRUE(contents("x").starts_with(header));
  std::istringstream values(contents("x").substr(header.size()));
  for (const double expected : {1, 2, 3, 4}) {
    double value = 0;
    values >> value;
    EXPECT_NEAR(value, expected, 1e-7);
  }
}

TEST_F(Command, PrintsATableForPeopleAndNothingElse) {
  const Result result = run({"solve", "--grid", "100x2", "--pieces", "2"});
  EXPECT_TRUE(mentions(result.out, "piece  owned  ghosts  shared  boundary\n"));
  EXPECT_TRUE(mentions(result.out, "total    200     200     200       200\n"));
  EXPECT_TRUE(mentions(result.out, "Converged after"));
  EXPECT_EQ(result.error, "");
}

TEST_F(Command, NotConvergingIsStatusOne) {
  const Json found = report({"solve", "--grid", "100", "--max-iterations", "3"}, 1);
  EXPECT_EQ(found["iterations"], 3);
  EXPECT_EQ(found["converged"], false);
}

TEST_F(Command, AnyFileNameStaysTextInJson) {
  const Json found = report({"partition", file(path_of_four, "a\"b\\\n\xC3\xA9\xFF")});
  EXPECT_EQ(found["input"], path("a\"b\\\n\xC3\xA9\xEF\xBF\xBD"));
}

TEST_F(Command, BadInputIsOneLineAndStatusTwo) {
  const std::string graph = file(path_of_four);
  const std::pair<Words, const char*> faults[] = {
      {{}, "expected devices, partition or solve"},
      {{"sovle"}, "sovle"},
      {{"solve"}, "expected a Matrix Market file"},
      {{"solve", graph, "--grid", "3"}, "excludes"},
      {{"solve", graph, "--pieces", "0"}, "--pieces 0: expected a whole number from 1 to"},
      {{"solve", graph, "--pieces", "2.5"}, "--pieces 2.5"},
      {{"solve", graph, "--tolerance", "1,5"}, "--tolerance 1,5"},
      {{"solve", graph, "--method", "best"}, "blocks or metis"},
      {{"solve", graph, "--device", "abacus"}, "abacus"},
      {{"solve", graph, "--output", graph}, "an input too"},
      {{"solve", path("absent"), "--output", path("no/x")}, "no/x: cannot be written"},
      {{"solve", path("absent"), "--trace", path("no/t")}, "no/t: cannot be written"},
      {{"solve", path("absent"), "--trace", path("")}, "expected the name of a file"},
      {{"solve", path("absent"), "--trace", path("out")}, "the report goes to this file"},
      {{"solve", graph, "--pieces", "65537"}, "from 1 to 65536"},
      {{"solve", graph, "--colors", file("65536", "c")}, "c:1: the piece number 65536 is out"},
      {{"partition", path("two\nlines")}, "two\\x0alines: cannot be read"},
      {{"partition", file("2 1\n2\n7\n", "bad")}, "bad:3: the neighbour 7"}};
  for (const auto& [words, message] : faults) {
    const Result result = run(words);
    EXPECT_EQ(result.status, 2) << message;
    EXPECT_EQ(result.out, "");
    EXPECT_TRUE(mentions(result.error, message));
    EXPECT_EQ(std::count(result.error.begin(), result.error.end(), '\n'), 1) << result.error;
  }
}

TEST_F(Command, ARefusalWhileSolvingLeavesTheOldOutput) {
  const std::string indefinite = "%%MatrixMarket matrix array real symmetric\n2 2\n1\n-2\n1\n";
  const Result result = run({"solve", file(indefinite), "--output", file("old", "x")});
  EXPECT_EQ(result.status, 2);
  EXPECT_TRUE(mentions(result.error, "not positive definite"));
  EXPECT_EQ(contents("x"), "old");
}

TEST_F(Command, PartitionsAMatrixWhateverItsValues) {
  const std::string matrix =
      file("%%MatrixMarket matrix coordinate real general\n3 3 3\n1 3 -inf\n2 2 NaN\n3 3 1e400\n");
  EXPECT_EQ(report({"partition", matrix, "--pieces", "2"})["pieces"],
            Json({piece(1, 1, 0, 1), piece(2, 0, 1, 0)}));
  EXPECT_EQ(run({"solve", matrix}).status, 2);
}

TEST_F(Command, SaysWhenOnlyTheScaledResidualIsTooLarge) {
  const std::string matrix = file("%%MatrixMarket matrix array real symmetric\n2 2\n1e20\n-1\n2\n");
  const Result result =
      run({"solve", matrix, "--rhs", file("1e20 0", "b"), "--max-iterations", "1"});
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.error, "the scaled residual is 5.000e-01"));
}

TEST_F(Command, ASolutionBeyondADoubleFailsEvenIfItIsNotWritten) {
  const std::string header = "%%MatrixMarket matrix array real general\n1 1\n";
  for (const auto& [a, b, cause] : {std::array{"1e-250", "1e250", "the solution overflows"},
                                    std::array{"1e250", "1e-250", "the solution underflows"}}) {
    const Result result = run({"solve", file(header + a), "--rhs", file(b, "b")});
    EXPECT_EQ(result.status, 1);
    EXPECT_TRUE(mentions(result.error, cause));
  }
}

TEST_F(Command, ARefusedThreadIsStatusOneWithItsCause) {
#if defined(TEST_SANITIZES_ADDRESS) || defined(TEST_SANITIZES_THREAD)
  GTEST_SKIP() << "a sanitizer cannot run under a limit on memory";
#endif
  if (default_device().kind() == DeviceKind::cuda) GTEST_SKIP() << "CUDA cannot start in 1 GB";
  // No thread's stack fits in the address space.
  const std::string limits = "ulimit -s 2000000 || exit 77; ulimit -v 1000000; ";
  launcher = {"/bin/sh", "-c", limits + "TMPDIR='" + path(".") + "' exec \"$@\"", "sh"};
  const Result result = run({"solve", "--grid", "50x50", "--pieces", "2", "--trace", path("t")});
  if (result.status == 77) GTEST_SKIP() << "the limit on a stack cannot be raised";
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(mentions(result.error, "cannot start a thread: there is no memory for its stack"));
  EXPECT_EQ(std::count(result.error.begin(), result.error.end(), '\n'), 1) << result.error;
  EXPECT_EQ(count_files(), 2);  // The two standard streams.
}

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
    for (const char* key : {"rows", "entries", "pieces", "iterations", "converged"}) {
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
            Json({piece(0, 0, 0, 0), piece(1, 1, 1, 1), piece(1, 1, 1, 1)}));
}

TEST_F(CommandOnRanks, WhatOnlyOneRankRefusesEndsAllWithOneComplaint) {
  use_ranks("2");
  const Result result = run({"solve", "--grid", "8", "--output", path("nowhere/x")});
  EXPECT_EQ(result.status, 2);
  EXPECT_NE(result.error.find("nowhere/x"), std::string::npos);
  EXPECT_EQ(result.error.find("nowhere/x"), result.error.rfind("nowhere/x"));
}
#endif

}  // namespace
}  // namespace runnel::command

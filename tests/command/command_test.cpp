#include "command/running.hpp"

namespace runnel::command {
namespace {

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
  EXPECT_EQ(found["pieces"],
            Json({piece(8, 4, 4, 4, 1), piece(8, 8, 8, 8, 2), piece(8, 4, 4, 4, 1)}));
  EXPECT_EQ(found["edge_cut"], 8);
  EXPECT_EQ(found["imbalance"], 1);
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
  EXPECT_EQ(found["pieces"],
            Json({piece(2, 2, 2, 2, 1), piece(0, 0, 0, 0, 0), piece(2, 2, 2, 2, 1)}));
  EXPECT_EQ(found["edge_cut"], 2);
  EXPECT_EQ(found["imbalance"], 1.5);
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
  EXPECT_TRUE(mentions(result.out, "piece  owned  ghosts  shared  boundary  neighbors\n"));
  EXPECT_TRUE(mentions(result.out, "total    200     200     200       200          2\n"));
  EXPECT_TRUE(mentions(result.out, "By blocks: edge cut 100, imbalance 1.000\n"));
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
      {{"solve", graph, "--method", "coordinates"}, "only a mesh has coordinates"},
      {{"partition", graph, "--output", path("x.VTK")}, "only a mesh can be written as VTK"},
      {{"partition", graph, "--output", path("x.vtu")}, "end the name in .vtk"},
      {{"partition", graph, "--plot", path("x.png")}, "end the name in .svg"},
      {{"partition", graph, "--plot", graph}, "an input too"},
      {{"partition", graph, "--plot", path("x"), "--output", path("./x")}, "would overwrite"},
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
  EXPECT_EQ(report({"partition", matrix, "--pieces", "2", "--method", "blocks"})["pieces"],
            Json({piece(1, 1, 0, 1, 1), piece(2, 0, 1, 0, 0)}));
  EXPECT_EQ(run({"partition", matrix, "--pieces", "2"}).status, 0);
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
  if (default_device().is_gpu()) GTEST_SKIP() << "CUDA cannot start in 1 GB";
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

}  // namespace
}  // namespace runnel::command

#include "command/running.hpp"

namespace runnel::command {
namespace {

TEST_F(Command, AFileIsCutByGraphUnlessThereIsNoMetis) {
  const std::string mesh = file(strip_mesh(4, 200));
  EXPECT_EQ(report({"partition", mesh, "--pieces", "2", "--method", "blocks"})["edge_cut"], 200);
  const Json found = report({"partition", mesh, "--pieces", "2"});
  const Words on_grid = {"partition", "--grid", "200x4", "--pieces", "2", "--method", "metis"};
  if (can_color_by_graph()) {
    EXPECT_EQ(found["method"], "metis");
    EXPECT_LT(found["edge_cut"], 10);
    EXPECT_LT(report(on_grid)["edge_cut"], 10);
  } else {
    EXPECT_EQ(found["method"], "blocks");
    EXPECT_TRUE(mentions(run(on_grid).error, "has no METIS"));
  }
}

TEST_F(Command, AGraphsWeightsCount) {
  if (!can_color_by_graph()) GTEST_SKIP() << "built without METIS";
  const Json found =
      report({"partition", file("4 3 10\n3 2\n1 1 3\n1 2 4\n1 3\n"), "--pieces", "2"});
  EXPECT_EQ(found["imbalance"], 1);
  EXPECT_NE(found["pieces"][0]["owned"], 2);
  const std::string ring = file("4 4 1\n2 1 4 -9\n1 1 3 9\n2 9 4 1\n3 1 1 -9\n");
  EXPECT_EQ(run({"partition", ring, "--pieces", "2", "--output", path("c")}).status, 0);
  EXPECT_TRUE(contents("c") == "0\n1\n1\n0\n" || contents("c") == "1\n0\n0\n1\n") << contents("c");
}

TEST_F(Command, SavesColoursAsAListOrWithTheirMesh) {
  const auto saved = [&](const char* name) {
    const Json found = report({"partition", file(strip_mesh(1, 3)), "--pieces", "2", "--method",
                               "coordinates", "--output", path(name)});
    EXPECT_EQ(found["edge_cut"], 1);
    return contents(name);
  };
  EXPECT_EQ(saved("list"), "0\n1\n1\n");
  EXPECT_EQ(saved("mesh.vtk"),
            "# vtk DataFile Version 3.0\nPieces\nASCII\nDATASET UNSTRUCTURED_GRID\n"
            "POINTS 8 double\n0 0 0\n1 0 0\n2 0 0\n3 0 0\n0 1 0\n1 1 0\n2 1 0\n3 1 0\n"
            "CELLS 3 15\n4 0 1 5 4\n4 1 2 6 5\n4 2 3 7 6\nCELL_TYPES 3\n9\n9\n9\n"
            "CELL_DATA 3\nSCALARS piece int 1\nLOOKUP_TABLE default\n0\n1\n1\n");
  EXPECT_EQ(run({"partition", "--grid", "5", "--pieces", "3", "--output", path("c")}).status, 0);
  EXPECT_EQ(contents("c"), "0\n1\n1\n2\n2\n");
}

TEST_F(Command, PlotsThePiecesAndTheResiduals) {
  EXPECT_EQ(run({"solve", "--grid", "30x30", "--pieces", "3", "--plot", path("p")}).status, 0);
  for (const char* part : {"3 pieces by blocks: edge cut 60 (in red)", "<polyline", "tolerance"}) {
    EXPECT_TRUE(mentions(contents("p"), part));
  }
  EXPECT_EQ(run({"partition", file(strip_mesh(1, 2), "<&>"), "--plot", path("p")}).status, 0);
  EXPECT_TRUE(mentions(contents("p"), "&lt;&amp;&gt;: 2 cells"));
  EXPECT_TRUE(mentions(contents("p"), "evenodd"));
}

}  // namespace
}  // namespace runnel::command

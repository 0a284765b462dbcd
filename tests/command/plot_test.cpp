#include <algorithm>

#include "command/meshes.hpp"
#include "command/reading.hpp"
#include "output/phases.hpp"
#include "plot/history.hpp"
#include "plot/matrix_panel.hpp"
#include "plot/mesh_panel.hpp"

namespace runnel::command {
namespace {

using Plots = Reading;

TEST_F(Plots, APieceIsItsOutlineAndItsHoles) {
  Mesh mesh = *read(strip_mesh(3, 4)).mesh;
  std::vector<std::int32_t> colors(12);
  colors[5] = 1;
  const std::string shapes = draw_mesh(mesh, colors)->shapes;
  EXPECT_EQ(std::ranges::count(shapes, 'Z'), 3);
  EXPECT_TRUE(mentions(shapes, "d='M140.00,280.00 280.00,280.00 280.00,140.00 140.00,140.00Z'>"));
  mesh.nodes[0][2] = 1;
  EXPECT_FALSE(draw_mesh(mesh, colors));
}

TEST_F(Plots, AMatrixIsDrawnInTheOrderOfItsPieces) {
  const std::vector<std::int32_t> colors = {1, 0, 1};
  MatrixPicture picture(colors, 2);
  picture.add(0, 2);
  picture.add(2, 1);
  const std::string shapes = picture.draw().shapes;
  const std::size_t red = shapes.find("#d11");
  EXPECT_TRUE(mentions(shapes.substr(0, red), "M2,1h1"));
  EXPECT_TRUE(mentions(shapes.substr(red), "M0,2h1"));
}

TEST_F(Plots, ALongHistoryIsThinnedAndAnExactSolutionIsDrawn) {
  History history;
  for (Index i = 1; i < 100'000; ++i) history.add(i, 1 / static_cast<double>(i));
  const std::string shapes = history.draw(100'000, 0, 0).shapes;
  EXPECT_GT(std::ranges::count(shapes, ','), 500);
  EXPECT_LT(std::ranges::count(shapes, ','), 1100);
  for (const std::string& text : {shapes, History().draw(0, 0, 1e-8).shapes}) {
    EXPECT_FALSE(mentions(text, "nan") || mentions(text, "inf"));
  }
}

TEST_F(Plots, ATitleStaysText) {
  EXPECT_TRUE(mentions(as_svg("<a>&\xFF\xEF\xBF\xBF\xC3\xA9", {{}}),
                       ">&lt;a&gt;&amp;\xEF\xBF\xBD\xEF\xBF\xBD\xC3\xA9</text>"));
}

TEST_F(InScratchFolder, ALogGetsALineOnlyOnceAPhaseHasLasted) {
  for (const int seconds : {0, 3600}) {
    std::FILE* const log = std::fopen(path("log").c_str(), "w");
    {
      Phases phases(log, std::chrono::seconds(seconds));
      phases.begin("solve");
      phases.note("iteration 7");
    }
    std::fclose(log);
    EXPECT_EQ(contents("log").substr(0, 25), seconds == 0 ? "solve: iteration 7, after" : "");
  }
}

}  // namespace
}  // namespace runnel::command

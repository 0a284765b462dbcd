// Symmetry to rounding, and files that store both triangles.
#include <fmt/core.h>

#include "command/reading.hpp"

namespace runnel::command {
namespace {

std::string coordinates(const std::string& kind, const std::string& body) {
  return "%%MatrixMarket matrix coordinate " + kind + "\n" + body;
}

class Symmetry : public Reading {
 protected:
  /// What solve says of a matrix of two rows.
  [[nodiscard]] std::string objection(double first, double above, double below,
                                      double second) const {
    std::string body =
        fmt::format("2 2 {}\n1 1 {}\n2 2 {}\n1 2 {}\n", below == 0 ? 3 : 4, first, second, above);
    if (below != 0) body += fmt::format("2 1 {}\n", below);
    return refusal([&] { check_solvable(read(coordinates("real general", body))); });
  }
  [[nodiscard]] Dense values(const char* kind, const char* body) const {
    return dense(read(coordinates(kind, body)).matrix);
  }
};

TEST_F(Symmetry, RoundingIsAllowedInAnyUnits) {
  for (const double u : {1e-290, 1.0, 1e290}) {
    EXPECT_EQ(objection(2 * u, 1.00001 * u, 1.00002 * u, 2 * u), "(accepted)");  // Six digits.
    EXPECT_EQ(objection(5 * u, 3e-16 * u, -1e-16 * u, 5 * u), "(accepted)");     // Cancellation.
    EXPECT_EQ(objection(5 * u, 4e-7 * u, 0, 5 * u), "(accepted)");  // The same, in a float.
    EXPECT_EQ(objection(1e10 * u, 1e-15 * u, 0, 1e-10 * u), "(accepted)");
  }
}

TEST_F(Symmetry, MoreThanRoundingIsRefusedInAnyUnits) {
  for (const double u : {1e-270, 1.0, 1e270}) {
    EXPECT_TRUE(mentions(objection(2 * u, -1.0001 * u, -u, 2 * u), "not symmetric"));
    EXPECT_TRUE(mentions(objection(u, 1e-5 * u, 0, u), "not symmetric"));
    EXPECT_TRUE(mentions(objection(1e30 * u, -u, -2 * u, 4 * u), "not symmetric"));
  }
  EXPECT_TRUE(mentions(objection(1.7e308, 1e308, -1e308, 1.7e308), "not symmetric"));
}

TEST_F(Symmetry, TheEndsOfAnEdgeMayDifferByRounding) {
  EXPECT_EQ(dense(read("2 1 1\n2 0.666667\n1 0.666666").matrix),
            (Dense{{0, 0.666667}, {0.666666, 0}}));
}

TEST_F(Symmetry, BothTrianglesAreReadAsTheyStand) {
  for (const char* kind : {"real symmetric", "real hermitian"}) {
    EXPECT_EQ(values(kind, "2 2 3\n1 2 7\n2 1 7\n2 2 9"), (Dense{{0, 7}, {7, 9}}));
  }
  EXPECT_EQ(values("real symmetric", "2 2 3\n1 2 3\n2 1 7\n1 2 4"), (Dense{{0, 7}, {7, 0}}));
  EXPECT_EQ(values("real symmetric", "2 2 2\n1 2 7.000001\n2 1 7"), (Dense{{0, 7.000001}, {7, 0}}));
  EXPECT_EQ(values("real skew-symmetric", "2 2 2\n1 2 -7\n2 1 7"), (Dense{{0, -7}, {7, 0}}));
  EXPECT_EQ(values("complex hermitian", "2 2 2\n1 2 7 1\n2 1 7 -1"), (Dense{{0, 7}, {7, 0}}));
  EXPECT_EQ(values("pattern symmetric", "2 2 2\n1 2\n2 1"), (Dense{{0, 1}, {1, 0}}));
}

TEST_F(Symmetry, APairInOneTriangleIsSummedAndMirrored) {
  EXPECT_EQ(values("real symmetric", "2 2 2\n1 2 3\n1 2 3"), (Dense{{0, 6}, {6, 0}}));
  EXPECT_EQ(values("real symmetric", "3 3 3\n1 2 0\n2 1 3\n2 3 5"),
            (Dense{{0, 3, 0}, {3, 0, 5}, {0, 5, 0}}));
}

TEST_F(Symmetry, TrianglesThatDisagreeAreRefused) {
  // In the last file, the repeated pair may be a copy or a term of a sum.
  for (const std::string& text : {coordinates("real symmetric", "2 2 2\n1 2 3\n2 1 4"),
                                  coordinates("real skew-symmetric", "2 2 2\n1 2 3\n2 1 3"),
                                  coordinates("real symmetric", "3 3 3\n1 2 3\n2 1 3\n3 2 5")}) {
    EXPECT_TRUE(mentions(refusal_of(text), "both triangles are stored, as at row 1, column 2"));
  }
  EXPECT_TRUE(mentions(refusal_of("%%MatrixMarket matrix array real symmetric\n2 2\n5\n1\n1\n5"),
                       "both triangles"));
}

}  // namespace
}  // namespace runnel::command

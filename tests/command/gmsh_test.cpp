#include <cstdint>

#include "command/meshes.hpp"
#include "command/reading.hpp"

namespace runnel::command {
namespace {

using Gmsh = Reading;

/// Two triangles and a square in a row, after a line on their boundary. The tags have gaps.
constexpr std::string_view mixed_2 =
    "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$PhysicalNames\n1\n2 1 \"$Nodes\"\n$EndPhysicalNames\n"
    "$Nodes\n6\n60 2 1 0\n1 0 0 0\n2 1 0 0\n3 0 1 0\n4 1 1 0\n5 2 0 0\n$EndNodes\n"
    "$Elements\n5\n1 1 2 0 1 1 2\n2 2 2 1 1 1 2 3\n3 2 2 7 1 1 2 3\n4 2 0 2 4 3\n5 3 0 2 5 60 4\n"
    "$EndElements\n";
constexpr std::string_view mixed_4 =
    "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Nodes\n2 6 1 60\n1 1 1 2\n60\n1\n2 1 0 0.5\n0 0 0 1\n"
    "2 1 0 4\n2\n3\n4\n5\n1 0 0\n0 1 0\n1 1 0\n2 0 0\n$EndNodes\n"
    "$Elements\n3 4 1 4\n2 1 9 2\n1 1 2 3 1 1 1\n2 2 4 3 1 1 1\n2 1 3 1\n3 2 5 60 4\n1 1 1 1\n4 1 "
    "2\n"
    "$EndElements\n";

std::string replaced(std::string_view text, std::string_view old, std::string_view with) {
  return std::string(text).replace(text.find(old), old.size(), with);
}

template <class T>
std::string bytes_of(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

/// Three nodes and two lines. The tags are bytes that mean something in a text.
std::string binary_mesh(int version) {
  const auto ints = bytes_of<std::int32_t>;
  const auto sizes = bytes_of<std::uint64_t>;
  const auto place = [](double x) { return bytes_of<double>({x, 0, 0}); };
  const std::string format = " 1 8\n" + ints({1}) + "\n$EndMeshFormat\n$Nodes\n";
  if (version == 2) {
    return "$MeshFormat\n2.2" + format + "3\n" + ints({10}) + place(0) + ints({13}) + place(1) +
           ints({160}) + place(3) + "\n$EndNodes\n$Elements\n2\n" +
           ints({1, 2, 1, 1, 0, 10, 13, 2, 0, 13, 160}) + "\n$EndElements\n";
  }
  return "$MeshFormat\n4.1" + format + sizes({1, 3, 10, 160}) + ints({1, 1, 0}) +
         sizes({3, 10, 13, 160}) + place(0) + place(1) + place(3) + "\n$EndNodes\n$Elements\n" +
         sizes({1, 2, 1, 2}) + ints({1, 1, 1}) + sizes({2, 1, 10, 13, 2, 13, 160}) +
         "\n$EndElements\n";
}

std::string mesh_of(int nodes, const std::vector<std::string>& elements) {
  std::string text = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n" + std::to_string(nodes);
  for (int node = 1; node <= nodes; ++node) text += "\n" + std::to_string(node) + " 0 0 0";
  text += "\n$EndNodes\n$Elements\n" + std::to_string(elements.size());
  for (const std::string& element : elements) text += "\n1 " + element;
  return text + "\n$EndElements";
}

TEST_F(Gmsh, BothVersionsGiveTheGraphOfTheCells) {
  for (const std::string_view text : {mixed_2, mixed_4}) {
    const Problem problem = read(text);
    EXPECT_EQ(dense(problem.matrix), (Dense{{0, 1, 0}, {1, 0, 1}, {0, 1, 0}}));
    EXPECT_EQ(center_of(*problem.mesh, 2), (std::array{1.5, 0.5, 0.0}));
  }
}

TEST_F(Gmsh, BinaryFilesAreReadOrRefusedWhereverTheyEnd) {
  for (const int version : {2, 4}) {
    const std::string bytes = binary_mesh(version);
    const Problem problem = read(bytes);
    EXPECT_EQ(dense(problem.matrix), (Dense{{0, 1}, {1, 0}}));
    EXPECT_EQ(center_of(*problem.mesh, 1)[0], 2);
    for (std::size_t size = 1; size + 1 < bytes.size(); ++size) {
      EXPECT_TRUE(mentions(refusal_of(bytes.substr(0, size)), "input:")) << size;
    }
  }
}

TEST_F(Gmsh, SolidsAreJoinedByWholeFacesAlone) {
  // A pyramid on a cube and a prism beside it; a tetrahedron on both those, and one on an edge.
  const Problem problem = read(mesh_of(14, {"5 0 1 2 3 4 5 6 7 8", "7 0 5 6 7 8 9",
                                            "6 0 2 3 10 6 7 11", "4 0 6 7 9 11", "4 0 1 2 13 14"}));
  EXPECT_EQ(
      dense(problem.matrix),
      (Dense{{0, 1, 1, 0, 0}, {1, 0, 0, 1, 0}, {1, 0, 0, 1, 0}, {0, 1, 1, 0, 0}, {0, 0, 0, 0, 0}}));
}

TEST_F(Gmsh, WindowsLineEndsAndAByteOrderMarkChangeNothing) {
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : mixed_4) text += letter == '\n' ? " \r\n\r\n" : std::string(1, letter);
  EXPECT_EQ(dense(read(text).matrix), dense(read(mixed_4).matrix));
}

TEST_F(Gmsh, FaultsAreNamed) {
  std::vector<std::string> star;
  for (int k = 2; k < 70; ++k) star.push_back("1 0 1 " + std::to_string(k));
  const std::pair<std::string, const char*> faults[] = {
      {replaced(mixed_4, "4.1", "4"), "input:2: version 4 is not read"},
      {"$NOD\n0\n$ENDNOD\n", "save the mesh in version 4.1 or 2.2"},
      {replaced(mixed_2, "2.2 0", "2.2 1"), "the file type is not that of the contents"},
      {replaced(mixed_2, "5 60 4", "5 61 4"), "input:23: an element has the node 61"},
      {replaced(mixed_2, "5 60 4", "5 60"), "input:23:"},
      {replaced(mixed_2, "5 60 4", "5 60 4 1"), "input:23:"},
      {replaced(mixed_2, "60 2 1", "1 2 1"), "two nodes above have the tag 1"},
      {replaced(mixed_2, "60 2 1", "60 nan 1"), "input:10:"},
      {replaced(mixed_2, "60 2 1", "60 2e307 1"), "from -1e300 to 1e300"},
      {replaced(mixed_2, "5 3 0", "5 34 0"), "element type 34 is not read"},
      {replaced(mixed_2, "$Nodes\n6", "$Nodes\n5"), "has more than its header promises"},
      {replaced(mixed_2, "$Nodes\n6", "$Nodes\n2000000000"), "more than the file can hold"},
      {replaced(mixed_4, "3 4 1 4", "3 5 1 4"), "1 fewer elements"},
      {replaced(mixed_2, "$EndPhysicalNames", ""), "ends inside the section 'physicalnames'"},
      {mesh_of(1, {"15 0 1"}), "the mesh has no cells"},
      {mesh_of(70, star), "more cells than the limit of 64"}};
  for (const auto& [text, message] : faults) EXPECT_TRUE(mentions(refusal_of(text), message));
}

TEST_F(Reading, AShareHoldsItsRowsAndLittleElse) {
  std::string matrix = "%%MatrixMarket matrix coordinate real symmetric\n100 100 99\n";
  std::string graph = "100 99\n2\n";
  for (int row = 2; row <= 100; ++row) {
    matrix += std::to_string(row) + " " + std::to_string(row - 1) + " 1\n";
    graph += std::to_string(row - 1) + (row < 100 ? " " + std::to_string(row + 1) : "") + "\n";
  }
  const Share share{[](Index) { return RowSet(10, 20); }, 10};
  for (const std::string& text : {matrix, graph, strip_mesh(1, 100)}) {
    const SparseMatrix held = read_problem(file(text), Need::values, share).matrix;
    EXPECT_EQ(held.entries(), 22);
    EXPECT_EQ(excerpt_of(held, {10, 20}).columns, excerpt_of(read(text).matrix, {10, 20}).columns);
  }
}

}  // namespace
}  // namespace runnel::command

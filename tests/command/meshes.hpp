#pragma once

#include <sstream>
#include <string>

namespace runnel::command {

/// A Gmsh mesh of unit squares, listed along its length, so that blocks of them cut it badly.
inline std::string strip_mesh(int height, int length) {
  std::ostringstream text;
  const int row = length + 1;
  text << "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n" << row * (height + 1) << '\n';
  for (int k = 0; k < row * (height + 1); ++k) {
    text << k + 1 << ' ' << k % row << ' ' << k / row << " 0\n";
  }
  text << "$EndNodes\n$Elements\n" << height * length << '\n';
  for (int k = 0; k < height * length; ++k) {
    const int first = k / length * row + k % length + 1;
    text << k + 1 << " 3 0 " << first << ' ' << first + 1 << ' ' << first + row + 1 << ' '
         << first + row << '\n';
  }
  return text.str() + "$EndElements\n";
}

}  // namespace runnel::command

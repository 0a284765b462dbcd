#include "vtk.hpp"

#include "sedov.hpp"

namespace hydro {

void write_vtk(std::ostream& file, const Problem& problem, const Flow& flow,
               const std::vector<int>& colors) {
  constexpr int vtk_quad = 9;
  const std::size_t points = flow.position.size(), zones = flow.energy.size();
  const auto write_vectors = [&](const std::vector<Vec>& values) {
    for (const auto [x, y] : values) file << x << ' ' << y << " 0\n";
  };
  const auto write_scalars = [&](const char* name, const char* type, const auto& values) {
    file << name << " 1 " << zones << ' ' << type << '\n';
    for (const auto value : values) file << value << '\n';
  };

  file.precision(17);
  file << "# vtk DataFile Version 3.0\nSedov blast\nASCII\nDATASET UNSTRUCTURED_GRID\n";
  file << "POINTS " << points << " double\n";
  write_vectors(flow.position);
  file << "CELLS " << zones << ' ' << 5 * zones << '\n';
  for (std::size_t zone = 0; zone < zones; ++zone) {
    const Index* const point = &problem.corner_point[4 * zone];
    file << "4 " << point[0] << ' ' << point[1] << ' ' << point[2] << ' ' << point[3] << '\n';
  }
  file << "CELL_TYPES " << zones << '\n';
  for (std::size_t zone = 0; zone < zones; ++zone) file << vtk_quad << '\n';

  file << "POINT_DATA " << points << "\nVECTORS velocity double\n";
  write_vectors(flow.velocity);

  const std::vector<double> density = densities(problem, flow);
  std::vector<double> pressure(zones);
  for (std::size_t zone = 0; zone < zones; ++zone) {
    pressure[zone] = (heat_ratio - 1) * density[zone] * flow.energy[zone];
  }
  file << "CELL_DATA " << zones << "\nFIELD zones 4\n";
  write_scalars("density", "double", density);
  write_scalars("pressure", "double", pressure);
  write_scalars("energy", "double", flow.energy);
  write_scalars("piece", "int", colors);
}

}  // namespace hydro

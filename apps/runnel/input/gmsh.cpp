#include "input/gmsh.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "input/gmsh_numbers.hpp"
#include "input/limits.hpp"

namespace runnel::command {
namespace {

constexpr Index any_tag = std::numeric_limits<Index>::max();
constexpr Index any_int = std::numeric_limits<std::int32_t>::max();

struct ElementType {
  int number;
  Shape shape;
  int nodes;  ///< The corners come first.
};

const ElementType& element_type(const TextFile& file, Index number) {
  using enum Shape;
  static constexpr ElementType types[] = {
      {1, line, 2},          {2, triangle, 3},      {3, quadrangle, 4},    {4, tetrahedron, 4},
      {5, hexahedron, 8},    {6, prism, 6},         {7, pyramid, 5},       {8, line, 3},
      {9, triangle, 6},      {10, quadrangle, 9},   {11, tetrahedron, 10}, {12, hexahedron, 27},
      {13, prism, 18},       {14, pyramid, 14},     {15, point, 1},        {16, quadrangle, 8},
      {17, hexahedron, 20},  {18, prism, 15},       {19, pyramid, 13},     {20, triangle, 9},
      {21, triangle, 10},    {22, triangle, 12},    {23, triangle, 15},    {24, triangle, 15},
      {25, triangle, 21},    {26, line, 4},         {27, line, 5},         {28, line, 6},
      {29, tetrahedron, 20}, {30, tetrahedron, 35}, {31, tetrahedron, 56}, {36, quadrangle, 16},
      {37, quadrangle, 25},  {38, quadrangle, 36},  {90, prism, 40},       {91, prism, 75},
      {92, hexahedron, 64},  {93, hexahedron, 125}, {118, pyramid, 30},    {119, pyramid, 55}};
  const auto* const found = std::ranges::find(types, number, &ElementType::number);
  if (found != std::end(types)) return *found;
  file.refuse("element type {} is not read; save the mesh with elements of order 1 or 2", number);
}

class GmshReader {
 public:
  explicit GmshReader(TextFile& file) : file_(file), numbers_(file) {}

  Mesh read() {
    do {
      const std::string section = Words(file_).lower_case_word();
      if (!section.starts_with('$') || section.starts_with("$end")) {
        file_.refuse("expected the start of a section, such as $Nodes");
      }
      read_section(section.substr(1));
    } while (file_.next_data_line());
    if (mesh_.dimensions == 0) {
      throw BadInput("{}: the mesh has no cells; was it saved before it was meshed?", file_.path());
    }
    return std::move(mesh_);
  }

 private:
  void read_section(const std::string& name) {
    const auto is_at_end = [&] { return Words(file_).lower_case_word() == "$end" + name; };
    if (name == "meshformat") {
      read_format();
    } else if (name == "parametricnodes") {
      file_.refuse("parametric nodes are read only in version 4.1; save the mesh in that");
    } else if (name != "nodes" && name != "elements" && name != "nod") {
      while (file_.next_data_line()) {
        if (is_at_end()) return;
      }
      file_.refuse("the file ends inside the section '{:.40}'", name);
    } else if (version_ == 0 || name == "nod") {
      file_.refuse("no $MeshFormat comes first; save the mesh in version 4.1 or 2.2");
    } else if (name == "nodes") {
      version_ == 2 ? read_nodes_2() : read_nodes_4();
    } else {
      index_nodes();
      version_ == 2 ? read_elements_2() : read_elements_4();
    }
    if (!file_.next_data_line()) file_.refuse("the file ends inside the section '{}'", name);
    if (!is_at_end()) file_.refuse("the section '{}' has more than its header promises", name);
  }

  void read_format() {
    if (!file_.next_data_line()) file_.refuse("the file ends before the version");
    Words words(file_);
    const double version = words.real("version");
    if (!(2 <= version && version <= 2.2) && version != 4.1) {
      file_.refuse("version {} is not read; save the mesh in version 4.1 or 2.2", version);
    }
    version_ = static_cast<int>(version);
    if ((words.integer("file type", 0, 1) == 1) != file_.has_binary_parts()) {
      file_.refuse("the file type is not that of the contents; was the file saved by an editor?");
    }
    if (!file_.has_binary_parts()) return;
    if (words.integer("data size") != 8 ||
        numbers_.integer<std::int32_t>("check", -any_int - 1, any_int) != 1) {
      file_.refuse("the binary numbers are not this machine's; save the mesh as text");
    }
  }

  Index small(const char* what, Index least = -any_int - 1, Index most = any_int) {
    return numbers_.integer<std::int32_t>(what, least, most);
  }
  Index tag(const char* what) {
    return version_ == 2 ? numbers_.integer<std::int32_t>(what, 0, any_tag)
                         : numbers_.integer<Index>(what, 0, any_tag);
  }

  Index checked_count(Index count, const char* what) const {
    if (4 * static_cast<double>(count) > file_.most_bytes()) {
      file_.refuse("the header promises {} {}, more than the file can hold", count, what);
    }
    const auto rows = static_cast<double>(count);
    if (const auto why = why_too_large(rows, 0)) file_.refuse("{}", *why);
    return count;
  }
  /// Version 2 has its counts as text, even in a binary file.
  Index count_2(const char* what) {
    if (!file_.next_data_line()) file_.refuse("the file ends before the number of {}", what);
    Words words(file_);
    const Index count = words.integer("count", 0, max_rows);
    words.finish("count");
    return checked_count(count, what);
  }
  /// Calls read_block(left) for each block, which gives how many it has read.
  template <class ReadBlock>
  void read_blocks_4(const char* what, const ReadBlock& read_block) {
    const Index blocks = tag("number of blocks");
    Index left = checked_count(numbers_.integer<Index>("count", 0, max_rows), what);
    tag("least tag");
    tag("greatest tag");
    numbers_.end_line("greatest tag");
    for (Index block = 0; block < blocks; ++block) left -= read_block(left);
    if (left > 0) file_.refuse("there are {} fewer {} than the header promises", left, what);
  }
  Index block_size_4(Index left) {
    const Index count = numbers_.integer<Index>("size of the block", 0, left);
    numbers_.end_line("size of the block");
    return count;
  }

  void read_node_tag() {
    if (std::ssize(tags_) == max_rows) file_.refuse("there are more than {} nodes", max_rows);
    tags_.emplace_back(tag("node tag"), static_cast<std::int32_t>(tags_.size()));
  }
  void read_place(Index parameters) {
    mesh_.nodes.push_back({numbers_.coordinate(), numbers_.coordinate(), numbers_.coordinate()});
    for (Index k = 0; k < parameters; ++k) numbers_.coordinate();
    numbers_.end_line("coordinate");
  }

  void read_nodes_2() {
    for (Index left = count_2("nodes"); left > 0; --left) {
      read_node_tag();
      read_place(0);
    }
  }
  void read_nodes_4() {
    read_blocks_4("nodes", [&](Index left) {
      const Index dimensions = small("entity's dimension", 0, 3);
      small("entity's tag");
      const Index parameters = small("parametric flag", 0, 1) * dimensions;
      const Index count = block_size_4(left);
      for (Index k = 0; k < count; ++k) {
        read_node_tag();
        numbers_.end_line("node tag");
      }
      for (Index k = 0; k < count; ++k) read_place(parameters);
      return count;
    });
  }

  void index_nodes() {
    const auto unsorted = tags_.begin() + std::exchange(indexed_, std::ssize(tags_));
    if (unsorted == tags_.end()) return;
    std::sort(unsorted, tags_.end());
    std::inplace_merge(tags_.begin(), unsorted, tags_.end());
    const auto twice = std::ranges::adjacent_find(tags_, {}, &NodeTag::first);
    if (twice != tags_.end()) file_.refuse("two nodes above have the tag {}", twice->first);
  }
  [[nodiscard]] std::int32_t node_with(Index wanted) const {
    const Index guess = tags_.empty() ? -1 : wanted - tags_[0].first;
    if (0 <= guess && guess < indexed_ && tags_[guess].first == wanted) return tags_[guess].second;
    const auto found = std::ranges::lower_bound(tags_, wanted, {}, &NodeTag::first);
    if (found == tags_.end() || found->first != wanted) {
      file_.refuse("an element has the node {}, which is not among the nodes", wanted);
    }
    return found->second;
  }

  void read_element_nodes(const ElementType& type) {
    const ShapeFacts& facts = facts_of(type.shape);
    std::array<std::int32_t, 8> room = {};
    for (int k = 0; k < type.nodes; ++k) {
      const std::int32_t node = node_with(tag("element's node"));
      if (k < facts.corners) room[k] = node;
    }
    numbers_.end_line("element's last node");
    if (facts.dimensions > mesh_.dimensions) mesh_ = {facts.dimensions, std::move(mesh_.nodes)};
    if (facts.dimensions < mesh_.dimensions) return;
    // Version 2 repeats an element for each physical group that it is in.
    const auto corners = std::span(room).first(facts.corners);
    const Index cells = mesh_.cells();
    if (version_ == 2 && cells > 0 && std::ranges::equal(corners, mesh_.corners_of(cells - 1)))
      return;
    if (cells == max_rows) file_.refuse("there are more than {} cells", max_rows);
    mesh_.shapes.push_back(type.shape);
    mesh_.corners.insert(mesh_.corners.end(), corners.begin(), corners.end());
    mesh_.offsets.push_back(std::ssize(mesh_.corners));
  }

  /// Text has the type in each element, and binary before a run of them.
  void read_elements_2() {
    const bool has_runs = file_.has_binary_parts();
    for (Index left = count_2("elements"); left > 0;) {
      if (!has_runs) tag("element tag");
      const ElementType& type = element_type(file_, small("element type"));
      const Index run = has_runs ? small("size of the block", 1, left) : 1;
      const Index labels = small("number of tags", 0) + (has_runs ? 1 : 0);
      for (Index k = 0; k < run; ++k, --left) {
        for (Index label = 0; label < labels; ++label) small("tag");
        read_element_nodes(type);
      }
    }
  }
  void read_elements_4() {
    read_blocks_4("elements", [&](Index left) {
      small("entity's dimension", 0, 3);
      small("entity's tag");
      const ElementType& type = element_type(file_, small("element type"));
      const Index count = block_size_4(left);
      for (Index k = 0; k < count; ++k) {
        tag("element tag");
        read_element_nodes(type);
      }
      return count;
    });
  }

  using NodeTag = std::pair<Index, std::int32_t>;

  TextFile& file_;
  GmshNumbers numbers_;
  int version_ = 0;
  std::vector<NodeTag> tags_;
  Index indexed_ = 0;  // So many of the tags are in order.
  Mesh mesh_;
};

}  // namespace

bool starts_gmsh(const TextFile& file) { return Words(file).lower_case_word().starts_with('$'); }

Mesh read_gmsh(TextFile& file) { return GmshReader(file).read(); }

}  // namespace runnel::command

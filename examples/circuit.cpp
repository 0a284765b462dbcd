// A network of capacitors and resistors, simulated piece by piece.
//
// Only the nodes are coloured. The wires of each piece, and which nodes other pieces touch, are
// derived from the wires' pointers.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <runnel/runnel.hpp>
#include <vector>

namespace rn = runnel;
using rn::Index;

constexpr Index piece_count = 4;
constexpr Index node_count = 20'000;
constexpr Index wire_count = 4 * node_count;
constexpr int steps = 20;
/// The share of a wire's voltage drop that passes along it in one step.
constexpr double conductance = 0.02;

struct Netlist {
  std::vector<int> piece;
  std::vector<double> voltage;
  std::vector<Index> in, out;
};

/// Nodes are dealt out to the pieces in turn, and one wire in fifty may leave its piece.
Netlist draw_netlist() {
  std::mt19937_64 random(1);
  const auto below = [&](Index bound) { return static_cast<Index>(random() % bound); };
  Netlist netlist;
  for (Index node = 0; node < node_count; ++node) {
    netlist.piece.push_back(static_cast<int>(node % piece_count));
    netlist.voltage.push_back(static_cast<double>(below(12)));
  }
  for (Index wire = 0; wire < wire_count; ++wire) {
    const Index in = below(node_count);
    const Index hop = below(50) == 0 ? below(node_count) : piece_count * below(100);
    netlist.in.push_back(in);
    netlist.out.push_back((in + hop) % node_count);
  }
  return netlist;
}

class Circuit {
 public:
  explicit Circuit(const Netlist& netlist)
      : in_(netlist.in, "in"), out_(netlist.out, "out"), voltage_(netlist.voltage, "voltage") {
    // The netlist is on the host, which is where the work would go by default.
    const rn::PartitionOptions here{.device = queue_.device()};
    const rn::IndexSpace<> all_nodes = rn::Box<>(0, node_count);
    const rn::IndexSpace<> all_wires = rn::Box<>(0, wire_count);
    const rn::Field colors{rn::Array<int>(netlist.piece, "piece")};

    // None of these waits: each follows the ones that it takes.
    const auto nodes = rn::partition_by_field(all_nodes, colors, piece_count, here);
    wires_ = rn::preimage(rn::pointers(rn::Field{in_}), nodes, all_wires, here);
    ghost_ = rn::image_minus(rn::pointers(rn::Field{out_}), wires_, all_nodes, nodes, here);
    shared_ = rn::intersect(nodes, rn::union_of(ghost_));
    private_ = rn::subtract(nodes, shared_);
  }

  /// No other piece touches a private node, so it can settle as soon as its own wires have run.
  void step() const {
    for (Index k = 0; k < piece_count; ++k) {
      conduct(wires_[k]);
      settle(private_[k]);
    }
    for (const rn::IndexSpace<>& nodes : shared_) settle(nodes);
  }

  void conduct(const rn::IndexSpace<>& wires) const {
    const auto in = in_.read();
    const auto out = out_.read();
    const auto voltage = voltage_.read();
    const auto charge = charge_.write();
    queue_.parallel_for(wires, [=] RUNNEL_FN(Index wire) {
      const double moved = conductance * (voltage[in[wire]] - voltage[out[wire]]);
      rn::atomic_add(charge[in[wire]], -moved);
      rn::atomic_add(charge[out[wire]], moved);
    });
  }

  void settle(const rn::IndexSpace<>& nodes) const {
    const auto voltage = voltage_.write();
    const auto charge = charge_.write();
    queue_.parallel_for(nodes, [=] RUNNEL_FN(Index node) {
      voltage[node] += charge[node];
      charge[node] = 0;
    });
  }

  void print_pieces() const {
    std::printf("piece  wires  private  shared  ghost\n");
    for (Index k = 0; k < piece_count; ++k) {
      std::printf("%5ld  %5ld  %7ld  %6ld  %5ld\n", k, wires_[k].volume(), private_[k].volume(),
                  shared_[k].volume(), ghost_[k].volume());
    }
  }

  [[nodiscard]] const rn::Array<double>& voltage() const { return voltage_; }

 private:
  rn::Queue queue_;
  rn::Array<Index> in_, out_;
  rn::Array<double> voltage_;
  rn::Array<double> charge_{node_count, "charge"};
  rn::Partition<> wires_, ghost_, shared_, private_;
};

std::vector<double> simulate_serially(const Netlist& netlist) {
  std::vector<double> voltage = netlist.voltage;
  for (int step = 0; step < steps; ++step) {
    const std::vector<double> before = voltage;
    for (Index wire = 0; wire < wire_count; ++wire) {
      const double moved = conductance * (before[netlist.in[wire]] - before[netlist.out[wire]]);
      voltage[netlist.in[wire]] -= moved;
      voltage[netlist.out[wire]] += moved;
    }
  }
  return voltage;
}

int main() try {
  const Netlist netlist = draw_netlist();
  const Circuit circuit(netlist);
  for (int step = 0; step < steps; ++step) circuit.step();
  circuit.print_pieces();

  const auto found = circuit.voltage().host_read();
  const bool agrees = std::equal(found.begin(), found.end(), simulate_serially(netlist).begin(),
                                 [](double a, double b) { return std::abs(a - b) < 1e-10; });
  std::printf("After %d steps on %s, the voltages %s those of a serial run.\n", steps,
              rn::default_device().id().c_str(), agrees ? "match" : "DIFFER FROM");
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "circuit: %s\n", error.what());
  return 1;
}

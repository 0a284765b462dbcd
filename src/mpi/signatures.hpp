// A signature describes a call in a fixed size. Ranks send them to each other to check that they
// are making the same call.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "halo/remote.hpp"
#include "runnel/mpi/all_reduce.hpp"

namespace runnel::detail {

// None of these structs has padding, so every byte that is sent has been written.

struct TypeSignature {
  static TypeSignature of(const PortableType& type);
  /// A type without a name matches any other of its kind and size.
  [[nodiscard]] bool matches(const TypeSignature& other) const;
  [[nodiscard]] std::string describe() const;

  PortableType::Kind kind = {};
  std::uint32_t bytes = 0;
  std::uint64_t name_hash = 0;
  std::array<char, 48> name = {};  ///< Mangled, and perhaps cut short.
};

/// One round of a halo exchange.
struct ExchangeSignature {
  struct Quantity {
    TypeSignature type;
    std::uint64_t bytes_per_point = 0;
  };

  static ExchangeSignature of(const HaloTransport::Round& round);
  [[nodiscard]] bool matches(const ExchangeSignature& other) const;
  [[nodiscard]] std::string describe() const;
  /// Unused quantities are not sent.
  [[nodiscard]] int bytes_in_use() const;

  Direction direction = {};
  ExchangeKind kind = {};
  std::uint16_t count = 0;
  std::uint64_t call = 0, quantities_in_call = 0;
  std::array<Quantity, HaloTransport::most_quantities> quantities = {};
};

/// A call that all ranks of a communicator make.
struct CollectiveSignature {
  /// Each kind has an MPI communicator of its own. `setup` makes a plan or a partition.
  enum class Kind : std::uint32_t { setup, agreement, all_reduce };

  static CollectiveSignature named(Kind kind, std::string_view name);
  static CollectiveSignature of(const Combination& combination, Index count);
  [[nodiscard]] bool matches(const CollectiveSignature& other) const;
  [[nodiscard]] std::string describe() const;

  Kind kind = {};
  Combination::Kind operation = {};
  std::uint64_t count = 0;
  TypeSignature type;
  std::array<char, 32> name = {};
};

/// The error for two ranks whose calls differ. It names the lower rank first.
Error mismatch_error(int rank, const std::string& call, int other_rank,
                     const std::string& other_call);

}  // namespace runnel::detail

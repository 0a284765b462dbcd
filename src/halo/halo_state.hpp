#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "halo/routes.hpp"
#include "runnel/halo.hpp"

namespace runnel::detail {

enum class Direction { to_ghosts, to_owners };

/// What the copies of a HaloPlan share.
class HaloState {
 public:
  HaloState(std::string name, std::vector<HaloPiece> pieces, Routes routes, PartitionReport report);

  [[nodiscard]] std::span<const HaloPiece> pieces() const { return pieces_; }
  [[nodiscard]] const PartitionReport& report() const { return report_; }
  Event exchange(Direction direction, std::span<const HaloArrays> arrays,
                 const LaunchOptions& options);

 private:
  struct Round;

  static HaloOperand operand(const HaloArrays& arrays, Index piece);
  void check(Direction direction, const HaloArrays& arrays, std::size_t place) const;
  [[nodiscard]] Round next_round(Direction direction, std::span<const HaloArrays> arrays) const;
  void pack(const Round& round, const LaunchOptions& options) const;
  void transport(const Round& round, std::string_view name) const;
  void unpack(const Round& round, std::string_view name);

  std::string name_;
  std::vector<HaloPiece> pieces_;
  Routes routes_;
  PartitionReport report_;
  Index first_with_ghosts_;  ///< The number of pieces if there is none.

  std::mutex mutex_;         ///< Keeps exchanges from mixing in the mailboxes, and guards `ends_`.
  std::vector<Event> ends_;  ///< Of the exchange being submitted, at each site.
};

}  // namespace runnel::detail

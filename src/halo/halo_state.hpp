#pragma once

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "halo/routes.hpp"
#include "runnel/halo.hpp"

namespace runnel::detail {

/// What the copies of a HaloPlan share.
class HaloState {
 public:
  HaloState(std::string name, std::vector<HaloPiece> pieces, Routes routes, PartitionReport report,
            std::shared_ptr<HaloTransport> transport = nullptr);
  HaloState(const HaloState&) = delete;
  HaloState& operator=(const HaloState&) = delete;
  ~HaloState();

  static HaloPlan wrap(std::shared_ptr<HaloState> state);

  [[nodiscard]] std::span<const HaloPiece> pieces() const { return pieces_; }
  [[nodiscard]] const PartitionReport& report() const { return report_; }
  Event exchange(Direction direction, std::span<const HaloArrays> arrays,
                 const LaunchOptions& options);

 private:
  struct Round;

  static HaloOperand operand(const HaloArrays& arrays, Index piece);
  void check(Direction direction, const HaloArrays& arrays, std::size_t place) const;
  [[nodiscard]] Round next_round(Direction direction, std::span<const HaloArrays> arrays) const;
  Event submit(Direction direction, std::span<const HaloArrays> arrays,
               const LaunchOptions& options);
  void pack(const Round& round, std::string_view name, const Events& after);
  void cross_links(const Round& round, std::string_view name) const;
  Event cross_processes(const Round& round, std::string_view name, const Events& after);
  void unpack(const Round& round, std::string_view name, Event arrived);

  std::string name_;
  std::vector<HaloPiece> pieces_;
  Routes routes_;
  PartitionReport report_;
  Index first_active_;  ///< The first piece that sends or receives, or else their number.
  std::shared_ptr<HaloTransport> transport_;  ///< Null unless values cross between processes.
  HaloTransport::Boxes boxes_{};

  std::mutex mutex_;         ///< Keeps exchanges from mixing in the mailboxes, and guards the rest.
  std::vector<Event> ends_;  ///< Of the exchange being submitted, at each site.
  std::vector<Event> packed_, emptied_;  ///< The latest kernels that used the outbox and the inbox.
  Event outbox_free_;
};

}  // namespace runnel::detail

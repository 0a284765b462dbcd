#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/locks.hpp"
#include "halo/exchange_buffers.hpp"
#include "halo/groups.hpp"
#include "runnel/halo.hpp"

namespace runnel::detail {

template <class Word>
struct Cells;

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
  /// Builds them on the first call.
  const Groups& groups();
  [[nodiscard]] const PartitionReport& report() const { return report_; }
  /// With a `fold`, an accumulate of one quantity uses that and not the sum.
  Event exchange(Direction direction, std::span<const HaloArrays> arrays,
                 const LaunchOptions& options, const HaloFold* fold);

 private:
  /// One call of update() or accumulate(), with the buffers that it has taken from the plan. A
  /// hook, a task or another thread may begin a second one meanwhile, which then gets other
  /// buffers.
  class Call {
   public:
    Call(HaloState& plan, const Routes& chosen, Direction way, std::size_t count);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

    const Routes& routes;  ///< Of the pieces, or of the groups.
    const Index first_active;
    const Direction direction;
    const std::size_t quantities;
    const HaloFold* fold = nullptr;
    std::uint64_t number = 0;
    ExchangeBuffers* buffers = nullptr;

   private:
    HaloState& plan_;
    std::list<ExchangeBuffers> taken_;
  };
  struct Round;

  static HaloOperand operand(const HaloArrays& arrays, Index party);
  /// Those of the groups or of the pieces, whichever the first quantity has an array for each of.
  const Routes& routes_for(std::span<const HaloArrays> arrays);
  void check(const Routes& routes, Direction direction, const HaloArrays& arrays, std::size_t place,
             const HaloFold* fold) const;
  static Round next_round(const Call& call, std::span<const HaloArrays> arrays);
  Event submit(Direction direction, std::span<const HaloArrays> arrays,
               const LaunchOptions& options, const HaloFold* fold);
  static void fill_ghosts(const Round& round, std::string_view name, const Events& after);
  void pack(const Round& round, std::string_view name, const Events& after) const;
  void cross_links(const Round& round, std::string_view name) const;
  [[nodiscard]] Event cross_processes(const Round& round, std::string_view name,
                                      const Events& after) const;
  static Event fold_terms(const Round& round, Index party, const Cells<const CellWord>& cells,
                          const LaunchOptions& options);
  void unpack(const Round& round, std::string_view name, Event arrived) const;

  std::string name_;
  std::vector<HaloPiece> pieces_;
  Routes routes_;
  PartitionReport report_;
  std::shared_ptr<HaloTransport> transport_;  ///< Null unless values cross between processes.

  Mutex mutex_;  // Nothing is submitted or allocated while it is held.
  std::list<ExchangeBuffers> idle_buffers_ RUNNEL_GUARDED_BY(mutex_);
  std::unique_ptr<const Groups> groups_ RUNNEL_GUARDED_BY(mutex_);  // It is set only once.
  std::uint64_t calls_ RUNNEL_GUARDED_BY(mutex_) = 0;
};

}  // namespace runnel::detail

// What happens when a device is full.
#pragma once

#include <string_view>

#include "memory/claim.hpp"

namespace runnel::detail {

/// Frees one block on a device whose contents exist elsewhere, and returns whether there was one.
using Reclaimer = bool (*)(Device device);
void set_reclaimer(Reclaimer reclaimer);

/// As Pool::try_allocate(), but also reclaims, and waits while pending work could still free
/// memory. Then it throws `out_of_memory`, with the sizes and `purpose`.
Block& allocate_or_wait(Pool& pool, std::size_t bytes, std::string_view purpose, Event user = {});
/// The same for a staked claim, which also lets older ones go first while any work is moving. Null
/// if the claim is withdrawn meanwhile.
Block* allocate_or_wait(Pool& pool, const Claim& claim, std::string_view purpose, Event user);

/// While one lives, some operation is short of memory.
struct Shortage {
  Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();
};

/// Pauses while there is a shortage and other work is moving, so that new work does not take
/// the memory that older work is waiting for.
void yield_to_shortages();

}  // namespace runnel::detail

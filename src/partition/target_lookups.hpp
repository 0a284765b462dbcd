// Prepares the targets of a preimage for looking up, as much of them at a time as fits the scratch.
#pragma once

#include <functional>
#include <variant>

#include "index/sets.hpp"
#include "partition/workspace.hpp"

namespace runnel::detail {

using Lookup = std::variant<Labels, RunIndex>;

/// The scratch that a run takes while its index is being built.
inline constexpr std::size_t indexed_run_bytes = 96;

/// The lookups together cover the table `targets`. Unless `single_keys`, they answer for any run.
void for_each_lookup(Workspace& work, const Sets& targets, bool single_keys,
                     const std::function<void(const Lookup&)>& visit);

}  // namespace runnel::detail

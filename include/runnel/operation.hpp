#pragma once

namespace runnel {

/// The kinds of work that Runnel runs.
enum class Operation {
  parallel_for,
  single,
  reduce,
  scan,
  sort,
  task,
  host_task,
  copy,
  fill,
  by_field,
  image,
  preimage,
  set,
  gather,
  scatter,
  select,
  unique,
};

}  // namespace runnel

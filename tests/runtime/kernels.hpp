// A few launches that many tests share, so that nvcc compiles them once.
#pragma once

#include <array>
#include <cstdint>
#include <runnel/queue.hpp>

namespace kernels {

using Word = std::uint32_t;
using Words = runnel::Array<Word>;

/// digits[0] = 10 digits[0] + digit, which shows the order of several.
runnel::Event append(const runnel::Queue& queue, const Words& digits, Word digit,
                     const runnel::LaunchOptions& options = {});

enum class Mode { overwrite, update, add_atomically };

/// What mix() makes of element `i`.
RUNNEL_FN inline Word mixed(Mode mode, Word old, Word source, Word salt) {
  const Word fresh = source * 2654435761U + salt;
  return mode == Mode::overwrite ? fresh : mode == Mode::update ? old * 31 + fresh : old + fresh;
}
RUNNEL_FN inline runnel::Index source_of(runnel::Index i, runnel::Index sources, Word salt) {
  return (7 * i + salt) % sources;
}

/// Sets each element of `to` from one of `from`. On a GPU, some salts make it slow.
runnel::Event mix(const runnel::Queue& queue, const Words& to, const Words& from, Mode mode,
                  Word salt, const runnel::LaunchOptions& options = {});

runnel::Event sum_into(const runnel::Queue& queue, const Words& total, const Words& values,
                       const runnel::LaunchOptions& options = {});
runnel::Future<Word> sum(const runnel::Queue& queue, const Words& values);

/// Occupies the device, without using a CPU, until the host sets `open`, which lies in pinned
/// memory.
runnel::Event hold_until(const runnel::Queue& queue, int* open);

/// Sorts them, and then sums them up in place. It is in algorithms.cpp, which has CUB already.
void sort_and_scan(const runnel::Queue& queue, const runnel::Array<int>& numbers);

/// A queue of each order and submission mode.
constexpr std::array<runnel::QueueOptions, 8> all_modes{{
    {"in_order_instant", runnel::Order::in_order, runnel::Submission::instant},
    {"in_order_worker", runnel::Order::in_order, runnel::Submission::worker},
    {"in_order_automatic", runnel::Order::in_order, runnel::Submission::automatic},
    {"in_order_batched", runnel::Order::in_order, runnel::Submission::batched},
    {"dataflow_batched", runnel::Order::dataflow, runnel::Submission::batched},
    {"dataflow_instant", runnel::Order::dataflow, runnel::Submission::instant},
    {"dataflow_worker", runnel::Order::dataflow, runnel::Submission::worker},
    {"dataflow_automatic", runnel::Order::dataflow, runnel::Submission::automatic},
}};

}  // namespace kernels

#include "partition/dispatch.hpp"

#include <algorithm>
#include <utility>

#include "core/errors.hpp"
#include "core/internal.hpp"
#include "partition/algebra.hpp"

namespace runnel::detail {
namespace {

struct Placement {
  Device device;
  std::string reason;  ///< Why that is the host.
  RawView scratch;
};

Placement place(Device home, const PartitionOptions& options) {
  const Device device = options.device.value_or(home);
  if (is_host(device)) {
    return {device, options.device ? "the host was asked for" : "the data is on the host"};
  }
  for (const Scratch& scratch : options.scratch) {
    if (scratch.device != device) continue;
    if (static_cast<std::size_t>(scratch.memory.size()) >= least_scratch) {
      return {device, {}, raw(scratch.memory).view(Access::overwrite)};
    }
    return {Device{}, fmt::format("the scratch for {} has {} bytes, below the lower bound of {}",
                                  device.id(), scratch.memory.size(), least_scratch)};
  }
  return {device};
}

void add_report(PartitionReport& all, const PartitionReport& part) {
  if (all.path != part.path) all.path = PartitionPath::mixed;
  if (all.reason.empty()) all.reason = part.reason;
  all.tiles += part.tiles;
  all.peak_scratch_bytes = std::max(all.peak_scratch_bytes, part.peak_scratch_bytes);
}

/// `earlier` are results whose reports count as this one's.
RawSets submit(const SetRequest& request, Device home, const PartitionOptions& options,
               std::function<Sets(Workspace&)> compute, const std::vector<RawSets>& earlier) {
  check_options(request.name, options);
  const Placement placement = place(home, options);
  std::vector<Event> after(options.after.begin(), options.after.end());
  const SetState* last = nullptr;
  for (const RawSets& input : request.inputs) {
    if (input.state && !input.state->given && input.state.get() != last) {
      after.push_back(input.state->ready);
    }
    last = input.state.get();
  }

  const auto state = std::make_shared<SetState>();
  const bool to_host = options.results_on_host;
  state->planned = to_host ? Device{} : placement.device;
  const auto body = [state, placement, to_host, earlier, compute = std::move(compute)](Job& job) {
    const std::span scratch(static_cast<std::byte*>(placement.scratch.data),
                            placement.scratch.count);
    Workspace work(job, scratch, to_host);
    Sets value = compute(work);
    PartitionReport report = work.report();
    if (!placement.reason.empty()) report.reason = placement.reason;
    for (const RawSets& part : earlier) add_report(report, part.state->report);
    state->value = std::move(value);
    state->report = std::move(report);
  };
  state->ready =
      submit_job(placement.device, body,
                 {request.operation, options.name.empty() ? request.name : options.name, after});
  return {state, request.dimensions, 0, request.pieces};
}

}  // namespace

Device home_of(std::initializer_list<const RawSets*> sets) {
  for (const RawSets* one : sets) {
    if (!is_host(planned_device(*one))) return planned_device(*one);
  }
  return {};
}

Device home_of(const RawRelation& relation, const FieldPiece& piece) {
  const bool by_columns = relation.kind == RelationKind::csr && relation.columns.size() > 0;
  return (by_columns ? relation.columns : piece.values).home();
}

void check_options(const char* name, const PartitionOptions& options) {
  for (std::size_t i = 0; i < options.scratch.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (options.scratch[i].device != options.scratch[j].device) continue;
      throw_error(ErrorCode::invalid_argument, "{}: there are two scratches for {}; give one", name,
                  options.scratch[i].device.id());
    }
  }
}

RawSets submit_sets(const SetRequest& request, Device home, const PartitionOptions& options,
                    std::function<Sets(Workspace&)> compute) {
  return submit(request, home, options, std::move(compute), {});
}

RawSets submit_merge(SetRequest request, std::vector<RawSets> parts, bool parts_are_disjoint,
                     const PartitionOptions& options) {
  if (parts.size() == 1) return parts[0];
  Device home;
  for (const RawSets& part : parts) home = is_host(home) ? planned_device(part) : home;
  request.inputs = parts;
  const auto unite = [parts, parts_are_disjoint](Workspace& work) {
    Sets all = value_of(parts[0]);
    bool disjoint = parts_are_disjoint && all.disjoint();
    for (std::size_t i = 1; i < parts.size(); ++i) {
      all = combine(work, SetOperation::unite, all, value_of(parts[i]));
      disjoint = disjoint && value_of(parts[i]).disjoint();
    }
    all.known_disjoint = disjoint;
    return all;
  };
  return submit(request, home, options, unite, parts);
}

}  // namespace runnel::detail

#include "mpi/signatures.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>

namespace runnel::detail {

TypeSignature TypeSignature::of(const PortableType& type) {
  TypeSignature signature{.kind = type.kind, .bytes = type.bytes};
  const std::string_view name = type.name;
  if (name.empty()) return signature;
  signature.name_hash = std::hash<std::string_view>()(name);
  name.copy(signature.name.data(), signature.name.size() - 1);
  return signature;
}

bool TypeSignature::matches(const TypeSignature& other) const {
  return kind == other.kind && bytes == other.bytes &&
         (name_hash == other.name_hash || name[0] == '\0' || other.name[0] == '\0');
}

std::string TypeSignature::describe() const {
  using Kind = PortableType::Kind;
  if (kind == Kind::floating) return bytes == 4 ? "float" : bytes == 8 ? "double" : "long double";
  if (kind != Kind::other) {
    return fmt::format("{}int{}_t", kind == Kind::unsigned_integer ? "u" : "", 8 * bytes);
  }
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.data(), nullptr, nullptr, nullptr), &std::free);
  const char* const text = plain ? plain.get() : name[0] == '\0' ? "a struct" : name.data();
  return fmt::format("{} ({} bytes)", text, bytes);
}

ExchangeSignature ExchangeSignature::of(const HaloTransport::Round& round) {
  ExchangeSignature signature{.direction = round.direction,
                              .kind = round.kind,
                              .call = round.call,
                              .quantities_in_call = round.quantities_in_call};
  for (const HaloTransport::Quantity& each : round.quantities) {
    signature.quantities[signature.count++] = {TypeSignature::of(each.type), each.bytes_per_point};
  }
  return signature;
}

bool ExchangeSignature::matches(const ExchangeSignature& other) const {
  const auto same = [](const Quantity& a, const Quantity& b) {
    return a.type.matches(b.type) && a.bytes_per_point == b.bytes_per_point;
  };
  return kind == other.kind && call == other.call &&
         quantities_in_call == other.quantities_in_call && count == other.count &&
         std::equal(quantities.begin(), quantities.begin() + count, other.quantities.begin(), same);
}

std::string ExchangeSignature::describe() const {
  std::string list;
  for (const Quantity& each : std::span(quantities).first(count)) {
    list += fmt::format("{}{} x {}", list.empty() ? "" : ", ",
                        each.bytes_per_point / each.type.bytes, each.type.describe());
  }
  if (count < quantities_in_call) list += fmt::format(" and {} more", quantities_in_call - count);
  constexpr std::array kinds = {"update",
                                "accumulate",
                                "accumulate with Min",
                                "accumulate with Max",
                                "accumulate with ArgMin",
                                "accumulate with ArgMax",
                                "accumulate with a custom operation",
                                "a migration",
                                "Migration::back"};
  return fmt::format("{} of {{{}}} as the plan's exchange {}",
                     kinds[static_cast<std::size_t>(kind)], list, call);
}

int ExchangeSignature::bytes_in_use() const {
  return static_cast<int>(offsetof(ExchangeSignature, quantities) + count * sizeof(Quantity));
}

CollectiveSignature CollectiveSignature::named(Kind kind, std::string_view name) {
  CollectiveSignature signature{.kind = kind};
  name.copy(signature.name.data(), signature.name.size() - 1);
  return signature;
}

CollectiveSignature CollectiveSignature::of(const Combination& combination, Index count) {
  return {.kind = Kind::all_reduce,
          .operation = combination.kind,
          .count = static_cast<std::uint64_t>(count),
          .type = TypeSignature::of(combination.type)};
}

bool CollectiveSignature::matches(const CollectiveSignature& other) const {
  return kind == other.kind && operation == other.operation && count == other.count &&
         type.matches(other.type) && name == other.name;
}

std::string CollectiveSignature::describe() const {
  if (kind != Kind::all_reduce) return name.data();
  constexpr std::array operations = {"a custom operation", "Sum", "Min", "Max", "ArgMin", "ArgMax"};
  return fmt::format("mpi::all_reduce of {} x {} with {}", count, type.describe(),
                     operations[static_cast<std::size_t>(operation)]);
}

Error mismatch_error(int rank, const std::string& call, int other_rank,
                     const std::string& other_call) {
  const bool is_lower = rank < other_rank;
  return {ErrorCode::invalid_argument,
          fmt::format("rank {} calls {}, but rank {} calls {}; all ranks must make the same calls "
                      "in the same order",
                      std::min(rank, other_rank), is_lower ? call : other_call,
                      std::max(rank, other_rank), is_lower ? other_call : call)};
}

}  // namespace runnel::detail

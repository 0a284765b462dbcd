#pragma once

#include <cstdint>
#include <runnel/config.hpp>

/// x -> scale x + shift. Composing these is associative but not commutative, and the size is odd.
struct Affine {
  bool operator==(const Affine&) const = default;
  std::uint16_t scale, shift, terms;
};

struct Compose {
  RUNNEL_FN Affine operator()(const Affine& a, const Affine& b) const {
    return {static_cast<std::uint16_t>(unsigned{a.scale} * b.scale),
            static_cast<std::uint16_t>(unsigned{a.shift} * b.scale + b.shift),
            static_cast<std::uint16_t>(a.terms + b.terms)};
  }
};

struct AffineAt {
  RUNNEL_FN Affine operator()(runnel::Index i) const {
    return {static_cast<std::uint16_t>(2 * i + 3), static_cast<std::uint16_t>(i * i + 1), 1};
  }
};

/// The serial fold of AffineAt over a range.
inline Affine composed(runnel::Index first, runnel::Index past, Affine start = {1, 0, 0}) {
  for (runnel::Index i = first; i < past; ++i) start = Compose{}(start, AffineAt{}(i));
  return start;
}

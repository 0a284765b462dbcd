#include "input/decoder.hpp"

#include <unicode/ucnv.h>

#include <array>
#include <cstdint>
#include <new>
#include <utility>

#include "bad_input.hpp"

namespace runnel::command {
namespace {

void check(UErrorCode status, const std::string& path) {
  if (status == U_MEMORY_ALLOCATION_ERROR) throw std::bad_alloc();
  if (U_FAILURE(status)) {
    throw BadInput("{}: the text cannot be decoded ({}); save it as UTF-8", path,
                   u_errorName(status));
  }
}

}  // namespace

void Decoder::Close::operator()(UConverter* converter) const { ucnv_close(converter); }

Decoder::Decoder(std::string path, std::string_view& start) : path_(std::move(path)) {
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t mark_bytes = 0;
  const auto length = static_cast<std::int32_t>(start.size());
  const char* const encoding =
      ucnv_detectUnicodeSignature(start.data(), length, &mark_bytes, &status);
  if (encoding == nullptr) return;
  from_.reset(ucnv_open(encoding, &status));
  to_.reset(ucnv_open("UTF-8", &status));
  check(status, path_);
  start.remove_prefix(mark_bytes);
}

std::size_t Decoder::decode(std::string_view bytes, std::span<char> text) {
  if (!from_) return bytes.copy(text.data(), text.size());
  UErrorCode status = U_ZERO_ERROR;
  const bool last = bytes.empty();
  if (last && ucnv_toUCountPending(from_.get(), &status) > 0) {
    throw BadInput("{}: the text is cut short in the middle of a character", path_);
  }
  const char* source = bytes.data();
  char* target = text.data();
  // ICU passes text through this buffer, and leaves none there when the target has room for it all.
  std::array<UChar, 1024> pivot;
  UChar* pivot_read = pivot.data();
  UChar* pivot_write = pivot.data();
  ucnv_convertEx(to_.get(), from_.get(), &target, target + text.size(), &source,
                 source + bytes.size(), pivot.data(), &pivot_read, &pivot_write,
                 pivot.data() + pivot.size(), /*reset=*/false, /*flush=*/last, &status);
  check(status, path_);
  return target - text.data();
}

}  // namespace runnel::command

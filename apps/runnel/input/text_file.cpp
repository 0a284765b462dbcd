#include "input/text_file.hpp"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

#include "input/limits.hpp"
#include "input/words.hpp"

#ifndef RUNNEL_CHUNK_BYTES
#define RUNNEL_CHUNK_BYTES (256 << 10)
#endif

namespace runnel::command {
namespace {

constexpr unsigned chunk_bytes = RUNNEL_CHUNK_BYTES;
constexpr double best_deflate_ratio = 1032;

/// The name of a common wrapping that cannot be read, if the text starts with its signature.
std::string_view wrapping_of(std::string_view start) {
  if (start.starts_with("BZh")) return "a bzip2 file";
  if (start.starts_with("\xFD\x37zXZ")) return "an xz file";
  if (start.starts_with("\x28\xB5\x2F\xFD")) return "a zstd file";
  if (start.starts_with("PK\x03\x04")) return "a zip archive";
  if (start.size() > 512 && start.substr(257).starts_with("ustar") && start[99] == '\0') {
    return "a tar archive";
  }
  return {};
}

}  // namespace

void TextFile::Close::operator()(gzFile_s* file) const { gzclose(file); }

TextFile::TextFile(std::string path) : path_(std::move(path)) {
  open();
  std::string_view start = read_bytes();
  if (const auto wrapping = wrapping_of(start); !wrapping.empty()) {
    throw BadInput("{}: this is {}; unpack it first", path_, wrapping);
  }
  // Such a mesh has the number 1, in binary, on its third line.
  has_binary_parts_ =
      start.starts_with("$MeshFormat") && start.substr(0, 64).find('\0') != start.npos;
  decoder_.emplace(path_, start);
  append_text(start);
  if (!has_binary_parts_ &&
      std::string_view(buffer_.data(), end_).find('\0') != std::string_view::npos) {
    throw BadInput("{}: this is not a text file in ASCII, UTF-8, or UTF-16 with a byte-order mark",
                   path_);
  }
}

void TextFile::open() {
  struct stat status {};
  if (stat(path_.c_str(), &status) == 0) file_.reset(gzopen(path_.c_str(), "rbe"));
  if (!file_) throw BadInput("{}: cannot be read: {}", path_, std::strerror(errno));
  if (S_ISDIR(status.st_mode)) throw BadInput("{}: this is a folder, not a file", path_);
  gzbuffer(file_.get(), chunk_bytes / 4);
  if (S_ISREG(status.st_mode)) {
    const bool plain = gzdirect(file_.get()) == 1;
    most_bytes_ = static_cast<double>(status.st_size) * (plain ? 1 : best_deflate_ratio);
  }
}

std::string_view TextFile::read_bytes() {
  bytes_.resize(chunk_bytes);
  const int count = gzread(file_.get(), bytes_.data(), chunk_bytes);
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code == Z_MEM_ERROR) throw std::bad_alloc();
  if (code == Z_ERRNO) throw BadInput("{}: cannot be read: {}", path_, std::strerror(errno));
  if (code == Z_BUF_ERROR) throw BadInput("{}: the gzip data is cut short", path_);
  if (code != Z_OK || count < 0) throw BadInput("{}: the gzip data is damaged", path_);
  return {bytes_.data(), static_cast<std::size_t>(count)};
}

void TextFile::append_text(std::string_view bytes) {
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    tidied_ -= begin_;
    end_ -= std::exchange(begin_, 0);
  }
  const std::size_t room = Decoder::room_for(bytes.size());
  buffer_.resize(std::max(buffer_.size(), end_ + room));
  end_ += decoder_->decode(bytes, {buffer_.data() + end_, room});
  exhausted_ = bytes.empty();
  if (has_binary_parts_) tidied_ = end_;
  tidy();
}

void TextFile::tidy() {
  // What a return means depends on the two bytes after it.
  const std::size_t settled = exhausted_ ? end_ : end_ - std::min<std::size_t>(end_, 2);
  if (settled <= tidied_) return;
  const std::string_view all(buffer_.data(), end_);
  const std::string_view text = all.substr(0, settled);

  // A return ends a line unless a newline does. CRLF that was converted twice has two of them.
  for (auto at = text.find('\r', tidied_); at != text.npos; at = text.find('\r', at + 1)) {
    const std::string_view rest = all.substr(at + 1);
    if (!rest.starts_with('\n') && !rest.starts_with("\r\n")) buffer_[at] = '\n';
  }
  // Text copied from a web page or a PDF has no-break spaces, which UTF-8 writes as two bytes.
  for (auto at = text.find('\xA0', tidied_); at != text.npos; at = text.find('\xA0', at + 1)) {
    buffer_[at] = ' ';
    if (at > begin_ && buffer_[at - 1] == '\xC2') buffer_[at - 1] = ' ';
  }
  tidied_ = settled;
}

bool TextFile::next_line() {
  std::size_t length = 0;
  bool terminated = false;
  while (true) {
    const std::string_view unread(buffer_.data() + begin_, tidied_ - begin_);
    length = std::min(unread.find('\n', length), unread.size());
    terminated = length < unread.size();
    if (length > max_line_bytes) {
      refuse_line(line_number_ + 1,
                  fmt::format("the line passes the limit of {} MiB", max_line_bytes >> 20));
    }
    if (terminated || exhausted_) break;
    append_text(read_bytes());
  }
  if (!terminated && length == 0) return false;

  line_ = {buffer_.data() + begin_, length};
  begin_ += length + (terminated ? 1 : 0);
  ends_in_newline_ = terminated;
  ++line_number_;
  return true;
}

bool TextFile::next_data_line() {
  while (next_line()) {
    if (!Words(*this).at_end()) return true;
  }
  return false;
}

void TextFile::read_raw(void* to, std::size_t count) {
  while (end_ - begin_ < count) {
    if (exhausted_) refuse("the file ends inside its binary data");
    append_text(read_bytes());
  }
  std::memcpy(to, buffer_.data() + begin_, count);
  begin_ += count;
}

void TextFile::refuse_line(Index number, const std::string& cause) const {
  if (has_binary_parts_) throw BadInput("{}: {}", path_, cause);
  if (number == 0) throw BadInput("{}: the file is empty", path_);
  throw BadInput("{}:{}: {}", path_, number, cause);
}

}  // namespace runnel::command

#include "output.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace hydro {
namespace {

namespace fs = std::filesystem;

/// A new file beside the target, which is removed unless it takes the target's place.
class Draft {
 public:
  explicit Draft(const std::string& path) : path_(path) {
    if (fs::exists(path) && !fs::is_regular_file(path)) {
      throw std::runtime_error("cannot write " + path + ": it is not a plain file");
    }
    check(access(path.c_str(), W_OK) == 0 || errno == ENOENT);
    file.open(draft_);
    check(file.is_open());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { std::remove(draft_.c_str()); }

  void finish() {
    file.close();
    check(file && std::rename(draft_.c_str(), target_.c_str()) == 0);
  }

  std::ofstream file;

 private:
  void check(bool succeeded) const {
    if (!succeeded)
      throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
  }

  const std::string path_;
  const std::string target_ = fs::weakly_canonical(path_);  // A link is followed.
  const std::string draft_ = target_ + ".part" + std::to_string(getpid());
};

}  // namespace

void check_writable(const std::string& path) { const Draft trial(path); }

void replace_file(const std::string& path, const std::function<void(std::ostream&)>& write) {
  Draft draft(path);
  write(draft.file);
  draft.finish();
}

}  // namespace hydro

#include "io/unpacked_file.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/stop.h"
#include "io/arrow_status.h"
#include "io/read_only_file.h"
#include "io/spool.h"

namespace skippr {
namespace {

class UnpackedFile final : public ReadOnlyFile {
 public:
  UnpackedFile(std::function<std::unique_ptr<ByteStream>()> open, std::int64_t size,
               std::stop_token stop)
      : ReadOnlyFile(size), open_(std::move(open)), stop_(std::move(stop)), stream_(open_()) {
    head_.resize(std::min(size, kHeadBytes));
    head_.resize(pull(head_.data(), std::ssize(head_)));
  }

 private:
  /// Readers look at this much several times before they begin.
  static constexpr std::int64_t kHeadBytes = 1 << 20;
  static constexpr std::int64_t kMostPasses = 3;

  std::int64_t read_some(std::int64_t offset, std::int64_t size, char* out) override try {
    if (offset < std::ssize(head_)) return static_cast<std::int64_t>(head_.copy(out, size, offset));
    if (!spool_ && (!stream_ || offset < taken_)) start_again();
    if (spool_) return check(spool_->ReadAt(offset, size, /*allow_short_read=*/true, out), "read");
    return skip_to(offset) ? pull(out, size) : 0;
  } catch (const Error&) {
    stream_.reset();  // It may have lost its place.
    throw;
  }

  void start_again() {
    longest_pass_ = std::max(longest_pass_, taken_);
    spent_ += std::exchange(taken_, 0);
    stream_ = open_();
    if (spent_ > kMostPasses * longest_pass_) spool_ = spool_to_file(*std::exchange(stream_, {}));
  }

  bool skip_to(std::int64_t offset) {
    std::string skipped(std::min(offset - taken_, kHeadBytes), '\0');
    while (taken_ < offset) {
      throw_if_stopped(stop_);
      if (pull(skipped.data(), std::min(offset - taken_, kHeadBytes)) == 0) return false;
    }
    return true;
  }

  std::int64_t pull(char* out, std::int64_t size) {
    const auto count = static_cast<std::int64_t>(stream_->read(out, size));
    taken_ += count;
    if (taken_ == file_size()) stream_->peek(1);  // Only then does it compare its checksum.
    return count;
  }

  std::function<std::unique_ptr<ByteStream>()> open_;
  std::stop_token stop_;
  std::unique_ptr<ByteStream> stream_;
  /// Bytes from that stream, from the earlier ones together, and from the longest of those.
  std::int64_t taken_ = 0;
  std::int64_t spent_ = 0;
  std::int64_t longest_pass_ = 0;
  std::string head_;
  std::shared_ptr<arrow::io::RandomAccessFile> spool_;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> unpacked_file(
    std::function<std::unique_ptr<ByteStream>()> open, std::int64_t size, std::stop_token stop) {
  return std::make_shared<UnpackedFile>(std::move(open), size, std::move(stop));
}

}  // namespace skippr

#include "io/byte_stream.h"

#include <algorithm>
#include <limits>
#include <utility>

#include <arrow/io/interfaces.h>

#include "base/stop.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

class FileStream final : public ByteStream {
 public:
  FileStream(std::shared_ptr<arrow::io::RandomAccessFile> file, std::int64_t begin,
             std::int64_t end, std::int64_t& position)
      : file_(std::move(file)), end_(end), position_(position) {
    position_ = begin;
  }

 private:
  std::size_t produce(char* out, std::size_t size) override {
    const std::int64_t wanted = std::min(static_cast<std::int64_t>(size), end_ - position_);
    const std::int64_t count =
        check(file_->ReadAt(position_, wanted, /*allow_short_read=*/true, out), "read");
    position_ += count;
    return count;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::int64_t end_;
  std::int64_t& position_;
};

class ViewStream final : public ByteStream {
 public:
  explicit ViewStream(std::string_view bytes) : rest_(bytes) {}

 private:
  std::size_t produce(char* out, std::size_t size) override {
    const std::size_t count = rest_.copy(out, size);
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
};

class PrefixStream final : public ByteStream {
 public:
  PrefixStream(std::unique_ptr<ByteStream> input, std::size_t size)
      : input_(std::move(input)), left_(size) {}

 private:
  std::size_t produce(char* out, std::size_t size) override {
    const std::size_t count = input_->read(out, std::min(size, left_));
    left_ -= count;
    return count;
  }

  std::unique_ptr<ByteStream> input_;
  std::size_t left_;
};

class StoppableStream final : public ByteStream {
 public:
  StoppableStream(std::unique_ptr<ByteStream> input, std::stop_token stop)
      : input_(std::move(input)), stop_(std::move(stop)) {}

 private:
  std::size_t produce(char* out, std::size_t size) override {
    throw_if_stopped(stop_);
    return input_->read(out, size);
  }

  std::unique_ptr<ByteStream> input_;
  std::stop_token stop_;
};

}  // namespace

std::size_t ByteStream::produce_fully(char* out, std::size_t size) {
  std::size_t filled = 0;
  while (filled < size && !ended_) {
    const std::size_t count = produce(out + filled, size - filled);
    ended_ = count == 0;
    filled += count;
  }
  return filled;
}

std::size_t ByteStream::read(char* out, std::size_t size) {
  const std::size_t replayed = peeked_.copy(out, size);
  skip(replayed);
  return replayed + produce_fully(out + replayed, size - replayed);
}

std::string_view ByteStream::peek(std::size_t size) {
  if (const std::size_t have = peeked_.size(); have < size && !ended_) {
    peeked_.resize(size);
    peeked_.resize(have + produce_fully(peeked_.data() + have, size - have));
  }
  return std::string_view(peeked_).substr(0, size);
}

std::unique_ptr<ByteStream> stream_file(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                        std::int64_t& position) {
  return stream_range(std::move(file), 0, std::numeric_limits<std::int64_t>::max(), position);
}

std::unique_ptr<ByteStream> stream_range(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                         std::int64_t begin, std::int64_t end,
                                         std::int64_t& position) {
  return std::make_unique<FileStream>(std::move(file), begin, end, position);
}

std::unique_ptr<ByteStream> stream_bytes(std::string_view bytes) {
  return std::make_unique<ViewStream>(bytes);
}

std::unique_ptr<ByteStream> stream_prefix(std::unique_ptr<ByteStream> input, std::size_t size) {
  return std::make_unique<PrefixStream>(std::move(input), size);
}

std::unique_ptr<ByteStream> stream_until_stopped(std::unique_ptr<ByteStream> input,
                                                 std::stop_token stop) {
  return std::make_unique<StoppableStream>(std::move(input), std::move(stop));
}

}  // namespace skippr

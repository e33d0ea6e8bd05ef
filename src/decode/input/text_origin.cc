#include "decode/input/text_origin.h"

#include <utility>

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/stop.h"
#include "base/text.h"
#include "decode/input/encoding.h"
#include "decode/input/text_state.h"
#include "decode/input/text_window.h"

namespace skippr {
namespace {

/// The position at the end of `stream`, with no state.
ReadPosition measure(ByteStream& stream, const std::stop_token& stop) {
  Checksum checksum;
  std::int64_t bytes = 0;
  for (std::string_view block; !(block = stream.peek(kTextHeadBytes)).empty();
       stream.skip(block.size())) {
    throw_if_stopped(stop);
    checksum.update(block);
    bytes += std::ssize(block);
  }
  return {.bytes = bytes, .checksum = checksum.digest()};
}

}  // namespace

TextOrigin::TextOrigin(const InputFile& input, std::optional<Rendering> rendering,
                       FileContent begun)
    : file_(input.file),
      name_(input.name),
      rendering_(std::move(rendering)),
      begun_(std::move(begun)),
      stop_(input.stop),
      encoding_(rendering_ ? "utf-8" : input.options.encoding),
      is_packed_(input.is_packed) {}

std::unique_ptr<ByteStream> TextOrigin::open(std::int64_t& position) {
  if (rendering_) return rendering_->open(position);
  auto undecoded = open_undecoded(position);
  return to_utf8(std::move(undecoded), encoding_);
}

std::unique_ptr<ByteStream> TextOrigin::open(const TextRange& range, std::int64_t& position) const {
  return stream_range(file_, mark_bytes_ + range.begin, mark_bytes_ + range.end, position);
}

std::unique_ptr<ByteStream> TextOrigin::open_undecoded(std::int64_t& position) {
  FileContent content = begun_.stream ? std::move(begun_) : open_content(file_, name_, position);
  is_compressed_ = content.is_compressed;
  if (const auto mark = take_byte_order_mark(*content.stream)) {
    mark_bytes_ = std::ssize(mark->bytes);
    encoding_ = mark->encoding;
  }
  return std::move(content.stream);
}

bool TextOrigin::follows_encoding_option() const {
  return mark_bytes_ == 0 && !names_utf8(encoding_);
}

bool TextOrigin::is_divisible() const { return !is_atomic() && names_utf8(encoding_); }

void TextOrigin::check_head(std::string_view head) const {
  if (head.empty() || !follows_encoding_option()) return;
  // iconv would assume a byte order, and the wrong one reads as a single line of other characters.
  if (const std::string name = ascii_lower(encoding_); name == "utf-16" || name == "utf-32") {
    throw Error(ErrorKind::kSource,
                fmt::format("the file has no byte-order mark, which {} needs", name),
                fmt::format("Set `encoding: {0}le`, as Windows writes it, or {0}be.", name));
  }
  require_some_ascii(head, encoding_);
}

void TextOrigin::check_text(std::string_view text) {
  if (has_checked_text_ || !follows_encoding_option() || is_ascii(text)) return;
  has_checked_text_ = true;
  std::int64_t position = 0;
  if (!is_single_byte(encoding_) || !reads_as_utf8(*open_undecoded(position), stop_)) return;
  throw Error(ErrorKind::kSource,
              fmt::format("the file is UTF-8, which `encoding: {}` would garble", encoding_),
              "Remove `encoding`. If other files need it, give these `encoding: utf-8` in an entry "
              "of the source's `tables`, or a source of their own.");
}

std::optional<ReadPosition> TextOrigin::convert_position(const ReadPosition& position,
                                                         const std::stop_token& stop) {
  std::int64_t file_bytes = 0;
  const auto measure_as = [&](const std::string& encoding, std::int64_t bytes) {
    return measure(*to_utf8(stream_prefix(open_undecoded(file_bytes), bytes), encoding), stop);
  };
  if (measure_as("", position.bytes).checksum != position.checksum) return std::nullopt;
  ReadPosition decoded = measure_as(encoding_, position.bytes);
  TextState state = TextState::parse(position.state);
  if (state.unfinished > 0) {
    state.unfinished =
        decoded.bytes - measure_as(encoding_, position.bytes - state.unfinished).bytes;
  }
  decoded.state = state.spell();
  return decoded;
}

}  // namespace skippr

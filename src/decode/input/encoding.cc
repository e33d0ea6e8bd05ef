#include "decode/input/encoding.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <iconv.h>
#include <simdutf.h>

#include "base/error.h"
#include "base/stop.h"
#include "base/text.h"

namespace skippr {
namespace {

class Converter {
 public:
  explicit Converter(const std::string& encoding)
      : handle_(::iconv_open("UTF-8", encoding.c_str())), unit_bytes_(unit_bytes(encoding)) {}
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() {
    if (ok()) ::iconv_close(handle_);
  }

  bool ok() const { return reinterpret_cast<std::intptr_t>(handle_) != -1; }

  /// Converts what it can of `input` and leaves an unfinished character in it, unless `last`.
  std::string convert(std::string_view& input, bool last) {
    std::string output((input.size() * 4) + 16, '\0');
    char* out = output.data();
    std::size_t room = output.size();
    while (!input.empty()) {
      char* in = const_cast<char*>(input.data());  // NOLINT(*-const-cast): iconv only reads it
      std::size_t left = input.size();
      ::iconv(handle_, &in, &left, &out, &room);
      input.remove_prefix(input.size() - left);
      if (input.empty() || errno == E2BIG || (errno == EINVAL && !last)) break;
      *out++ = '\xff';
      --room;
      input.remove_prefix(std::min(unit_bytes_, input.size()));
    }
    // Some encodings hold a letter back, in case an accent follows.
    if (last && input.empty()) ::iconv(handle_, nullptr, nullptr, &out, &room);
    output.resize(output.size() - room);
    return output;
  }

 private:
  static std::size_t unit_bytes(const std::string& encoding) {
    const std::string name = ascii_lower(encoding);
    if (name.starts_with("utf-32")) return 4;
    return name.starts_with("utf-16") ? 2 : 1;
  }

  iconv_t handle_;
  std::size_t unit_bytes_;
};

class TranscodingStream final : public ByteStream {
 public:
  TranscodingStream(std::unique_ptr<ByteStream> input, const std::string& encoding)
      : input_(std::move(input)), converter_(encoding) {}

 private:
  static constexpr std::size_t kBlockBytes = 64 << 10;

  std::size_t produce(char* out, std::size_t size) override {
    while (given_ == converted_.size()) {
      std::string_view block = input_->peek(kBlockBytes);
      const std::size_t length = block.size();
      converted_ = converter_.convert(block, length < kBlockBytes);
      given_ = 0;
      if (length == 0 && converted_.empty()) return 0;
      input_->skip(length - block.size());
    }
    const std::size_t count = converted_.copy(out, size, given_);
    given_ += count;
    return count;
  }

  std::unique_ptr<ByteStream> input_;
  Converter converter_;
  std::string converted_;
  std::size_t given_ = 0;
};

}  // namespace

bool is_ascii(std::string_view bytes) {
  return simdutf::validate_ascii(bytes.data(), bytes.size());
}

bool is_utf8(std::string_view bytes) { return simdutf::validate_utf8(bytes.data(), bytes.size()); }

bool reads_as_utf8(ByteStream& input, const std::stop_token& stop) {
  constexpr std::size_t kBlockBytes = 64 << 10;
  for (;;) {
    throw_if_stopped(stop);
    const std::string_view block = input.peek(kBlockBytes);
    if (block.size() < kBlockBytes) return is_utf8(block);
    const std::size_t whole = simdutf::trim_partial_utf8(block.data(), block.size());
    if (!is_utf8(block.substr(0, whole))) return false;
    input.skip(whole);
  }
}

bool is_single_byte(const std::string& encoding) {
  Converter converter(encoding);
  return std::ranges::all_of(std::views::iota(0, 256), [&](int code) {
    const char byte = static_cast<char>(code);
    std::string_view input(&byte, 1);
    converter.convert(input, /*last=*/false);
    return input.empty();
  });
}

bool is_known_encoding(const std::string& name) {
  // iconv also knows `utf16`, but the code that goes by these names expects the standard ones.
  const std::string lower = ascii_lower(name);
  if (lower.starts_with("utf") && !lower.starts_with("utf-")) return false;
  return !name.empty() && !name.contains('/') && Converter(name).ok();
}

std::optional<ByteOrderMark> take_byte_order_mark(ByteStream& input) {
  using std::string_view_literals::operator""sv;
  static constexpr auto kMarks = std::to_array<ByteOrderMark>({{"\xef\xbb\xbf"sv, "UTF-8"},
                                                               {"\xff\xfe\0\0"sv, "UTF-32LE"},
                                                               {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                                               {"\xff\xfe"sv, "UTF-16LE"},
                                                               {"\xfe\xff"sv, "UTF-16BE"}});
  for (const ByteOrderMark& mark : kMarks) {
    if (input.peek(mark.bytes.size()) != mark.bytes) continue;
    input.skip(mark.bytes.size());
    return mark;
  }
  return std::nullopt;
}

bool names_utf8(std::string_view encoding) {
  return encoding.empty() || equals_ignoring_case(encoding, "utf-8");
}

std::unique_ptr<ByteStream> to_utf8(std::unique_ptr<ByteStream> input,
                                    const std::string& encoding) {
  if (names_utf8(encoding)) return input;
  return std::make_unique<TranscodingStream>(std::move(input), encoding);
}

void require_some_ascii(std::string_view head, std::string_view encoding) {
  if (head.empty() || std::ranges::any_of(head, [](unsigned char byte) { return byte < 0x80; }))
    return;
  throw Error(ErrorKind::kSource,
              fmt::format("read as {}, the text has no line end or punctuation", encoding),
              "The file is in another encoding. Correct the source's `encoding`, or give this file "
              "a source of its own.");
}

void require_utf8(std::string_view text, std::int64_t first_line, char line_end) {
  const auto result = simdutf::validate_utf8_with_errors(text.data(), text.size());
  if (result.error == simdutf::SUCCESS) return;
  throw Error(ErrorKind::kSource,
              fmt::format("line {}: the text is not valid UTF-8 (byte 0x{:02X})",
                          first_line + std::ranges::count(text.substr(0, result.count), line_end),
                          static_cast<unsigned char>(text[result.count])),
              "Set the source's `encoding` to the one that its files are saved in: try "
              "`encoding: windows-1252` for Western European text, windows-1251 for Cyrillic or "
              "cp932 for Japanese. If they are UTF-8 with damaged rows, `encoding: utf-8` makes "
              "those rows deadletters. It applies to all of the source's files, so if others are "
              "UTF-8, set it for these alone, in an entry of `tables`.");
}

}  // namespace skippr

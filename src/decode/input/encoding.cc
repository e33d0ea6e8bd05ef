#include "decode/input/encoding.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include <iconv.h>
#include <simdutf.h>

#include "base/error.h"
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
      if (length == 0) return 0;
      converted_ = converter_.convert(block, length < kBlockBytes);
      given_ = 0;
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

/// The spellings that Python accepts and iconv does not.
std::string iconv_name(const std::string& encoding) {
  std::string name = ascii_lower(encoding);
  std::erase_if(name, [](char c) { return c == '-' || c == '_'; });
  if (name == "utf8" || name == "utf8sig") return "UTF-8";
  if (name == "utf16" || name == "utf16le") return "UTF-16LE";
  if (name == "utf16be") return "UTF-16BE";
  return name == "latin1" ? "ISO-8859-1" : encoding;
}

}  // namespace

bool is_ascii(std::string_view bytes) {
  return simdutf::validate_ascii(bytes.data(), bytes.size());
}

bool is_utf8(std::string_view bytes) { return simdutf::validate_utf8(bytes.data(), bytes.size()); }

bool has_multibyte_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto result = simdutf::validate_utf8_with_errors(bytes.data(), bytes.size());
    if (!is_ascii(bytes.substr(0, result.count))) return true;
    bytes.remove_prefix(std::min(result.count + 1, bytes.size()));
  }
  return false;
}

bool is_known_encoding(const std::string& name) {
  return !name.empty() && !name.contains('/') && Converter(iconv_name(name)).ok();
}

std::unique_ptr<ByteStream> to_utf8(std::unique_ptr<ByteStream> input, std::string encoding,
                                    bool& settled) {
  using std::string_view_literals::operator""sv;
  static constexpr std::array kMarks = {
      std::pair{kUtf8Mark, "UTF-8"}, std::pair{"\xff\xfe\0\0"sv, "UTF-32LE"},
      std::pair{"\0\0\xfe\xff"sv, "UTF-32BE"}, std::pair{"\xff\xfe"sv, "UTF-16LE"},
      std::pair{"\xfe\xff"sv, "UTF-16BE"}};
  for (const auto& [mark, name] : kMarks) {
    if (input->peek(mark.size()) != mark) continue;
    input->skip(mark.size());
    encoding = name;
    break;
  }
  settled = !encoding.empty();
  encoding = iconv_name(encoding);
  if (!settled || encoding == "UTF-8") return input;
  return std::make_unique<TranscodingStream>(std::move(input), encoding);
}

std::string from_windows_1252(std::string_view bytes) {
  return Converter("WINDOWS-1252").convert(bytes, /*last=*/true);
}

}  // namespace skippr

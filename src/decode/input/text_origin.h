#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "decode/input/file_content.h"
#include "decode/input/text_reader.h"

namespace skippr {

/// Gives the text of a file as UTF-8, as often as it is needed: decompressed and converted, or
/// rendered. What it says of the file holds once it has been opened.
class TextOrigin {
 public:
  /// The first open() goes on with `begun` if that has a stream, and must be given its position.
  TextOrigin(const InputFile& input, std::optional<Rendering> rendering, FileContent begun);

  /// The stream keeps `position` at how far it is into the stored file.
  std::unique_ptr<ByteStream> open(std::int64_t& position);
  /// Only if is_divisible().
  std::unique_ptr<ByteStream> open(const TextRange& range, std::int64_t& position) const;

  /// Throws kSource if `head` shows that the `encoding` option does not fit the file.
  void check_head(std::string_view head) const;

  /// Throws kSource if `text` shows that a file in UTF-8 is being garbled by that option.
  void check_text(std::string_view text);

  /// A position from before `encoding` was set counts the file's own bytes. If this file starts
  /// with them, gives the same place in its text, so that setting `encoding` loads no row twice.
  std::optional<ReadPosition> convert_position(const ReadPosition& position,
                                               const std::stop_token& stop);

  /// Empty if neither a byte-order mark nor the options declare one.
  const std::string& encoding() const { return encoding_; }
  bool follows_encoding_option() const;
  void forget_encoding() { encoding_.clear(); }

  /// Damage may show only at its end.
  bool is_atomic() const { return is_compressed_ || is_packed_ || rendering_; }
  bool is_divisible() const;
  const std::optional<Rendering>& rendering() const { return rendering_; }

 private:
  /// The file's content after any byte-order mark, which outranks the `encoding` option.
  std::unique_ptr<ByteStream> open_undecoded(std::int64_t& position);

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::string name_;
  std::optional<Rendering> rendering_;
  FileContent begun_;
  std::stop_token stop_;
  std::string encoding_;
  std::int64_t mark_bytes_ = 0;
  bool is_packed_;
  bool is_compressed_ = false;
  bool has_checked_text_ = false;
};

}  // namespace skippr

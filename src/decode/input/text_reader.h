#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "decode/input/file_reader.h"
#include "io/byte_stream.h"

namespace skippr {

/// The FileReader for JSON and CSV, compressed or not.
std::unique_ptr<FileReader> open_text_reader(const InputFile& input);

struct BegunContent;

/// The same, which goes on with `begun` and so need not decompress the file's start again.
std::unique_ptr<FileReader> continue_as_text(const InputFile& input, BegunContent begun);

/// A file of another format, written out as UTF-8 text while it is read. Positions count that text,
/// so a file that is saved again with more records has grown like any other.
struct Rendering {
  enum class Form : std::uint8_t {
    /// A line for each row, with commas between its cells. Text is in quotes, with `\"`, `\\`, `\n`
    /// and `\r` for those characters. Other values are bare, and spelt as in JSON or ISO 8601.
    kSheet,
    /// JSON objects, one after the other, with JsonTypes::kCells.
    kRecords,
  };

  Form form = Form::kSheet;
  /// Gives the text from its start, and keeps `position` at how far it is into the stored file.
  std::function<std::unique_ptr<ByteStream>(std::int64_t& position)> open;
  /// What the rendering has noticed since the last call. May be empty.
  std::function<std::vector<std::string>()> take_warnings;
};

std::unique_ptr<FileReader> open_rendered(const InputFile& input, Rendering rendering);

}  // namespace skippr

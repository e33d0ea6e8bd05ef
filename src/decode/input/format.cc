#include "decode/input/format.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/csv_sniffer.h"
#include "decode/formats/parquet_file.h"
#include "decode/input/text_reader.h"
#include "io/byte_stream.h"

namespace skippr {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::array kFormats = {
    FileFormat{"json", "JSON", open_text_reader},
    FileFormat{"csv", "CSV", open_text_reader},
    FileFormat{"parquet", "Parquet", open_parquet_file, is_parquet},
};

const FileFormat* find_by_signature(std::string_view head) {
  for (const FileFormat& format : kFormats) {
    if (format.has_signature != nullptr && format.has_signature(head)) return &format;
  }
  return nullptr;
}

/// The format that the options name, or else the one whose signature the file has; or null.
const FileFormat* find_format(const InputFile& input) {
  constexpr std::size_t kSignatureBytes = 16;
  for (const FileFormat& format : kFormats) {
    if (format.name == input.options.format) return &format;
  }
  std::int64_t position = 0;
  return find_by_signature(stream_file(input.file, position)->peek(kSignatureBytes));
}

/// Only for the message. A format above is recognised first.
constexpr std::array kForeignMagic = {
    std::pair{"PK\x03\x04"sv, "a zip archive or an Excel workbook (xlsx)"},
    std::pair{"\xd0\xcf\x11\xe0"sv, "an Excel workbook (xls)"},
    std::pair{"Obj\x01"sv, "Avro"},
    std::pair{"ARROW1\0"sv, "an Arrow file"},
    std::pair{"SQLite format 3\0"sv, "a SQLite database"},
    std::pair{"%PDF-"sv, "a PDF"},
    std::pair{"\xfd"
              "7zXZ"sv,
              "compressed with xz"},
    std::pair{"\x04\x22\x4d\x18"sv, "compressed with lz4"},
    std::pair{"<?xml"sv, "XML"},
};

[[noreturn]] void throw_foreign(std::string_view what) {
  throw Error(ErrorKind::kSource, fmt::format("the file is {}, which Skippr does not read", what),
              "Convert it to JSON, CSV or Parquet, leave it out with the source's `exclude`, or "
              "set `format` if this guess is wrong.");
}

/// The extension under that of any compression, in lower case.
std::string inner_extension(std::string_view file_name) {
  std::filesystem::path path = ascii_lower(file_name);
  const auto compressions = {".gz"sv, ".gzip"sv, ".zst"sv, ".zstd"sv, ".bz2"sv};
  if (std::ranges::contains(compressions, path.extension().native())) path.replace_extension();
  return path.extension();
}

/// Whether `text` opens as only JSON does; `[Name],[Age]` is a CSV header.
bool opens_like_json(std::string_view text) {
  if (text.starts_with('\x1e')) return true;
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const std::string_view rest = trim(text.substr(1));
  return rest.empty() || (text.front() == '{' ? "\"}"sv : "{[]"sv).contains(rest.front());
}

}  // namespace

std::span<const FileFormat> file_formats() { return kFormats; }

std::unique_ptr<FileReader> open_file_reader(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                             const std::string& name, const ReadOptions& options,
                                             const Limits& limits) {
  const InputFile input{std::move(file), name, options, limits};
  const FileFormat* format = find_format(input);
  return format != nullptr ? format->open(input) : open_text_reader(input);
}

std::string_view detect_text_format(std::string_view head, bool complete,
                                    std::string_view file_name) {
  for (const auto& [magic, name] : kForeignMagic) {
    if (head.starts_with(magic)) throw_foreign(name);
  }
  if (const FileFormat* format = find_by_signature(head)) {
    throw_foreign(fmt::format("{} inside a compressed file", format->title));
  }
  const std::string_view text = trim(head);
  if (text.empty() || opens_like_json(text)) return "json";

  const std::string extension = inner_extension(file_name);
  const auto named = [&](std::initializer_list<std::string_view> extensions) {
    return std::ranges::contains(extensions, extension);
  };
  const bool named_json = named({".json", ".jsonl", ".ndjson"});
  const bool named_csv = named({".csv", ".tsv", ".psv", ".tab"});
  if (!named_csv && (text.contains("\n{\"") || (named_json && "{["sv.contains(text.front())))) {
    return "json";
  }
  if (text.starts_with('<') && (text.contains("</") || text.contains("/>"))) {
    throw_foreign("XML or HTML");
  }
  if (text.substr(0, text.find('\n')).contains('\0') || (!named_csv && text.contains('\0'))) {
    if (extension == ".orc") throw_foreign("ORC");
    throw Error(ErrorKind::kSource, "the file is binary, or UTF-16 without a byte-order mark",
                "If it is text, set the source's `encoding` to utf-16le or utf-16be. If not, leave "
                "it out with `exclude`.");
  }
  // Commas in prose or code can pass for a table.
  if (named({".md", ".rst", ".py", ".sh", ".sql", ".yml", ".yaml", ".toml", ".ini"})) {
    throw_foreign("a document or a script");
  }
  if (named_csv || looks_tabular(head, complete)) return "csv";
  if (named_json || text.starts_with('{')) return "json";
  if (named({"", ".txt", ".dat"})) return "csv";
  throw_foreign("neither JSON, CSV nor Parquet");
}

}  // namespace skippr

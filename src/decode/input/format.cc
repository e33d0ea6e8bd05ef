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

namespace skippr {
namespace {

using std::string_view_literals::operator""sv;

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

bool is_parquet(std::string_view head) {
  // A column chunk or the footer follows the mark, where a CSV header would go on with text.
  return head.starts_with("PAR1") &&
         (head.size() == 4 || static_cast<unsigned char>(head[4]) < '\t' || head[4] == '\x15');
}

Format detect_text_format(std::string_view head, bool complete, std::string_view file_name) {
  for (const auto& [magic, name] : kForeignMagic) {
    if (head.starts_with(magic)) throw_foreign(name);
  }
  if (is_parquet(head)) throw_foreign("Parquet inside a compressed file");
  const std::string_view text = trim(head);
  if (text.empty() || opens_like_json(text)) return Format::kJson;

  const std::string extension = inner_extension(file_name);
  const auto named = [&](std::initializer_list<std::string_view> extensions) {
    return std::ranges::contains(extensions, extension);
  };
  const bool named_json = named({".json", ".jsonl", ".ndjson"});
  const bool named_csv = named({".csv", ".tsv", ".psv", ".tab"});
  if (!named_csv && (text.contains("\n{\"") || (named_json && "{["sv.contains(text.front())))) {
    return Format::kJson;
  }
  if (text.starts_with('<') && (text.contains("</") || text.contains("/>"))) {
    throw_foreign("XML or HTML");
  }
  if (text.substr(0, text.find('\n')).contains('\0') || (!named_csv && text.contains('\0'))) {
    throw_foreign(extension == ".orc" ? "ORC" : "binary, or UTF-16 without a byte-order mark");
  }
  // Commas in prose or code can pass for a table.
  if (named({".md", ".rst", ".py", ".sh", ".sql", ".yml", ".yaml", ".toml", ".ini"})) {
    throw_foreign("a document or a script");
  }
  if (named_csv || looks_tabular(head, complete)) return Format::kCsv;
  if (named_json || text.starts_with('{')) return Format::kJson;
  if (named({"", ".txt", ".dat"})) return Format::kCsv;
  throw_foreign("neither JSON, CSV nor Parquet");
}

}  // namespace skippr

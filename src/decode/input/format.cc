#include "decode/input/format.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <initializer_list>
#include <ranges>
#include <string>
#include <utility>

#include <arrow/io/interfaces.h>
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "decode/formats/arrow_file.h"
#include "decode/formats/avro/avro_file.h"
#include "decode/formats/csv/sniffer.h"
#include "decode/formats/json_rows.h"
#include "decode/formats/orc/orc_file.h"
#include "decode/formats/parquet_file.h"
#include "decode/formats/xlsx/workbook.h"
#include "decode/formats/xml/xml_file.h"
#include "decode/input/file_content.h"
#include "decode/input/text_reader.h"
#include "io/arrow_status.h"
#include "io/compression.h"
#include "io/spool.h"
#include "io/zip.h"

namespace skippr {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::size_t kSignatureBytes = 4096;

constexpr std::string_view kSaveAsXlsx =
    "Save it as xlsx or CSV, or leave it out with the source's `exclude`.";

[[noreturn]] void throw_foreign(
    std::string_view what,
    std::string_view hint =
        "Convert it to JSON, CSV or Parquet, leave it out with the source's `exclude`, or "
        "set `format` if this guess is wrong.") {
  throw Error(ErrorKind::kSource, fmt::format("the file is {}, which Skippr does not read", what),
              std::string(hint));
}

/// An archive is expanded when its folder is listed, so one that gets here was not in a folder.
[[noreturn]] void throw_unexpanded(std::string_view kind) {
  throw Error(ErrorKind::kSource,
              fmt::format("the file is a {} archive, which cannot be read from here", kind),
              "Skippr opens no archive on standard input, and one inside another only if its name "
              "ends in .zip or .tar. Unpack it first.");
}

/// The extension under that of any compression, in lower case.
std::string inner_extension(std::string_view file_name) {
  return std::filesystem::path(ascii_lower(without_compression_extension(file_name))).extension();
}

/// Microsoft's older container, which also holds a newer workbook once it has a password.
bool is_compound_file(std::string_view head) { return head.starts_with("\xd0\xcf\x11\xe0"); }

bool is_office_file(std::string_view head) { return is_zip(head) || is_compound_file(head); }

std::unique_ptr<FileReader> open_office_file(const InputFile& input) {
  std::int64_t position = 0;
  if (is_compound_file(stream_file(input.file, position)->peek(4))) {
    if (inner_extension(input.name) == ".xls")
      throw_foreign("an Excel 97 workbook (xls)", kSaveAsXlsx);
    throw_foreign("an encrypted workbook, or in an older format of Office such as xls",
                  "Save it as xlsx with no password, or leave it out with the source's `exclude`.");
  }
  const ZipArchive archive(input.file);
  if (const std::string_view what = foreign_workbook(archive); !what.empty()) {
    throw_foreign(what, kSaveAsXlsx);
  }
  if (!is_workbook(archive)) throw_unexpanded("zip");
  return open_sheet(input);
}

constexpr std::array kFormats = {
    FileFormat{"json", "JSON", "json jsonl ndjson geojson", open_text_reader},
    FileFormat{"csv", "CSV", "csv tsv psv tab txt log", open_text_reader},
    FileFormat{"parquet", "Parquet", "parquet", open_parquet_file, is_parquet, /*seeks=*/true},
    FileFormat{"avro", "Avro", "avro", open_avro_file, is_avro, /*seeks=*/true},
    FileFormat{"orc", "ORC", "orc", open_orc_file, is_orc, /*seeks=*/true},
    FileFormat{"arrow", "Arrow", "arrow feather", open_arrow_file, is_arrow, /*seeks=*/true},
    FileFormat{"xlsx", "Excel", "xlsx xlsm", open_office_file, is_office_file, /*seeks=*/true},
    FileFormat{"xml", "XML", "xml", open_xml_file, is_xml},
};

const FileFormat* find_by_name(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &FileFormat::name);
  return found == kFormats.end() ? nullptr : found;
}

/// Content that proves damaged loses its stream.
const FileFormat* find_by_signature(FileContent& content) {
  std::string_view head;
  try {
    head = content.stream->peek(kSignatureBytes);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSource) throw;
    content = {};
    return nullptr;  // The text reader reports the damage, or waits if the file is being written.
  }
  for (const FileFormat& format : kFormats) {
    if (format.has_signature != nullptr && format.has_signature(head)) return &format;
  }
  return nullptr;
}

/// `content` as a file. The limit keeps a small one from filling the disk.
std::shared_ptr<arrow::io::RandomAccessFile> copy_out(std::unique_ptr<ByteStream> content,
                                                      const InputFile& input) {
  constexpr std::int64_t kFreeBytes = 256 << 20;
  constexpr std::int64_t kMaxRatio = 100;
  const std::int64_t limit = kFreeBytes + (kMaxRatio * check(input.file->GetSize(), "read"));
  auto copy = spool_to_file(*stream_prefix(std::move(content), limit + 1));
  if (check(copy->GetSize(), "read") <= limit) return copy;
  throw Error(ErrorKind::kSource,
              fmt::format("the file unpacks to over {}, which is the limit for one of its size",
                          human_bytes(limit)),
              "If it is meant to be that large, unpack it yourself.");
}

/// Only for the message.
constexpr std::array kForeignMagic = {
    std::pair{"SQLite format 3\0"sv, "a SQLite database"},
    std::pair{"%PDF-"sv, "a PDF"},
    std::pair{"FEA1\0"sv, "in the first version of Feather"},
    std::pair{"7z\xbc\xaf\x27\x1c"sv, "a 7z archive"},
    std::pair{"Rar!\x1a\x07"sv, "a RAR archive"},
    std::pair{"\x02\x21\x4c\x18"sv, "compressed in the legacy format of lz4"},
    std::pair{"\x82SNAPPY\0"sv, "compressed in the stream format of snappy-java"},
};

void refuse_by_magic(std::string_view head) {
  constexpr std::size_t kTarMagicAt = 257;
  for (const auto& [magic, name] : kForeignMagic) {
    if (head.starts_with(magic)) throw_foreign(name);
  }
  if (head.size() > kTarMagicAt && head[kTarMagicAt - 1] == '\0' &&
      head.substr(kTarMagicAt).starts_with("ustar")) {
    throw_unexpanded("tar");
  }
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

const FileFormat* find_by_extension(std::string_view extension) {
  const auto is_it = [&](const auto& word) { return std::string_view(word) == extension; };
  const auto* found = std::ranges::find_if(kFormats, [&](const FileFormat& format) {
    return std::ranges::any_of(std::views::split(format.extensions, ' '), is_it);
  });
  return found == kFormats.end() ? nullptr : found;
}

std::string_view foreign_workbook(const ZipArchive& archive) {
  const auto has = [&](std::string_view name) { return archive.find(name) != nullptr; };
  if (has("xl/workbook.bin")) return "a binary Excel workbook (xlsb)";
  if (has("mimetype") && has("content.xml")) return "an OpenDocument file (such as ods)";
  return {};
}

std::unique_ptr<FileReader> open_file_reader(const InputFile& input) {
  const FileFormat* format = find_by_name(input.sheet.empty() ? input.options.format : "xlsx");
  if (format != nullptr && !format->seeks) return format->open(input);

  BegunContent begun;
  FileContent& content = begun.content;
  content = open_content(input.file, input.name, *begun.position);
  if (format == nullptr) format = find_by_signature(content);
  if (format == nullptr) return continue_as_text(input, std::move(begun));
  if (!format->seeks || !(content.is_compressed || input.is_packed)) {
    content = {};
    return format->open(input);
  }
  InputFile unpacked = input;
  unpacked.file = copy_out(stream_until_stopped(std::move(content.stream), input.stop), input);
  unpacked.is_packed = false;
  return format->open(unpacked);
}

std::string_view detect_text_format(std::string_view head, bool complete,
                                    std::string_view file_name) {
  refuse_by_magic(head);
  const std::string_view text = trim(head);
  if (text.empty() || opens_like_json(text) || opens_with_json_row(text)) return "json";

  const std::string extension = inner_extension(file_name);
  const auto named = [&](std::initializer_list<std::string_view> extensions) {
    return std::ranges::contains(extensions, extension);
  };
  if (named({".orc"}) && head.starts_with("ORC")) {
    throw Error(ErrorKind::kSource, "the file is named as ORC, but goes on like text",
                "Set the source's `format` to orc or to csv.");
  }
  const bool named_json = named({".json", ".jsonl", ".ndjson"});
  const bool named_csv = named({".csv", ".tsv", ".psv", ".tab"});
  if (!named_csv && (text.contains("\n{\"") || (named_json && "{["sv.contains(text.front())))) {
    return "json";
  }
  if (text.starts_with('<') && (text.contains("</") || text.contains("/>"))) {
    throw_foreign("HTML or some other markup");
  }
  if (text.substr(0, text.find('\n')).contains('\0') || (!named_csv && text.contains('\0'))) {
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
  throw_foreign("in an unknown format");
}

}  // namespace skippr

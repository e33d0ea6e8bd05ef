#include "sources/common/file_path.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <utility>

#include <fnmatch.h>

#include "base/text.h"
#include "connector/source.h"
#include "decode/input/format.h"
#include "io/compression.h"

namespace skippr {
namespace {

bool parts_match(std::span<const std::string> pattern, std::span<const std::string> path) {
  if (pattern.empty()) return path.empty();
  if (pattern.front() == "**") {
    return parts_match(pattern.subspan(1), path) ||
           (!path.empty() && parts_match(pattern, path.subspan(1)));
  }
  return !path.empty() && ::fnmatch(pattern.front().c_str(), path.front().c_str(), 0) == 0 &&
         parts_match(pattern.subspan(1), path.subspan(1));
}

/// Text that every match has. Most paths lack it, which is far quicker to tell.
std::string_view first_literal(std::string_view pattern) {
  const auto is_wild = [](char c) { return c == '*' || c == '?' || c == '/'; };
  const auto is_special = [&](char c) { return is_wild(c) || c == '[' || c == '\\'; };
  const std::string_view rest(std::ranges::find_if_not(pattern, is_wild), pattern.end());
  return {rest.begin(), std::ranges::find_if(rest, is_special)};
}

/// As in Hive, a `%` that begins no escape stands for itself, and so does a `+`.
std::string percent_decoded(std::string_view text) {
  constexpr std::size_t kEscapeBytes = 3;
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape =
        text.size() >= kEscapeBytes && text.front() == '%' &&
        std::from_chars(&text[1], text.data() + kEscapeBytes, byte, 16).ptr == &text[2] + 1;
    decoded += is_escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(is_escape ? kEscapeBytes : 1);
  }
  return escape_invalid_utf8(decoded);
}

}  // namespace

std::string without_marks(std::string_view key) {
  std::string plain(key);
  for (const std::string_view mark : {kMemberMark, kSheetMark}) {
    for (std::size_t at = 0; (at = plain.find(mark, at)) != std::string::npos; ++at) {
      plain.replace(at, mark.size(), "/");
    }
  }
  return plain;
}

std::string display_name(const SourceFile& file) {
  return file.uri.starts_with("file://") ? without_marks(file.key) : file.uri;
}

FilePath FilePath::with_member(std::string_view name) const {
  FilePath path = *this;
  path.levels.push_back(file() + '/' + std::string(name));
  return path;
}

FilePath FilePath::with_sheet(std::string name) const { return {levels, std::move(name)}; }

bool FilePath::matches(std::string_view pattern) const {
  return std::ranges::any_of(
      levels, [&](const std::string& level) { return glob_matches(pattern, ascii_lower(level)); });
}

std::vector<PathField> FilePath::fields() const {
  std::vector<PathField> found;
  std::size_t end = 0;
  for (std::string& part : split(file(), '/')) {
    end += part.size() + 1;
    if (std::ranges::contains(levels, end - 1, &std::string::size)) {
      if (end > file().size() || kind_by_name(part) != NameKind::kArchive) continue;
      part.resize(inner_name(part).rfind('.'));
    }
    const std::size_t sign = part.find('=');
    if (sign == 0 || sign == std::string::npos) continue;
    PathField field{percent_decoded(part.substr(0, sign)), percent_decoded(part.substr(sign + 1))};
    if (field.value == "__HIVE_DEFAULT_PARTITION__" || field.value->empty()) field.value.reset();
    std::erase_if(found, [&](const PathField& outer) { return outer.key == field.key; });
    found.push_back(std::move(field));
  }
  return found;
}

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string inner_name(std::string_view path) {
  return ascii_lower(without_compression_extension(last_part(path)));
}

std::string extension_of(std::string_view path) {
  const std::string name = inner_name(path);
  return name.contains('.') ? name.substr(name.rfind('.') + 1) : "";
}

bool is_unfinished(std::string_view name) {
  return name.ends_with(".crc") || name.ends_with(".tmp") || name.ends_with(".part");
}

NameKind kind_by_name(std::string_view path) {
  constexpr auto kArchives =
      std::to_array<std::string_view>({"zip", "tar", "tgz", "tbz", "tbz2", "txz", "tzst"});
  const std::string extension = extension_of(path);
  if (std::ranges::contains(kArchives, extension)) return NameKind::kArchive;
  const FileFormat* format = find_by_extension(extension);
  if (format == nullptr) return NameKind::kUnknown;
  return format->name == "xlsx" ? NameKind::kWorkbook : NameKind::kData;
}

bool names_container(std::string_view path) {
  const NameKind kind = kind_by_name(path);
  return kind == NameKind::kArchive || kind == NameKind::kWorkbook;
}

bool glob_matches(std::string_view pattern, std::string_view path) {
  if (!path.contains(first_literal(pattern))) return false;
  return parts_match(split(pattern, '/'), split(path, '/'));
}

}  // namespace skippr

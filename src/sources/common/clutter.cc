#include "sources/common/clutter.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "sources/common/file_path.h"
#include "store/object_store.h"

namespace skippr {
namespace {

using Telltales = std::vector<std::string>;

constexpr auto kClutterFolders = std::to_array<std::string_view>(
    {"_temporary", "_spark_metadata", "_impala_insert_staging", "__magic", "__MACOSX",
     "__pycache__", "$RECYCLE.BIN", "@eaDir", "#recycle"});

constexpr auto kClutterNames = std::to_array<std::string_view>(
    {"_metadata", "_common_metadata", "thumbs.db", "ehthumbs.db", "icon\r", "md5sums", "sha1sums",
     "sha256sums", "sha512sums", "checksums", "checksums.txt", "md5sums.txt", "sha256sums.txt",
     "makefile", "dockerfile"});

/// These begin markers, and may begin the names of data files too.
constexpr auto kMarkerStarts =
    std::to_array<std::string_view>({"_SUCCESS", "_FAILURE", "_started_", "_committed_", "_tmp."});

constexpr auto kClutterExtensions = std::to_array<std::string_view>(
    {// Backups, unfinished downloads, checksums and signatures
     "bak", "crdownload", "partial", "download", "filepart", "_copying_", "md5", "sha1", "sha256",
     "sha512", "sig",
     // Documents
     "md", "markdown", "rst", "pdf", "doc", "docx", "odt", "rtf", "ppt", "pptx", "odp", "html",
     "htm", "css", "tex", "bib", "cff", "xsd", "dtd", "xsl", "xslt", "lnk", "url",
     // Images and other media
     "png", "jpg", "jpeg", "gif", "bmp", "tif", "tiff", "svg", "webp", "ico", "heic", "mp3", "mp4",
     "mov",
     // Scripts and their settings
     "py", "pyc", "ipynb", "r", "rmd", "rproj", "sh", "bat", "cmd", "ps1", "js", "rb", "sql", "yml",
     "yaml", "toml", "ini", "cfg", "exe"});

/// For a name with no extension but `.txt`. `authors.txt` may well be data, and so may `licenses`.
bool is_document_name(std::string_view stem) {
  constexpr auto kInAnyCase = std::to_array<std::string_view>(
      {"license", "licence", "license-mit", "license-apache", "unlicense", "read_me", "read me"});
  constexpr auto kInCapitals = std::to_array<std::string_view>(
      {"AUTHORS", "CHANGELOG", "CHANGES", "CITATION", "CONTRIBUTING", "COPYING", "COPYRIGHT",
       "NOTICE", "VERSION"});
  const std::string lower = ascii_lower(stem);
  return lower.starts_with("readme") || std::ranges::contains(kInAnyCase, lower) ||
         std::ranges::contains(kInCapitals, stem);
}

/// The parts of a name that make it clutter, in lower case. A pattern with any of them asks for it.
Telltales telltales_of_name(std::string_view name) {
  if (name.starts_with("~$")) return {"~$"};
  for (const std::string_view ending : {"$folder$", ":Zone.Identifier", "~"}) {
    if (name.ends_with(ending)) return {ascii_lower(ending)};
  }
  const std::string extension = extension_of(name);
  if (std::ranges::contains(kClutterExtensions, extension)) return {'.' + extension};
  const std::string inner = inner_name(name);
  if (std::ranges::contains(kClutterNames, inner)) return {inner};
  for (const std::string_view start : kMarkerStarts) {
    if (name.starts_with(start) && kind_by_name(name) == NameKind::kUnknown)
      return {ascii_lower(start)};
  }
  const std::string_view stem = name.substr(0, name.find('.'));
  if ((!extension.empty() && extension != "txt") || !is_document_name(stem)) return {};
  return {ascii_lower(stem.substr(0, std::string_view("readme").size())), ".txt"};
}

Telltales telltales_of_folder(std::string_view name) {
  if (std::ranges::contains(kClutterFolders, name)) return {ascii_lower(name)};
  if (name.starts_with("_tmp.") || name.starts_with("_task_tmp.")) return {"_tmp."};
  if (is_unfinished(name)) return {std::string(name.substr(name.rfind('.')))};
  return {};
}

/// As in `v3.metadata.json` and `00003-<uuid>.gz.metadata.json`.
bool is_iceberg_metadata_name(std::string_view name) {
  if (!inner_name(name).ends_with(".metadata.json")) return false;
  if (name.starts_with('v')) name.remove_prefix(1);
  const std::size_t digits = name.find_first_not_of("0123456789");
  constexpr std::size_t kPaddedDigits = 5;
  return digits > 0 && (name[digits] == '.' || (name[digits] == '-' && digits >= kPaddedDigits));
}

/// As in `day=1` and `2031/01`.
bool names_partition(std::string_view folder) {
  return folder.contains('=') || folder.find_first_not_of("0123456789-") == std::string_view::npos;
}

}  // namespace

bool is_clutter(std::string_view path, std::span<const std::string> patterns) {
  const auto is_unasked = [&](const Telltales& telltales) {
    return !telltales.empty() && std::ranges::none_of(patterns, [&](const std::string& pattern) {
      const std::string lower = ascii_lower(pattern);
      return std::ranges::any_of(telltales,
                                 [&](const auto& each) { return lower.contains(each); }) &&
             glob_matches(lower, ascii_lower(path));
    });
  };
  const std::string_view name = last_part(path);
  for (const std::string& folder : split(path.substr(0, path.size() - name.size()), '/')) {
    if (is_unasked(telltales_of_folder(folder))) return true;
  }
  return is_unasked(telltales_of_name(name));
}

void TableFolders::note(std::string_view path) {
  for (std::size_t begin = 0; begin < path.size();) {
    const std::size_t end = std::min(path.find('/', begin), path.size());
    const std::string_view part = path.substr(begin, end - begin);
    const std::string_view rest = path.substr(std::min(end + 1, path.size()));
    std::string_view format;
    if (part == "_delta_log") format = "a Delta";
    if (part == ".hoodie") format = "a Hudi";
    if (part == "metadata" && !rest.contains('/') && is_iceberg_metadata_name(rest))
      format = "an Iceberg";
    if (!format.empty()) formats_.emplace(path.substr(0, begin), format);
    begin = end + 1;
  }
}

void TableFolders::look_above(ObjectStore& store, std::string folder) try {
  const std::size_t top = folder.find('/', folder.find("://") + 3) + 1;  // Past the bucket.
  TableFolders above;
  while (folder.size() > top && above.formats_.empty()) {
    folder.pop_back();
    const std::string name(last_part(folder));
    folder.resize(folder.size() - name.size());
    if (name != "data" && !names_partition(name)) return;
    for (const std::string_view log : {"_delta_log/", ".hoodie/", "metadata/"}) {
      if ((name == "data") != (log == "metadata/")) continue;
      for (const StoredObject& object :
           store.list_prefix(folder + std::string(log), ListDepth::kThisFolder))
        above.note(object.uri.substr(folder.size()));
    }
  }
  if (const auto table = above.around(""))
    formats_.emplace("", "part of " + std::string(table->format));
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kInterrupted || error.kind() == ErrorKind::kRetryable) throw;
} catch (const std::filesystem::filesystem_error&) {
  // A local folder that may not be listed.
}

std::optional<TableFolders::Folder> TableFolders::around(std::string_view path) const {
  for (std::size_t size = 0; !formats_.empty();) {
    if (const auto found = formats_.find(path.substr(0, size)); found != formats_.end())
      return Folder{found->first, found->second};
    size = path.find('/', size) + 1;
    if (size == 0) break;
  }
  return std::nullopt;
}

}  // namespace skippr

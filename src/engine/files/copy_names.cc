#include "engine/files/copy_names.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "io/compression.h"
#include "sources/common/file_path.h"

namespace skippr {
namespace {

/// Takes `mark` off the end of `name`, if it is there. A `#` in it stands for a count of copies.
bool remove_mark(std::string_view& name, std::string_view mark) {
  constexpr std::size_t kMaxDigits = 3;  // More are a year or an id.
  std::string_view rest = name;
  for (; !mark.empty(); mark.remove_suffix(1)) {
    std::size_t length = rest.ends_with(mark.back()) ? 1 : 0;
    if (mark.back() == '#') length = rest.size() - (rest.find_last_not_of("0123456789") + 1);
    if (length == 0 || length > kMaxDigits) return false;
    rest.remove_suffix(length);
  }
  name = rest;
  return true;
}

std::string_view without_copy_marks(std::string_view name) {
  constexpr auto kMarks = std::to_array<std::string_view>(
      {" (#)", "(#)", " - Copy", " copy", " copy #", " (copy)", " (Copy)", " (Copy #)"});
  const auto remove = [&](std::string_view mark) { return remove_mark(name, mark); };
  while (std::ranges::any_of(kMarks, remove)) {
  }
  return name;
}

/// The path, less the extension of its last part.
std::string_view without_extension(std::string_view path) {
  return last_part(path).contains('.') ? path.substr(0, path.rfind('.')) : path;
}

/// A mark may stand before either extension, as in `a (1).csv.gz` and `a.csv (1).gz`.
std::string original_path(std::string_view path) {
  path = without_copy_marks(without_compression_extension(path));
  const std::string_view stem = without_extension(path);
  return std::string(without_copy_marks(stem)).append(path.substr(stem.size()));
}

}  // namespace

std::string original_name(std::string_view key) {
  for (const std::string_view mark : {kMemberMark, kSheetMark}) {
    const std::size_t at = key.find(mark);
    if (at == std::string_view::npos) continue;
    const std::string_view inside = key.substr(at + mark.size());
    return original_path(key.substr(0, at))
        .append(mark)
        .append(mark == kSheetMark ? std::string(inside) : original_name(inside));
  }
  return original_path(key);
}

std::vector<std::string> unpacked_names(std::string_view key) {
  const std::size_t at = key.find(kMemberMark);
  if (at == std::string_view::npos) return {};
  const std::string_view archive = key.substr(0, at);
  const std::string_view member = key.substr(at + kMemberMark.size());
  const std::string_view beside = archive.substr(0, archive.rfind('/') + 1);
  const std::string_view folder = without_extension(without_compression_extension(archive));
  std::vector<std::string> names;
  for (const std::string& place :
       {fmt::format("{}{}", beside, member), fmt::format("{}/{}", folder, member)}) {
    names.push_back(original_name(place));
    names.append_range(unpacked_names(place));
  }
  return names;
}

}  // namespace skippr

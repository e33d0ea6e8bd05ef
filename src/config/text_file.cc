#include "config/text_file.h"

#include <cerrno>
#include <cstring>
#include <tuple>

#include <fcntl.h>
#include <simdutf.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/error.h"
#include "io/descriptor.h"
#include "io/disk.h"

namespace skippr {
namespace {

namespace fs = std::filesystem;
using Encoding = TextFile::Encoding;

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

Encoding declared_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return Encoding::kUtf16Le;
  if (bytes.starts_with("\xfe\xff")) return Encoding::kUtf16Be;
  return Encoding::kUtf8;
}

std::string from_utf16(std::string_view bytes, Encoding encoding, const Place& place) {
  std::u16string units(bytes.size() / 2, u'\0');
  std::memcpy(units.data(), bytes.data(), units.size() * 2);
  std::string text(units.size() * 3, '\0');
  text.resize(encoding == Encoding::kUtf16Le
                  ? simdutf::convert_utf16le_to_utf8(units.data(), units.size(), text.data())
                  : simdutf::convert_utf16be_to_utf8(units.data(), units.size(), text.data()));
  if (text.empty() || bytes.size() % 2 != 0) {
    place.fail("is neither UTF-8 nor UTF-16 text", "Save it as UTF-8.");
  }
  return text;
}

std::string to_utf16(std::string_view text, Encoding encoding) {
  std::u16string units(text.size(), u'\0');
  units.resize(encoding == Encoding::kUtf16Le
                   ? simdutf::convert_utf8_to_utf16le(text.data(), text.size(), units.data())
                   : simdutf::convert_utf8_to_utf16be(text.data(), text.size(), units.data()));
  std::string bytes(units.size() * 2, '\0');
  std::memcpy(bytes.data(), units.data(), bytes.size());
  return bytes;
}

std::string with_crlf(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == '\n') result += '\r';
    result += c;
  }
  return result;
}

/// Unlike fs::canonical, this follows a link to a file that does not exist yet.
fs::path follow_links(fs::path file) {
  constexpr int kMostLinks = 40;  // A loop is left for open() to report.
  for (int hops = 0; hops < kMostLinks; ++hops) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(file, not_a_link);
    if (not_a_link) break;
    file = file.parent_path() / target;
  }
  return file;
}

/// The lock is on the folder, because each save makes a new file and a lock file would be left
/// over.
Descriptor lock_folder(const fs::path& folder) {
  Descriptor fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!fd) throw_system_error("open", folder.native());
  while (::flock(fd.get(), LOCK_EX) != 0) {
    if (errno != EINTR) throw_system_error("lock", folder.native());
  }
  return fd;
}

void replace_keeping_mode(Disk& disk, const fs::path& file, std::string_view content) {
  struct stat old{};
  // A rename would get round a read-only mode.
  if (::access(file.c_str(), W_OK) != 0 || ::stat(file.c_str(), &old) != 0) {
    throw_system_error("write", file.native());
  }
  const fs::path temporary = temporary_sibling(file);
  try {
    const auto writer = disk.create(temporary);
    std::ignore = ::chown(temporary.c_str(), old.st_uid, old.st_gid);  // Not everyone may.
    if (::chmod(temporary.c_str(), old.st_mode & ALLPERMS) != 0) {
      throw_system_error("keep the mode of", file.native());
    }
    writer->append(content);
    writer->finish();
    disk.rename(temporary, file);
  } catch (const Error&) {
    disk.remove(temporary);
    throw;
  }
  disk.sync_folder(file.parent_path());
}

}  // namespace

TextFile decode_text(std::string_view bytes, const Place& place) {
  TextFile file{.encoding = declared_encoding(bytes)};
  file.text = file.encoding == Encoding::kUtf8 ? std::string(bytes)
                                               : from_utf16(bytes, file.encoding, place);
  file.has_mark = file.text.starts_with(kByteOrderMark);
  if (file.has_mark) file.text.erase(0, kByteOrderMark.size());

  std::string with_lf = file.text;
  file.crlf = std::erase(with_lf, '\r') > 0 && with_crlf(with_lf) == file.text;
  if (file.crlf) file.text = with_lf;
  return file;
}

std::string encode_text(const TextFile& file) {
  std::string text(file.has_mark ? kByteOrderMark : "");
  text += file.crlf ? with_crlf(file.text) : file.text;
  return file.encoding == Encoding::kUtf8 ? text : to_utf16(text, file.encoding);
}

void update_file(const fs::path& file,
                 const std::function<std::string(const std::optional<std::string>&)>& change) {
  Disk& disk = local_disk();
  const fs::path target = follow_links(fs::absolute(file));
  disk.create_folders(target.parent_path());
  const Descriptor lock = lock_folder(target.parent_path());
  const std::optional<std::string> before = read_file(target);
  const std::string after = change(before);
  if (!before) {
    write_atomically(disk, target, after);
  } else if (after != *before) {
    replace_keeping_mode(disk, target, after);
  }
}

}  // namespace skippr

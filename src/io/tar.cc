#include "io/tar.h"

#include <algorithm>
#include <charconv>
#include <exception>
#include <limits>
#include <map>
#include <new>
#include <optional>
#include <utility>

#include <archive.h>
#include <archive_entry.h>

#include "base/stop.h"
#include "base/text.h"
#include "io/compression.h"
#include "io/unpacked_file.h"

namespace skippr {
namespace {

struct TarEntry {
  ArchiveMember member;
  /// For a hard link, the name of the earlier member that has its content.
  std::string link;
};

std::string tar_name(const char* name, const char* utf8_name) {
  if (name == nullptr) name = utf8_name;
  const std::string_view text = name != nullptr ? name : "";
  return std::string(text.substr(text.starts_with("./") ? 2 : 0));
}

/// Has libarchive read the headers. It is given no decompressor, since some would run a program.
class TarScanner {
 public:
  TarScanner(ByteStream& input, std::int64_t max_bytes, const std::stop_token& stop)
      : input_(input), max_bytes_(max_bytes), stop_(stop) {
    if (!reader_) throw std::bad_alloc();
    archive_read_support_format_tar(reader_.get());
    // So nothing after the first end is passed over, and the input's own checksum is reached.
    archive_read_set_format_option(reader_.get(), "tar", "read_concatenated_archives", "1");
    archive_read_set_format_option(reader_.get(), "tar", "mac-ext", nullptr);
    require_success(archive_read_open(reader_.get(), this, nullptr, supply, nullptr));
  }

  /// The next regular file or hard link.
  std::optional<TarEntry> next() {
    for (archive_entry* entry = nullptr;;) {
      const int status = archive_read_next_header(reader_.get(), &entry);
      if (status == ARCHIVE_EOF) break;
      require_success(status);
      ArchiveMember member{
          {consumed(), archive_entry_size(entry)},
          tar_name(archive_entry_pathname(entry), archive_entry_pathname_utf8(entry))};
      std::string link =
          tar_name(archive_entry_hardlink(entry), archive_entry_hardlink_utf8(entry));
      if (member.size > max_bytes_) throw_too_large_unpacked(max_bytes_);
      if (archive_entry_sparse_count(entry) > 0) member.fault = MemberFault::kSparse;
      require_success(archive_read_data_skip(reader_.get()));
      end_of_entries_ = consumed();
      if (archive_entry_filetype(entry) == AE_IFREG || !link.empty()) {
        return TarEntry{std::move(member), std::move(link)};
      }
    }
    if (thrown_) std::rethrow_exception(thrown_);
    if (supplied_ - end_of_entries_ < static_cast<std::int64_t>(kTarBlockBytes))
      throw_damaged_archive("its end is missing");
    return std::nullopt;
  }

 private:
  struct Free {
    void operator()(archive* reader) const { archive_read_free(reader); }
  };

  static la_ssize_t supply(archive* /*reader*/, void* self, const void** block) {
    auto& scanner = *static_cast<TarScanner*>(self);
    try {
      *block = scanner.block_.data();
      return scanner.read_block();
    } catch (...) {
      scanner.thrown_ = std::current_exception();
      return -1;
    }
  }

  std::int64_t read_block() {
    throw_if_stopped(stop_);
    const auto count = static_cast<std::int64_t>(input_.read(block_.data(), block_.size()));
    supplied_ += count;
    if (supplied_ > max_bytes_) throw_too_large_unpacked(max_bytes_);
    return count;
  }

  /// A warning says that a name is not in the locale's encoding, and leaves its bytes as they are.
  void require_success(int status) const {
    if (thrown_) std::rethrow_exception(thrown_);
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN) return;
    const char* cause = archive_error_string(reader_.get());
    throw_damaged_archive(cause != nullptr ? ascii_lower(cause) : "a header cannot be read");
  }

  std::int64_t consumed() const { return archive_filter_bytes(reader_.get(), 0); }

  ByteStream& input_;
  std::int64_t max_bytes_;
  const std::stop_token& stop_;
  std::string block_ = std::string(256 << 10, '\0');
  std::int64_t supplied_ = 0;
  std::int64_t end_of_entries_ = 0;
  std::exception_ptr thrown_;
  std::unique_ptr<archive, Free> reader_{archive_read_new()};
};

/// A range of a file, for a caller that has no use for its position.
class TarRange final : public ByteStream {
 public:
  TarRange(std::shared_ptr<arrow::io::RandomAccessFile> file, std::int64_t begin, std::int64_t end)
      : stream_(stream_range(std::move(file), begin, end, position_)) {}

 private:
  std::size_t produce(char* out, std::size_t size) override { return stream_->read(out, size); }

  std::int64_t position_ = 0;
  std::unique_ptr<ByteStream> stream_;
};

}  // namespace

bool is_tar(std::string_view head) {
  // Old archives have no magic number, but every header has the sum of its bytes, in octal.
  constexpr std::size_t kSumAt = 148;
  constexpr std::size_t kSumBytes = 8;
  if (head.size() < kTarBlockBytes) return false;
  std::string header(head.substr(0, kTarBlockBytes));
  const std::string_view digits = trim(head.substr(kSumAt, kSumBytes));
  std::uint32_t stated = 0;
  std::from_chars(digits.begin(), digits.end(), stated, 8);
  header.replace(kSumAt, kSumBytes, kSumBytes, ' ');
  std::uint32_t sum = 0;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  return sum == stated && header.contains('\0');
}

std::vector<ArchiveMember> list_tar(ByteStream& archive, std::int64_t max_bytes,
                                    const std::stop_token& stop) {
  TarScanner scanner(archive, max_bytes, stop);
  std::vector<ArchiveMember> members;
  std::map<std::string, std::size_t> indexes;
  std::int64_t name_bytes = 0;
  while (std::optional<TarEntry> entry = scanner.next()) {
    auto& [member, link] = *entry;
    if (!link.empty()) {
      const auto target = indexes.find(link);
      if (target == indexes.end()) continue;  // It is no regular file.
      const ArchiveMember& content = members[target->second];
      member.at = content.at;
      member.size = content.size;
      member.fault = content.fault;
    }
    const auto [index, is_new] = indexes.try_emplace(member.name, members.size());
    if (is_new) {
      members.emplace_back();
      name_bytes += std::ssize(member.name);
    }
    if (members.size() > kMaxArchiveMembers || name_bytes > kMaxDirectoryBytes) {
      throw_too_many_members();
    }
    members[index->second] = std::move(member);
  }
  return members;
}

TarArchive::TarArchive(std::shared_ptr<arrow::io::RandomAccessFile> file, const std::string& name,
                       const std::stop_token& stop)
    : content_(file) {
  constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();
  if (is_tar(TarRange(file, 0, kAll).peek(kTarBlockBytes))) return;
  const auto open = [file = std::move(file), name] {
    return open_decompressed(std::make_unique<TarRange>(file, 0, std::int64_t{kAll}), name);
  };
  content_ = unpacked_file(open, kAll, stop);
}

std::unique_ptr<ByteStream> TarArchive::open(const MemberPlace& place) const {
  return std::make_unique<TarRange>(content_, place.at, place.at + place.size);
}

}  // namespace skippr

#include "io/zip.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include <arrow/io/interfaces.h>
#include <sys/stat.h>
#include <zip.h>

#include "base/text.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

/// Lets libzip read a file of ours, and keeps the exceptions that cannot pass through it.
class ZipInput {
 public:
  explicit ZipInput(std::shared_ptr<arrow::io::RandomAccessFile> file)
      : file_(std::move(file)), size_(check(file_->GetSize(), "read")) {
    zip_error_init(&error_);
  }

  static zip_int64_t callback(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& input = *static_cast<ZipInput*>(self);
    try {
      return input.serve(data, size, command);
    } catch (...) {
      input.thrown_ = std::current_exception();
      zip_error_set(&input.error_, ZIP_ER_READ, 0);
      return -1;
    }
  }

  /// Throws what made a call of libzip's fail.
  [[noreturn]] void fail(zip_error_t* error) {
    const std::string cause = ascii_lower(zip_error_strerror(error));
    zip_error_fini(error);
    if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
    throw_damaged_archive(cause == "not a zip archive" ? "its list of members is missing" : cause);
  }

  std::int64_t size() const { return size_; }
  void end_of_directory() { directory_budget_.reset(); }

 private:
  zip_int64_t serve(void* data, zip_uint64_t size, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_OPEN: return position_ = 0;
      case ZIP_SOURCE_READ: return read(data, static_cast<std::int64_t>(size));
      case ZIP_SOURCE_TELL: return position_;
      case ZIP_SOURCE_SEEK: return seek(data, size);
      case ZIP_SOURCE_STAT: return describe(*static_cast<zip_stat_t*>(data));
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, size);
      case ZIP_SOURCE_SUPPORTS:
        return zip_source_make_command_bitmap(
            ZIP_SOURCE_OPEN, ZIP_SOURCE_READ, ZIP_SOURCE_TELL, ZIP_SOURCE_SEEK, ZIP_SOURCE_STAT,
            ZIP_SOURCE_ERROR, ZIP_SOURCE_SUPPORTS, ZIP_SOURCE_CLOSE, ZIP_SOURCE_FREE, -1);
      default: return 0;
    }
  }

  std::int64_t read(void* out, std::int64_t size) {
    const std::int64_t count =
        check(file_->ReadAt(position_, size, /*allow_short_read=*/true, out), "read");
    position_ += count;
    if (directory_budget_) *directory_budget_ -= count;
    if (directory_budget_.value_or(0) < 0) throw_too_many_members();
    return count;
  }

  std::int64_t seek(void* data, zip_uint64_t size) {
    const zip_int64_t target =
        zip_source_seek_compute_offset(position_, size_, data, size, &error_);
    if (target < 0) return -1;
    position_ = target;
    return 0;
  }

  std::int64_t describe(zip_stat_t& status) const {
    zip_stat_init(&status);
    status.size = size_;
    status.valid = ZIP_STAT_SIZE;
    return sizeof status;
  }

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::int64_t size_;
  std::int64_t position_ = 0;
  /// libzip holds the whole directory in memory before its entries can be counted.
  std::optional<std::int64_t> directory_budget_ = kMaxDirectoryBytes;
  zip_error_t error_{};
  std::exception_ptr thrown_;
};

class ZipMemberStream final : public ByteStream {
 public:
  /// `input` also keeps the archive alive.
  ZipMemberStream(std::shared_ptr<ZipInput> input, zip_t* archive, const MemberPlace& place)
      : input_(std::move(input)), file_(zip_fopen_index(archive, place.at, 0)), left_(place.size) {
    if (!file_) input_->fail(zip_get_error(archive));
  }

 private:
  struct Close {
    void operator()(zip_file_t* file) const { zip_fclose(file); }
  };

  std::size_t produce(char* out, std::size_t size) override {
    const zip_int64_t count = zip_fread(file_.get(), out, size);
    if (count < 0) input_->fail(zip_file_get_error(file_.get()));
    left_ -= count;
    if (left_ < 0 || (count == 0 && left_ > 0))
      throw_damaged_archive("a member does not have its stated size");
    return count;
  }

  std::shared_ptr<ZipInput> input_;
  std::unique_ptr<zip_file_t, Close> file_;
  std::int64_t left_;
};

bool is_regular_entry(zip_t* archive, const zip_stat_t& entry) {
  zip_uint8_t system = 0;
  zip_uint32_t attributes = 0;
  zip_file_get_external_attributes(archive, entry.index, 0, &system, &attributes);
  const std::string_view name = entry.name;
  return !name.ends_with('/') && !name.ends_with('\\') &&
         (system != ZIP_OPSYS_UNIX || !S_ISLNK(attributes >> 16));
}

MemberFault fault_of_entry(const zip_stat_t& entry) {
  if (entry.encryption_method != ZIP_EM_NONE) return MemberFault::kEncrypted;
  return zip_compression_method_supported(entry.comp_method, /*compress=*/0) != 0
             ? MemberFault::kNone
             : MemberFault::kUnknownMethod;
}

}  // namespace

struct ZipArchive::State {
  struct Discard {
    void operator()(zip_t* each) const { zip_discard(each); }
  };

  ZipInput input;
  std::unique_ptr<zip_t, Discard> archive;
  std::vector<ArchiveMember> members;

  void open() {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t* source = zip_source_function_create(ZipInput::callback, &input, &error);
    if (source != nullptr) archive.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    input.end_of_directory();
    if (archive) return;
    zip_source_free(source);
    input.fail(&error);
  }

  void list() {
    std::set<std::tuple<std::string_view, zip_uint32_t, zip_uint64_t>> seen;
    auto room = static_cast<zip_uint64_t>(input.size());
    const zip_int64_t count = zip_get_num_entries(archive.get(), 0);
    for (zip_int64_t index = 0; index < count; ++index) {
      zip_stat_t entry;
      if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_GUESS, &entry) < 0)
        input.fail(zip_get_error(archive.get()));
      // A bomb has many entries share their bytes.
      if (entry.comp_size > room) throw_damaged_archive("its members overlap");
      room -= entry.comp_size;
      if (!std::in_range<std::int64_t>(entry.size)) throw_damaged_archive("a size is impossible");
      if (!is_regular_entry(archive.get(), entry)) continue;
      if (!seen.emplace(entry.name, entry.crc, entry.size).second) continue;
      if (members.size() == kMaxArchiveMembers) throw_too_many_members();
      members.emplace_back(MemberPlace{index, static_cast<std::int64_t>(entry.size)}, entry.name,
                           fault_of_entry(entry));
    }
  }
};

bool is_zip(std::string_view head) {
  return head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06");
}

ZipArchive::ZipArchive(std::shared_ptr<arrow::io::RandomAccessFile> file)
    : state_(std::make_shared<State>(ZipInput(std::move(file)))) {
  state_->open();
  state_->list();
}

const std::vector<ArchiveMember>& ZipArchive::members() const { return state_->members; }

const ArchiveMember* ZipArchive::find(std::string_view name) const {
  const auto found = std::ranges::find_if(members(), [&](const ArchiveMember& member) {
    if (member.name.size() != name.size()) return false;
    std::string path = member.name;
    std::ranges::replace(path, '\\', '/');
    return equals_ignoring_case(path, name);
  });
  return found == members().end() ? nullptr : &*found;
}

std::unique_ptr<ByteStream> ZipArchive::open(std::string_view name) const {
  const ArchiveMember* member = find(name);
  if (member == nullptr) return nullptr;
  const std::int64_t limit = max_unpacked_bytes(state_->input.size());
  if (member->size > limit) throw_too_large_unpacked(limit);
  return open(*member);
}

std::unique_ptr<ByteStream> ZipArchive::open(const MemberPlace& place) const {
  return std::make_unique<ZipMemberStream>(std::shared_ptr<ZipInput>(state_, &state_->input),
                                           state_->archive.get(), place);
}

}  // namespace skippr

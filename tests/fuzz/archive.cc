// The input is a stored file. Each member that its listing names can be opened, and has its size.

#include <memory>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include "sources/common/contents.h"
#include "sources/common/unpacker.h"
#include "support/fuzz.h"

namespace skippr::fuzz {
namespace {

constexpr std::int64_t kMaxBytes = 4 << 20;

void require_to_be_remembered(const Contents& contents) {
  const SourceFile file{.key = "a", .version = "1"};
  ContentsMemory first;
  first.keep(file, contents);
  ContentsMemory later;
  later.begin_listing([&] { return first.as_positions(); });
  require(later.find(file) != nullptr && later.as_positions() == first.as_positions(),
          "the journal gives back what it was told");
}

}  // namespace

void check_input(std::string_view input) {
  const Unpacker::File file =
      std::make_shared<arrow::io::BufferReader>(arrow::Buffer::FromString(std::string(input)));
  const auto contents = unless_refused([&] { return read_contents(file, "a", kMaxBytes, {}); });
  if (!contents || contents->kind != Contents::Kind::kArchive) return;
  require_to_be_remembered(*contents);
  Unpacker unpacker;
  for (const ArchiveMember& member : contents->members) {
    require(!member.name.starts_with('/') && !('/' + member.name + '/').contains("/../"),
            "a name stays inside its archive");
    if (member.fault != MemberFault::kNone || member.size > kMaxBytes) continue;
    const auto size = unless_refused([&] {
      std::int64_t position = 0;
      const auto content = unpacker.open({.members = {{member.at, member.size}}},
                                         [&] { return std::shared_ptr(file); }, {});
      return std::ssize(stream_file(content, position)->peek(member.size + 1));
    });
    require(size.value_or(member.size) == member.size, "a member is whole, or is refused");
  }
}

}  // namespace skippr::fuzz

/// libarchive leaks a few bytes of an attribute's name when a pax header is malformed.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:archive_string_ensure"; }

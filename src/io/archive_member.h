#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace skippr {

/// The most files that an archive may hold.
inline constexpr std::size_t kMaxArchiveMembers = 100'000;

/// The most that their names may take together, which are held in memory.
inline constexpr std::int64_t kMaxDirectoryBytes = 32 << 20;

/// The most that a stored archive or workbook may unpack to.
std::int64_t max_unpacked_bytes(std::int64_t stored_bytes);

/// All that an archive needs to open a member.
struct MemberPlace {
  /// An index or an offset, as the format has it.
  std::int64_t at = 0;
  /// Unpacked.
  std::int64_t size = 0;
};

/// Why a member cannot be read. The journal stores these numbers.
enum class MemberFault : std::uint8_t {
  kNone,
  kEncrypted,
  kUnknownMethod,
  kSparse,
  kNamesake,  ///< Another member has its name, and other content.
};

/// A file inside an archive.
struct ArchiveMember : MemberPlace {
  std::string name;
  MemberFault fault = MemberFault::kNone;
};

// These throw kSource.
[[noreturn]] void throw_too_many_members();
[[noreturn]] void throw_too_large_unpacked(std::int64_t max_bytes);
[[noreturn]] void throw_damaged_archive(std::string_view cause);

}  // namespace skippr

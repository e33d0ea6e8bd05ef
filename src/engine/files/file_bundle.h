#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/files/feed.h"
#include "engine/ingest/committer.h"

namespace skippr {

/// Consecutive small files of one table, whose rows are decoded into the same batches and settled
/// together. That spares each file a task, a decoder and arrays of its own.
class FileBundle {
 public:
  /// The two pieces of a file, less the chunk.
  struct Member {
    Piece first;
    Piece last;
  };

  /// What a bundle may hold.
  struct Room {
    std::size_t bytes = 0;
    std::size_t records = 0;
  };

  /// Whether the rows of several files of `stream` can be added to `committer` as one.
  static bool suits(const std::string& stream, const Committer& committer);

  FileBundle(std::string table, Room room) : stream(std::move(table)), room_(room) {}

  /// Whether the file that `first` begins may join, in which case room is kept for it.
  bool admit(const Piece& first);

  /// Adds a file that has been admitted.
  void add(Piece first, Piece last);

  std::string stream;
  std::vector<Member> members;
  /// One for each member.
  std::vector<Chunk> chunks;

 private:
  Room room_;
};

}  // namespace skippr

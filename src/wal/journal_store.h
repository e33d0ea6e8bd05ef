#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "wal/journal.h"

namespace skippr {

/// One writer's turn: the lease, and the journal that it has taken over.
class Tenure {
 public:
  virtual ~Tenure() = default;

  virtual Journal& journal() = 0;

  /// Throws if the turn is over, so that its holder stops before a commit is refused. It seldom
  /// costs a request.
  virtual void confirm() {}

  /// Throws kConflict if a later turn has begun, whatever the clocks say. Thread-safe.
  virtual void fence() = 0;
};

/// Keeps one pipeline's journal and lease, and the small files that anyone may change.
class JournalStore {
 public:
  virtual ~JournalStore() = default;

  /// Of the journal, as people know it.
  virtual std::string location() const = 0;

  /// Whether other hosts can reach it. They can hold no lock on this one.
  virtual bool is_shared() const = 0;

  /// How long a query may go on reading a segment that has left the journal, if it has no pin.
  virtual std::chrono::seconds grace() const { return {}; }

  virtual bool has_journal() = 0;

  /// For reading. There must be one.
  virtual std::unique_ptr<Journal> open() = 0;

  /// Reads all of the journal, and throws kCorruptState if any of it is damaged.
  virtual void verify() = 0;

  /// Takes the lease, creates the journal if there is none, and takes that over. Throws kConflict
  /// if a living writer does not let go within a few seconds.
  virtual std::unique_ptr<Tenure> take_over(const std::stop_token& stop) = 0;

  /// Who holds the lease, if anyone does. Takes and creates nothing.
  virtual std::optional<std::string> lease_holder() = 0;

  // These are thread-safe, and durable when they return.
  virtual std::optional<std::string> read(const std::string& name) = 0;
  virtual void write(const std::string& name, std::string_view content) = 0;
  virtual void remove(const std::string& name) = 0;
};

}  // namespace skippr

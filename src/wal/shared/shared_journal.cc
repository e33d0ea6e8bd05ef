#include "wal/shared/shared_journal.h"

#include <functional>
#include <utility>

#include "io/sqlite_memory.h"
#include "wal/receipt.h"
#include "wal/shared/change_log.h"
#include "wal/shared/timed_lease.h"
#include "wal/sqlite_journal.h"

namespace skippr {
namespace {

class SharedJournal final : public Journal {
 public:
  SharedJournal(std::shared_ptr<SwapStore> store, TimedLease* lease)
      : log_(std::move(store)), lease_(lease) {}

  WalState state() override { return current().state(); }
  WalState state_of(const std::string& table) override { return current().state_of(table); }
  std::vector<std::string> table_names() override { return current().table_names(); }
  SourcePositions positions(const std::string& prefix) override {
    return current().positions(prefix);
  }
  Provenance provenance(const std::string& table) override { return current().provenance(table); }
  std::vector<Receipt> receipts() override { return current().receipts(); }

  void take_over() override {
    // In this order, a writer that is paused at any point cannot displace the one that follows it.
    do {
      catch_up();
      lease_->renew();
    } while (!publish([&] { copy_->take_over(); }));
    is_writer_ = true;
  }

  void append(const Commit& commit) override {
    write([&] { copy_->append(commit); });
  }
  void mark_delivered(const std::string& table, std::int64_t commit) override {
    write([&] { copy_->mark_delivered(table, commit); });
  }
  void note(const std::string& topic, const std::string& text) override {
    write([&] { copy_->note(topic, text); });
  }
  void forget(std::span<const Segment> segments) override {
    write([&] { copy_->forget(segments); });
  }
  void intend(const std::optional<Alteration>& alteration) override {
    write([&] { copy_->intend(alteration); });
  }
  void alter(const Alteration& alteration, const RewrittenSegments& rewritten) override {
    write([&] { copy_->alter(alteration, rewritten); });
  }
  void reset(Forget what) override {
    write([&] { copy_->reset(what); });
  }

 private:
  Journal& current() {
    if (!is_writer_) catch_up();
    return *copy_;
  }

  void catch_up() {
    log_.follow([&](const ChangeLog::Contents& contents) {
      auto database = std::make_shared<sqlite::MemoryDatabase>(contents.image);
      if (contents.image.empty()) create_journal_in(*database);
      for (const std::string_view changes : contents.changes) database->apply(changes);
      copy_ = open_journal_in(database, log_.name());
      database_ = std::move(database);
    });
  }

  bool publish(const std::function<void()>& change) {
    const std::string changes = database_->record(change);
    return changes.empty() || log_.append(changes, [&] { return database_->image(); });
  }

  void write(const std::function<void()>& change) {
    if (lease_ != nullptr) lease_->confirm();
    if (!std::exchange(is_writer_, false)) throw superseded(log_.name());
    try {
      if (!publish(change)) throw superseded(log_.name());
    } catch (const Error& error) {
      lease_->forfeit(error);
      throw;
    }
    is_writer_ = true;
  }

  ChangeLog log_;
  TimedLease* lease_;
  /// Then nobody else can have changed the log.
  bool is_writer_ = false;
  std::shared_ptr<sqlite::MemoryDatabase> database_;
  std::unique_ptr<Journal> copy_;
};

}  // namespace

std::unique_ptr<Journal> open_shared_journal(std::shared_ptr<SwapStore> store, TimedLease* lease) {
  return std::make_unique<SharedJournal>(std::move(store), lease);
}

}  // namespace skippr

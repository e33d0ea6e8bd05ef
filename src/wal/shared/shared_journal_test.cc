// Holds the shared journal against a plain SQLite one, on a store that fails at random.

#include "wal/shared/shared_journal.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "io/sqlite_memory.h"
#include "testing/errors.h"
#include "wal/receipt.h"
#include "wal/shared/timed_lease.h"
#include "wal/sqlite_journal.h"

namespace skippr {
namespace {

struct Server {
  std::mutex mutex;
  std::map<std::string, SwapStore::Value> values;
  int versions = 0;
  /// The write to the journal that fails, counted from now, and whether it takes effect even so.
  int failing_write = 0;
  bool arrives = false;
  /// What happens before the next swap of the head is sent a second time.
  std::function<void()> lose_reply;
};

class MemoryStore final : public SwapStore {
 public:
  explicit MemoryStore(Server& server) : server_(server) {}

  std::string name_of(const std::string& name) const override { return name; }
  std::size_t max_bytes() const override { return 30'000; }

  std::optional<Value> read(const std::string& name) override {
    const std::scoped_lock lock(server_.mutex);
    const auto found = server_.values.find(name);
    return found == server_.values.end() ? std::nullopt : std::optional(found->second);
  }

  void put(const std::string& name, std::string_view content) override {
    write(name, [&] { store(name, content); });
  }

  void remove(const std::string& name) override {
    write(name, [&] { server_.values.erase(name); });
  }

 private:
  std::optional<std::string> try_to_swap(const std::string& name, std::string_view content,
                                         const std::string& version) override {
    std::optional<std::string> next;
    write(name, [&] {
      const auto found = server_.values.find(name);
      if (version == (found == server_.values.end() ? "" : found->second.version)) {
        next = store(name, content);
      }
    });
    if (name == "journal" && server_.lose_reply) {
      std::exchange(server_.lose_reply, nullptr)();
      return try_to_swap(name, content, version);
    }
    return next;
  }

  std::string store(const std::string& name, std::string_view content) {
    EXPECT_LE(content.size(), max_bytes());
    return (server_.values[name] = {std::string(content), std::to_string(++server_.versions)})
        .version;
  }

  void write(const std::string& name, const std::function<void()>& effect) {
    const std::scoped_lock lock(server_.mutex);
    const bool fails = name != "lease" && --server_.failing_write == 0;
    if (!fails || server_.arrives) effect();
    if (fails) throw Error(ErrorKind::kRetryable, "no reply");
  }

  Server& server_;
};

struct Writer {
  /// It takes the lease from whoever has it, as if that had lapsed.
  explicit Writer(Server& server)
      : lease(
            [&](const std::stop_token&) {
              auto store = std::make_unique<MemoryStore>(server);
              store->remove("lease");
              return store;
            },
            std::chrono::hours(1), {}, {}),
        journal(open_shared_journal(std::make_shared<MemoryStore>(server), &lease)) {
    journal->take_over();
  }

  TimedLease lease;
  std::unique_ptr<Journal> journal;
};

/// All but the WAL's id, and how its commits are shared out among receipts.
std::string describe(Journal& journal) {
  const WalState state = journal.state();
  std::string text = fmt::format("{} {}", state.last_commit, state.revision);
  for (const auto& [name, table] : state.tables) {
    text += fmt::format("\n{} {} {} {} {}", name, table.schema.version, table.rows,
                        table.delivered_through, table.reclaimed_through);
    for (const Segment& segment : table.segments) text += ' ' + segment.file;
  }
  for (const HeldRows& held : state.held) text += '\n' + held.bytes;
  for (const auto& [topic, note] : state.notes) text += '\n' + topic + note;
  const SourcePositions positions = journal.positions("");
  for (const auto& [key, position] : std::map(positions.begin(), positions.end())) {
    text += '\n' + key + position.cursor;
  }
  std::int64_t read = 0;
  for (const Receipt& receipt : journal.receipts()) read += receipt.counts.read;
  return fmt::format("{}\n{}", text, read);
}

using Change = std::function<void(Journal&)>;

Commit random_commit(std::mt19937& random, const WalState& state) {
  const auto noise = [&](std::size_t size) {
    std::string bytes(size, '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
    return bytes;
  };
  Commit commit{.number = state.last_commit + 1, .counts = RecordCounts{1, 1}};
  if (!state.tables.contains("t")) commit.schemas.emplace_back("t", Schema{.version = 1});
  if (random() % 2 == 0) {
    commit.held.push_back({.table = "t", .rows = 1, .bytes = noise(random() % 3000)});
  } else {
    commit.seals = true;
    commit.segments.push_back({.file = fmt::format("{:06}", commit.number),
                               .table = "t",
                               .commit = commit.number,
                               .rows = 1});
  }
  for (std::size_t count = random() % 20 == 0 ? 100 : 2; count > 0; --count) {
    commit.positions[fmt::format("{}", random() % 200)] = {"", noise(random() % 3 * 300)};
  }
  return commit;
}

Change random_change(std::mt19937& random, const WalState& state) {
  const std::size_t choice = state.tables.empty() ? 99 : random() % 100;
  if (choice == 0) return [](Journal& journal) { journal.reset(Forget::kProgressAndSchemas); };
  if (choice < 10) {
    return [text = fmt::to_string(random())](Journal& journal) { journal.note("topic", text); };
  }
  if (choice < 20) {
    return [last = state.last_commit](Journal& journal) { journal.mark_delivered("t", last); };
  }
  if (choice < 30) {
    return [all = state.tables.at("t").segments](Journal& journal) { journal.forget(all); };
  }
  return [commit = random_commit(random, state)](Journal& journal) { journal.append(commit); };
}

TEST(SharedJournal, EachWriteIsWholeOrAbsentAndLeavesNoLitter) {
  for (unsigned seed = 0; seed < 2; ++seed) {
    std::mt19937 random(seed);
    Server server;
    const auto database = std::make_shared<sqlite::MemoryDatabase>();
    create_journal_in(*database);
    const auto model = open_journal_in(database, "model");
    model->take_over();
    auto writer = std::make_unique<Writer>(server);
    const auto reader = open_shared_journal(std::make_shared<MemoryStore>(server));

    for (int step = 0; step < 150; ++step) {
      SCOPED_TRACE(fmt::format("seed {}, step {}", seed, step));
      const Change change = random_change(random, model->state());
      server.failing_write = random() % 6 == 0 ? static_cast<int>(1 + (random() % 3)) : 0;
      server.arrives = random() % 2 == 0;
      try {
        change(*writer->journal);
        change(*model);
      } catch (const Error& error) {
        if (describe(*reader) != describe(*model)) {
          ASSERT_EQ(error.kind(), ErrorKind::kOutcomeUnknown);
          change(*model);
        }
        EXPECT_THROW(writer->journal->note("after", "a failure"), Error);
        server.failing_write = 0;
        writer = std::make_unique<Writer>(server);
      }
      ASSERT_TRUE(describe(*reader) == describe(*model));
      ASSERT_TRUE(describe(*writer->journal) == describe(*model));
    }

    server.failing_write = 0;
    writer = std::make_unique<Writer>(server);
    const std::string& head = server.values.at("journal").content;
    for (const auto& [name, value] : server.values) {
      if (name.starts_with("journal-")) {
        EXPECT_LT(head.find(name.substr(0, name.find('.'))), head.find("\"unused\"")) << name;
      }
    }
  }
}

TEST(SharedJournal, AWriteThatIsSentTwiceStands) {
  for (const int takeovers : {0, 1, 2}) {
    Server server;
    const Writer writer(server);
    server.lose_reply = [&] {
      for (int count = 0; count < takeovers; ++count) Writer{server};
    };
    const auto write = [&] { writer.journal->note("large", std::string(20'000, 'x')); };
    if (takeovers < 2) {
      write();
    } else {
      EXPECT_THAT(write, testing::fails_with(ErrorKind::kOutcomeUnknown, "during a commit"));
    }
    if (takeovers > 0) {
      EXPECT_THROW(writer.journal->note("late", ""), Error);
    }
    EXPECT_THAT(Writer(server).journal->state().notes,
                ::testing::ElementsAre(::testing::Key("large")));
  }
}

TEST(SharedJournal, ALargeImageIsNotStoredAgainForFarSmallerChanges) {
  Server server;
  const Writer writer(server);
  writer.journal->note("ballast", std::string(3'000'000, 'x'));
  const auto image = [&] { return server.values.upper_bound("journal")->first; };
  const std::string first_image = image();
  for (int number = 0; number < 100; ++number) {
    writer.journal->note(std::to_string(number), std::string(17'000, 'y'));
    ASSERT_LT(server.values.size(), 35);
  }
  EXPECT_EQ(image(), first_image);
  EXPECT_EQ(Writer(server).journal->state().notes.size(), 101);
}

TEST(SharedJournal, AReplacedWriterCannotCommitOrTakeOverAgain) {
  Server server;
  const Writer stale(server);
  const Writer successor(server);
  const auto is_refused = testing::fails_with(ErrorKind::kConflict, "taken over");

  const std::size_t values = server.values.size();
  EXPECT_THAT([&] { stale.journal->note("large", std::string(50'000, 'x')); }, is_refused);
  EXPECT_EQ(server.values.size(), values);
  EXPECT_THAT([&] { stale.journal->take_over(); }, is_refused);

  successor.journal->append({.number = 1});
  EXPECT_EQ(stale.journal->state().last_commit, 1);
  EXPECT_TRUE(stale.journal->state().notes.empty());
}

}  // namespace
}  // namespace skippr

// Sources that yield records instead of files: databases, brokers and sockets.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/options.h"
#include "connector/intake.h"

namespace skippr {

enum class Flow : std::uint8_t {
  kMore,      ///< More is ready, so a commit can wait.
  kCaughtUp,  ///< Commit now: nothing more is ready, or a sender is waiting for its answer.
  kEnded,     ///< This subscription has nothing more.
};

/// How far a subscription is behind its source.
struct Lag {
  std::int64_t amount = 0;
  /// "bytes" or "messages"
  std::string unit;
};

/// One connection to a source. The engine drops it when a call throws, and a continuous sync
/// subscribes again later if the error is kRetryable.
class Subscription {
 public:
  virtual ~Subscription() = default;

  /// Hands what has arrived to the intake, waiting up to `poll_timeout` for anything at all. It
  /// returns soon, so that the engine can deliver or stop, and with nothing tentative unless with
  /// kMore.
  virtual Flow pump(std::chrono::milliseconds poll_timeout) = 0;

  /// Everything settled so far is durable, and may be confirmed to the source. It follows every
  /// pump that returns kCaughtUp, unless the run replaces, even if there was nothing to commit.
  virtual void acknowledge() {}

  /// Takes the place of pump(), several times a second, while the disk has no room for more.
  virtual void hold_back() {}

  /// Must be cheap.
  virtual std::optional<Lag> lag() const { return std::nullopt; }
};

struct StreamTraits {
  /// Every subscription ends, having handed over all there is. Only then can a policy replace.
  bool is_bounded = false;
  /// With no position, it hands over all there is again. A full refresh needs that.
  bool can_start_over = false;
  /// What it no longer has is meant to leave the tables, so a full refresh loses nothing.
  bool is_authoritative = false;
  /// Nothing else keeps its records, so they commit together, or not at all if too many are bad.
  bool is_all_or_nothing = false;
  /// How long a continuous sync waits after kEnded, unless the pipeline says.
  std::optional<std::chrono::seconds> poll_interval;
};

class StreamSource {
 public:
  virtual ~StreamSource() = default;

  virtual StreamTraits traits() const = 0;

  /// With `once`, the subscription ends when it has handed over what was there as it began. The
  /// intake outlives it.
  virtual std::unique_ptr<Subscription> subscribe(Intake& intake, bool once) = 0;

  /// Declares the streams and adds a sample of each, for `discover`. It must consume, create and
  /// change nothing in the source.
  virtual void preview(Intake& intake) = 0;

  /// Throws if a sync could not start, and else says what it found, for `doctor`. Changes nothing.
  virtual std::string probe(Intake& intake) = 0;

  /// Changes `positions` so that it hands over all of `stream` again, and goes on with any others.
  /// Only if it can start over. By default it has no others.
  virtual void rewind(const std::string& /*stream*/, Positions& positions) const {
    positions.clear();
  }

  /// Removes whatever it has created in the source, for DROP PIPELINE. It may be asked twice.
  virtual void tear_down(const Positions& /*positions*/) {}
};

/// `own`, followed by the options that every source has: `namespace` and the batch sizes.
std::vector<Option> with_source_options(std::vector<Option> own);

/// The table that `namespace` names, or empty. Throws kConfig if it cannot name one.
std::string single_stream(const Options& options);

}  // namespace skippr

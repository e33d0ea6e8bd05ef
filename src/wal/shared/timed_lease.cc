#include "wal/shared/timed_lease.h"

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "base/random.h"
#include "base/sleep.h"
#include "base/stop.h"
#include "base/text.h"
#include "base/time.h"
#include "io/disk.h"
#include "wal/journal.h"
#include "wal/locks.h"

namespace skippr {
namespace {

using Json = nlohmann::json;
using std::chrono::milliseconds;

constexpr const char* kName = "lease";
constexpr int kRenewalsPerTerm = 3;
constexpr milliseconds kPoll{250};
constexpr milliseconds kPartingTime{2000};

/// The value, as docs/format.md has it. One with no holder is free.
struct Claim {
  std::string holder;
  std::string token;
  std::string pid_space;
  std::int64_t pid = 0;
  std::int64_t term_ms = 0;
  std::int64_t expires_at_ms = 0;
  /// Makes each value differ from the last.
  std::uint64_t nonce = random_bits();
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Claim, holder, token, pid_space, pid, term_ms,
                                                expires_at_ms, nonce)

std::string text_of(const Claim& claim) {
  return Json(claim).dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Claim claim_in(const std::optional<SwapStore::Value>& value) try {
  return value ? Json::parse(value->content).get<Claim>() : Claim();
} catch (const Json::exception&) {
  return {};
}

/// The same for all processes that can see each other's ids. Empty if there is no telling.
std::string this_pid_space() try {
  std::error_code hidden;
  const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", hidden);
  const auto boot = read_file("/proc/sys/kernel/random/boot_id");
  return boot && !hidden ? fmt::format("{} {}", trim(*boot), space) : "";
} catch (const Error&) {
  return "";
}

bool is_in_force(const Claim& claim) {
  if (claim.holder.empty() || claim.expires_at_ms < now_millis()) return false;
  const bool is_neighbour = !claim.pid_space.empty() && claim.pid_space == this_pid_space();
  return !is_neighbour || ::kill(static_cast<pid_t>(claim.pid), 0) == 0 || errno != ESRCH;
}

}  // namespace

LeaseWatch::Sighting LeaseWatch::look(SwapStore& store) {
  const auto value = store.read(kName);
  const Claim claim = claim_in(value);
  const auto now = std::chrono::steady_clock::now();
  Sighting seen{.version = value ? value->version : ""};
  const bool is_new = !last_ || last_->version != seen.version;
  if (is_new) unchanged_since_ = now;
  seen.has_changed = last_ && (is_new || last_->has_changed);
  if (is_in_force(claim) && now - unchanged_since_ <= milliseconds(claim.term_ms)) {
    seen.holder = claim.holder;
  }
  return *(last_ = seen);
}

TimedLease::TimedLease(const SwapStoreMaker& make_store, std::chrono::seconds term,
                       const Logger& log, std::stop_token stop)
    : term_(term),
      stop_(std::move(stop)),
      store_(make_store(give_up_.get_token())),
      token_(random_uuid()),
      self_(describe_this_process()) {
  acquire(log);
  renewer_ = std::jthread(std::bind_front(&TimedLease::keep_renewing, this));
}

TimedLease::~TimedLease() {
  const std::jthread alarm([this](const std::stop_token& over) {
    if (sleep_unless_stopped(kPartingTime, over)) give_up_.request_stop();
  });
  renewer_ = {};
  try {
    store_->swap(kName, text_of({}), version_);
  } catch (const std::exception&) {
    // It lapses by itself.
  }
}

void TimedLease::acquire(const Logger& log) {
  const std::stop_callback on_stop(stop_, [this] { give_up_.request_stop(); });
  const Clock::time_point began = Clock::now();
  LeaseWatch watch;
  for (bool is_first = true;; is_first = false) {
    const auto [holder, version, has_changed] = watch.look(*store_);
    if (!holder && try_to_claim(version)) return;
    if (holder && has_changed && Clock::now() - began > kLeaseWait) throw already_running(*holder);
    if (holder && is_first) log.info("waiting for the lease, which {} has", *holder);
    sleep_unless_stopped(kPoll, stop_);
    throw_if_stopped(stop_);
  }
}

bool TimedLease::try_to_claim(const std::string& version) {
  const Clock::time_point asked = Clock::now();
  const std::int64_t term_ms = milliseconds(term_).count();
  const Claim claim{self_, token_, this_pid_space(), ::getpid(), term_ms, now_millis() + term_ms};
  const auto next = store_->swap(kName, text_of(claim), version);
  if (!next) return false;
  version_ = *next;
  safe_until_ = asked + term_;
  return true;
}

void TimedLease::renew() {
  const std::stop_callback on_stop(stop_, [this] { give_up_.request_stop(); });
  extend();
}

void TimedLease::extend() {
  const std::scoped_lock lock(renewing_);
  if (try_to_claim(version_)) return;
  // An earlier renewal may have arrived after it was given up.
  const auto value = store_->read(kName);
  if (value && claim_in(value).token == token_ && try_to_claim(value->version)) return;
  const Error lost = superseded(store_->name_of(kName));
  forfeit(lost);
  throw Error(lost);
}

void TimedLease::confirm() {
  if (const std::scoped_lock lock(failure_mutex_); failure_) throw Error(*failure_);
  if (Clock::now() >= safe_until_.load()) renew();
}

void TimedLease::forfeit(const Error& reason) {
  const std::scoped_lock lock(failure_mutex_);
  if (!failure_) failure_ = reason;
}

void TimedLease::keep_renewing(const std::stop_token& over) {
  while (sleep_unless_stopped(milliseconds(term_) / kRenewalsPerTerm, over)) {
    try {
      extend();
    } catch (const Error& error) {
      // Any other failure matters only if it lasts, and then confirm() meets it too.
      if (error.kind() == ErrorKind::kConflict) return;
    }
  }
}

}  // namespace skippr

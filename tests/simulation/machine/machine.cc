#include "simulation/machine/machine.h"

#include <cerrno>
#include <utility>

namespace skippr::simulation {
namespace {

/// The start of 2020. A file that has the real time seems new, and so is never taken for an orphan.
constexpr std::int64_t kFirstMs = 1'577'836'800'000;

Machine* the_machine = nullptr;

int errno_of(Fault fault) { return fault == Fault::kNoSpace ? ENOSPC : EIO; }

}  // namespace

Machine::Machine(const std::string& root) : world{Storage(root), kFirstMs} {
  world.storage.write_out();
  the_machine = this;
}

Machine::~Machine() { the_machine = nullptr; }

Machine* Machine::current() { return the_machine; }

Machine* Machine::holding(std::string_view path) {
  return the_machine != nullptr && the_machine->world.storage.covers(path) ? the_machine : nullptr;
}

std::optional<Fault> Machine::fate_of(Call call, std::string_view subject) {
  const std::scoped_lock lock(mutex_);
  if (cause_of_death_) return cause_of_death_;
  ++world.now_ms;
  if (!adversary) return std::nullopt;
  if (is_full_ && can_strike(Fault::kNoSpace, call)) return Fault::kNoSpace;
  const std::optional<Fault> fault = adversary(call, subject);
  if (fault == Fault::kPowerLoss || fault == Fault::kCrash) cause_of_death_ = fault;
  if (fault == Fault::kNoSpace) is_full_ = true;
  return fault;
}

int Machine::attempt(Call call, std::string_view path, const Effect& effect) {
  const std::scoped_lock lock(mutex_);
  const std::optional<Fault> fault = fate_of(call, path);
  if (!fault) return effect();
  if (fault == Fault::kLostReply) effect();
  return errno_of(*fault);
}

int Machine::write(std::string_view path, Storage::Inode file, std::size_t offset,
                   std::string_view bytes, const std::function<int(std::string_view)>& write_real) {
  const std::scoped_lock lock(mutex_);
  const std::optional<Fault> fault = fate_of(Call::kWrite, path);
  if (is_dead()) return EIO;
  if (fault) bytes = bytes.substr(0, dice.below(bytes.size()));
  if (!bytes.empty()) {
    if (const int failure = write_real(bytes)) return failure;
    world.storage.file(file).write(offset, bytes);
  }
  return fault ? errno_of(*fault) : 0;
}

int Machine::sync(std::string_view path, Storage::Inode inode) {
  const std::scoped_lock lock(mutex_);
  const std::optional<Fault> fault = fate_of(Call::kSync, path);
  if (!fault) world.storage.sync(inode);
  if (fault == Fault::kFailedSync) world.storage.fail_sync(inode, dice);
  return fault ? EIO : 0;
}

std::optional<Storage::Inode> Machine::find(std::string_view path) {
  const std::scoped_lock lock(mutex_);
  return world.storage.find(path);
}

std::uint64_t Machine::random_bits() {
  const std::scoped_lock lock(mutex_);
  return entropy.bits();
}

std::int64_t Machine::now_ms() {
  const std::scoped_lock lock(mutex_);
  return world.now_ms;
}

void Machine::restore(World saved) {
  world = std::move(saved);
  world.storage.write_out();
  cause_of_death_.reset();
  is_full_ = false;
}

bool Machine::restart() {
  is_full_ = false;
  const bool lost_power = std::exchange(cause_of_death_, std::nullopt) == Fault::kPowerLoss;
  if (lost_power) lose_power();
  return lost_power;
}

void Machine::lose_power() {
  world.storage.lose_power(dice);
  world.storage.write_out();
}

}  // namespace skippr::simulation

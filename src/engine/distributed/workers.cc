#include "engine/distributed/workers.h"

#include <utility>

#include "base/stop.h"

namespace skippr {

Workers::Ticket Workers::submit(std::string task) {
  const std::scoped_lock lock(mutex_);
  orders_.emplace_back(++last_ticket_, std::move(task));
  outcomes_.try_emplace(last_ticket_);
  changed_.notify_all();
  return last_ticket_;
}

bool Workers::is_done(Ticket ticket) {
  const std::scoped_lock lock(mutex_);
  return outcomes_.at(ticket).has_value();
}

std::string Workers::await(Ticket ticket, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] { return outcomes_.at(ticket).has_value(); });
  throw_if_stopped(stop);
  auto outcome = std::move(outcomes_.extract(ticket).mapped()).value();
  if (!outcome) throw Error(outcome.error());
  return *std::move(outcome);
}

void Workers::cancel(Ticket ticket) {
  const std::scoped_lock lock(mutex_);
  const auto wanted = outcomes_.extract(ticket);
  if (!wanted || wanted.mapped()) return;
  orders_.emplace_back(ticket);
  changed_.notify_all();
}

std::optional<Workers::Order> Workers::next_order() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_closed_ || !orders_.empty(); });
  if (orders_.empty()) return std::nullopt;
  Order order = std::move(orders_.front());
  orders_.pop_front();
  return order;
}

void Workers::finish(Ticket ticket, std::expected<std::string, Error> outcome) {
  const std::scoped_lock lock(mutex_);
  const auto wanted = outcomes_.find(ticket);
  if (wanted == outcomes_.end() || wanted->second) return;
  wanted->second = std::move(outcome);
  changed_.notify_all();
}

void Workers::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  changed_.notify_all();
}

}  // namespace skippr

#include "cuda/event_timer.hpp"

namespace einloom::detail::cuda {
namespace {

struct DestroyEvent {
  // This fails only once the driver has shut down, and the event is gone then.
  void operator()(CUevent event) const { driver().destroy_event(event); }
};

using Event = std::unique_ptr<CUevent_st, DestroyEvent>;

Event make_event(CUcontext context) {
  const ScopedContext scope(context);
  CUevent event = nullptr;
  check(driver().create_event(&event, CU_EVENT_DEFAULT), "create an event");
  return Event(event);
}

class EventTimer final : public Timer {
 public:
  explicit EventTimer(CUcontext context)
      : context_(context), start_(make_event(context)), stop_(make_event(context)) {}

  void start(Stream stream) override { record(start_, stream); }
  void stop(Stream stream) override { record(stop_, stream); }

  std::optional<double> seconds() override {
    const ScopedContext scope(context_);
    const BesideCaptures permit;
    float milliseconds = 0;
    const CUresult result = driver().elapsed_time(&milliseconds, start_.get(), stop_.get());
    return result == CUDA_SUCCESS ? std::optional(1e-3 * milliseconds) : std::nullopt;
  }

 private:
  void record(const Event& event, Stream stream) const {
    const ScopedContext scope(context_);
    check(driver().record_event(event.get(), stream), "record an event");
  }

  CUcontext context_;
  Event start_;
  Event stop_;
};

}  // namespace

std::unique_ptr<Timer> make_event_timer(CUcontext context) {
  return std::make_unique<EventTimer>(context);
}

}  // namespace einloom::detail::cuda

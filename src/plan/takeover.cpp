#include "plan/takeover.hpp"

#include <pthread.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "einloom/einsum.hpp"
#include "plan/plan_cache.hpp"
#include "support/access.hpp"
#include "support/log.hpp"

namespace einloom {
namespace detail {
namespace {

// A compilation takes about half a second of a core that is mostly idle, and saves a fifth of the
// GPU's time from then on.
constexpr double kSecondsToRepay = 0.1;
constexpr std::uint64_t kLeastCalls = 3;

// No lock guards these, since a forked child could inherit it locked.
std::atomic<int> compilations_under_way = 0;
std::atomic<bool> may_compile = true;

// The main thread's own objects are destroyed before any static one, NVRTC's too.
struct ExitHook {
  ~ExitHook() { finish_background_compilation(); }
};

[[gnu::constructor]] void prepare_for_exit_and_fork() {
  if (gettid() == getpid()) {
    thread_local const ExitHook hook;
  }
  pthread_atfork(nullptr, nullptr, [] { compilations_under_way = 0; });
}

// Each calling thread has at most one compilation under way, and waits for it when it ends.
class Background {
 public:
  ~Background() { forget_if_forked(); }

  bool is_busy() {
    forget_if_forked();
    return job_ && job_->wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  }

  template <class Job>
  void start(Job job) {
    job_ = std::make_unique<std::future<void>>(std::async(std::launch::async, std::move(job)));
    process_ = getpid();
  }

 private:
  // A forked child has no such thread to wait for.
  void forget_if_forked() {
    if (job_ && process_ != getpid()) {
      [[maybe_unused]] const auto* leaked = job_.release();
    }
  }

  std::unique_ptr<std::future<void>> job_;
  pid_t process_ = 0;
};

PlanRequest specialized_request(const PlanState& builtin) {
  PlanRequest request = builtin.request;
  request.preference.set_jit_mode(JitMode::Default);
  return request;
}

void start_race(const Context& context, const PlanState& builtin, Tuner::Candidates rivals,
                Succession& succession) {
  succession.race = std::make_unique<Tuner>(*Access::gpu(context), std::move(rivals),
                                            builtin.request.task->signature);
  succession.has_race = true;
}

void race_with_specialized(const Context& context, const PlanState& builtin,
                           const PlanState& specialized) {
  Takeover& takeover = builtin.takeover;
  const auto& incumbent =
      takeover.has_structure_kernel
          ? takeover.with_structure_kernel[takeover.structure->succession.race->fastest()]
          : builtin.gpu->candidates()[0];
  takeover.declines_slowly = specialized.declines_slowly;
  start_race(context, builtin, {incumbent, specialized.gpu->candidates()[0]}, takeover.succession);
}

void compile_specialized(const Context& context, const PlanState& builtin) {
  race_with_specialized(context, builtin,
                        *Access::plans(context).find_or_make(specialized_request(builtin)));
  log(LogLevel::Info, "specialized kernels take over ", builtin.request.task->signature,
      " if they prove faster");
}

// The built-in program, and the same with the kernel of its structure.
Tuner::Candidates load_with_structure_kernel(const Context& context, const PlanState& builtin) {
  const auto& own = builtin.gpu->candidates()[0];
  return {own, Access::gpu(context)->load(own->program().with_structure_kernel(), builtin.arch())};
}

void compile_structure(const Context& context, const PlanState& builtin) {
  start_race(context, builtin, load_with_structure_kernel(context, builtin),
             builtin.takeover.structure->succession);
  log(LogLevel::Info, "one kernel takes over all that has the structure of ",
      builtin.request.task->signature, " if it proves faster");
}

using Compile = void (*)(const Context&, const PlanState&);

void compile_or_warn(Compile compile, const Context& context, const PlanState& builtin) {
  ++compilations_under_way;
  try {
    if (may_compile) {
      compile(context, builtin);
    }
  } catch (const std::exception& error) {
    log(LogLevel::Warning, "built-in kernels stay in use: ", error.what());
  }
  --compilations_under_way;
}

void count_call(const Context& context, const Plan& builtin, Succession& succession,
                Compile compile) {
  thread_local Background background;
  const bool has_recurred = ++succession.calls >= kLeastCalls;
  const double seconds = succession.predicted_seconds += Access::state(builtin).predicted_seconds;
  if (has_recurred && seconds >= kSecondsToRepay && !succession.is_handed_over &&
      !background.is_busy() && !succession.is_handed_over.exchange(true)) {
    try {
      background.start([=] { compile_or_warn(compile, context, Access::state(builtin)); });
    } catch (const std::system_error& error) {
      log(LogLevel::Warning, "built-in kernels stay in use: ", error.what());
    }
  }
}

}  // namespace

void prepare_takeover(const Context& context, const PlanState& builtin) {
  Takeover& takeover = builtin.takeover;
  if (!builtin.gpu || takeover.succession.is_handed_over) {
    return;
  }
  PlanCache& plans = Access::plans(context);
  std::call_once(takeover.finds_structure, [&] {
    if (std::optional<KernelSpec> kernel =
            builtin.gpu->candidates()[0]->program().structure_kernel()) {
      takeover.structure =
          plans.structures().find_or_add(std::move(*kernel), *builtin.request.task);
    }
  });
  const PlanCache::State found = plans.find(specialized_request(builtin));
  if (found && !takeover.succession.is_handed_over.exchange(true)) {
    race_with_specialized(context, builtin, *found);
  }
}

Kernels kernels_for_now(const Context& context, const Plan& builtin) {
  const PlanState& state = Access::state(builtin);
  Takeover& takeover = state.takeover;
  if (takeover.succession.has_race) {
    return {.tuner = takeover.succession.race.get(), .declines_slowly = takeover.declines_slowly};
  }
  if (!state.gpu) {
    return state.own_kernels();
  }
  count_call(context, builtin, takeover.succession, compile_specialized);
  if (!takeover.structure || !takeover.structure->has_several_tasks) {
    return state.own_kernels();
  }
  Succession& shared = takeover.structure->succession;
  if (!shared.has_race) {
    count_call(context, builtin, shared, compile_structure);
  } else if (!takeover.has_structure_kernel && !takeover.loads_structure_kernel.exchange(true)) {
    takeover.with_structure_kernel = load_with_structure_kernel(context, state);
    takeover.has_structure_kernel = true;
  }
  return takeover.has_structure_kernel ? Kernels{shared.race.get(), &takeover.with_structure_kernel}
                                       : state.own_kernels();
}

}  // namespace detail

void finish_background_compilation() {
  detail::may_compile = false;
  while (detail::compilations_under_way > 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace einloom

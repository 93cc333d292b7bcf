// rtrv for C++17: move-only owners, typed events and std::chrono over rtrv.h. MIT OR Apache-2.0.
//
// rtrv.h describes each call. An error throws rtrv::Error, or without exceptions prints and aborts.
// Events never throw: their errors are outcomes.

#ifndef RTRV_HPP
#define RTRV_HPP

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "rtrv.h"

namespace rtrv {

using Duration = std::chrono::nanoseconds;
// On Linux, steady_clock is CLOCK_MONOTONIC.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using Key = std::uint64_t;

// An event that Spec::event found by name.
enum class EventId : std::uint16_t {};

enum class Driver {
    Thread = RTRV_DRIVER_THREAD,
    Descriptor = RTRV_DRIVER_DESCRIPTOR,
    Manual = RTRV_DRIVER_MANUAL,
};

enum class Alarm { Default = RTRV_ALARM_DEFAULT, Timerfd = RTRV_ALARM_TIMERFD, Futex = RTRV_ALARM_FUTEX };

enum class Arming {
    Default = RTRV_ARMING_DEFAULT,
    Lazy = RTRV_ARMING_LAZY,
    Eager = RTRV_ARMING_EAGER,
    Poll = RTRV_ARMING_POLL,
};

enum class Recovery { Latch = RTRV_RECOVERY_LATCH, Restart = RTRV_RECOVERY_RESTART };

enum class Kind {
    Deadline = RTRV_KIND_DEADLINE,
    Event = RTRV_KIND_EVENT,
    Capacity = RTRV_KIND_CAPACITY,
    Value = RTRV_KIND_VALUE,
};

enum class Verdict {
    Ok = RTRV_VERDICT_OK,
    Pending = RTRV_VERDICT_PENDING,
    Violated = RTRV_VERDICT_VIOLATED,
    Incomplete = RTRV_VERDICT_INCOMPLETE,
    Unwatched = RTRV_VERDICT_UNWATCHED,
};

enum class Outcome {
    Ignored = RTRV_OUTCOME_IGNORED,
    Accepted = RTRV_OUTCOME_ACCEPTED,
    Skipped = RTRV_OUTCOME_SKIPPED,
    Violation = RTRV_OUTCOME_VIOLATION,
    Stale = RTRV_OUTCOME_STALE,
    Future = RTRV_OUTCOME_FUTURE,
    Held = RTRV_OUTCOME_HELD,
    Mistyped = RTRV_OUTCOME_MISTYPED,
    // The errors. NoMonitor is that of a monitor that was moved from.
    NoMonitor = RTRV_ERROR_NULL,
    UnknownEvent = RTRV_ERROR_UNKNOWN_EVENT,
    NegativeTime = RTRV_ERROR_NEGATIVE_TIME,
    Internal = RTRV_ERROR_INTERNAL,
};

enum class Delivery {
    Sent = RTRV_DELIVERY_SENT,
    Unwatched = RTRV_DELIVERY_UNWATCHED,
    Lost = RTRV_DELIVERY_LOST,
    Mistyped = RTRV_DELIVERY_MISTYPED,
    // The errors. NoProducer is that of a producer that was moved from.
    NoProducer = RTRV_ERROR_NULL,
    UnknownEvent = RTRV_ERROR_UNKNOWN_EVENT,
    NegativeTime = RTRV_ERROR_NEGATIVE_TIME,
    Internal = RTRV_ERROR_INTERNAL,
};

enum class Acceptance {
    Now = RTRV_ACCEPTANCE_NOW,
    Later = RTRV_ACCEPTANCE_LATER,
    Never = RTRV_ACCEPTANCE_NEVER,
    Unwatched = RTRV_ACCEPTANCE_UNWATCHED,
};

enum class Supervision {
    None = RTRV_SUPERVISION_NONE,
    Attached = RTRV_SUPERVISION_ATTACHED,
    Lost = RTRV_SUPERVISION_LOST,
};

class Error : public std::runtime_error {
public:
    explicit Error(int status) : std::runtime_error(rtrv_error_message(status)), status_(status) {}
    // An rtrv_status.
    int status() const noexcept { return status_; }

private:
    int status_;
};

namespace detail {

inline int check(int result) {
    if (result < 0) {
#ifdef __cpp_exceptions
        throw Error(result);
#else
        std::fprintf(stderr, "rtrv: %s\n", rtrv_error_message(result));
        std::abort();
#endif
    }
    return result;
}

template <class T> std::optional<T> given(rtrv_status status, const T &value) {
    return check(status) == RTRV_OK ? std::optional<T>(value) : std::nullopt;
}

struct Destroy {
    void operator()(rtrv_spec *handle) const noexcept { rtrv_spec_destroy(handle); }
    void operator()(rtrv_runtime *handle) const noexcept { rtrv_runtime_destroy(handle); }
    void operator()(rtrv_monitor *handle) const noexcept { rtrv_monitor_destroy(handle); }
    void operator()(rtrv_observer *handle) const noexcept { rtrv_observer_destroy(handle); }
    void operator()(rtrv_producer *handle) const noexcept { rtrv_producer_destroy(handle); }
    void operator()(rtrv_watchdog *handle) const noexcept { rtrv_watchdog_destroy(handle); }
};

template <class Handle> class Owner {
public:
    // For the calls of rtrv.h. It is null after a move.
    Handle *get() const noexcept { return handle_.get(); }

protected:
    template <class Make, class... Arguments> void create(Make make, Arguments... arguments) {
        Handle *handle = nullptr;
        check(make(arguments..., &handle));
        handle_.reset(handle);
    }

private:
    std::unique_ptr<Handle, Destroy> handle_;
};

template <class Write, class... Arguments> std::string print(Write write, Arguments... arguments) {
    for (std::string text(256, '\0');;) {
        const auto length = static_cast<std::size_t>(check(write(arguments..., text.data(), text.size())));
        const bool fits = length < text.size();
        text.resize(fits ? length : 2 * length);
        if (fits) return text;
    }
}

inline std::optional<Duration> span(std::int64_t nanos) noexcept {
    return nanos == RTRV_NO_TIME ? std::nullopt : std::optional<Duration>(nanos);
}

inline const Key *pointer(const std::optional<Key> &key) noexcept { return key ? &*key : nullptr; }

} // namespace detail

inline std::string_view view(rtrv_text text) noexcept { return {text.data, text.length}; }

// What violations and warnings have in common. Their names live as long as rtrv.h says.
template <class Raw> struct Report {
    Raw raw;

    std::string_view monitor() const noexcept { return view(raw.monitor); }
    Instant time() const noexcept { return Instant(Duration(raw.time_ns)); }
    std::optional<Key> key() const noexcept { return raw.has_key ? std::optional<Key>(raw.key) : std::nullopt; }
};

struct Violation : Report<rtrv_violation> {
    Kind kind() const noexcept { return static_cast<Kind>(raw.kind); }
    std::string_view event() const noexcept { return view(raw.event); }
    std::string_view state() const noexcept { return view(raw.state); }
    std::string_view variables() const noexcept { return view(raw.variables); }
    std::optional<Duration> late() const noexcept { return detail::span(raw.late_ns); }
    // These two allocate. rtrv_violation_format on `raw` does not.
    std::string to_string() const { return detail::print(rtrv_violation_format, &raw); }
    std::string explanation() const { return detail::print(rtrv_violation_explain, &raw); }
};

struct Warning : Report<rtrv_warning> {
    std::string_view text() const noexcept { return view(raw.text); }
    std::string to_string() const { return detail::print(rtrv_warning_format, &raw); }
};

struct Window {
    Instant from;
    std::optional<Instant> until;
};

struct Guidance {
    Acceptance acceptance;
    // For Acceptance::Now and Acceptance::Later.
    std::optional<Window> window;
};

// A compiled spec. `Event` is the enum from `rtrv compile --emit c`, or EventId.
template <class Event = EventId> class Spec : public detail::Owner<rtrv_spec> {
public:
    // For a table that lasts as long as the process.
    template <std::size_t Size> static Spec from_static(const unsigned char (&table)[Size]) {
        return made(rtrv_spec_from_static, table, Size);
    }
    static Spec from_bytes(const void *table, std::size_t size) { return made(rtrv_spec_from_bytes, table, size); }
    static Spec load(const std::string &path) { return made(rtrv_spec_load, path.c_str()); }

    Event event(const std::string &name) const {
        return static_cast<Event>(detail::check(rtrv_spec_event(get(), name.c_str())));
    }

    std::string_view name(Event event) const {
        rtrv_text text{};
        detail::check(rtrv_spec_event_name(get(), static_cast<int>(event), &text));
        return view(text);
    }

private:
    Spec() = default;

    template <class... Arguments> static Spec made(Arguments... arguments) {
        Spec spec;
        spec.create(arguments...);
        return spec;
    }
};

// Feeds systemd's watchdog until it is destroyed. It comes from Runtime::feed_watchdog.
class Watchdog : public detail::Owner<rtrv_watchdog> {
public:
    Duration period() const {
        std::int64_t nanos = 0;
        detail::check(rtrv_watchdog_period(get(), &nanos));
        return Duration(nanos);
    }

private:
    friend class Runtime;
    explicit Watchdog(const rtrv_runtime *runtime) { create(rtrv_runtime_feed_watchdog, runtime); }
};

// The fields of rtrv_runtime_options. Zero means the default.
struct RuntimeOptions {
    Driver driver = Driver::Thread;
    int priority = 0;
    bool allow_degraded = false;
    std::optional<int> cpu{};
    Alarm alarm = Alarm::Default;
    Arming arming = Arming::Default;
    std::uint32_t queue_capacity = 0;
    Duration poll_period{};
    Duration spin{};
};

class Runtime : public detail::Owner<rtrv_runtime> {
public:
    explicit Runtime(const RuntimeOptions &options = {}) {
        rtrv_runtime_options raw{};
        raw.driver = static_cast<int>(options.driver);
        raw.priority = options.priority;
        raw.allow_degraded = options.allow_degraded;
        raw.pin = options.cpu.has_value();
        raw.cpu = options.cpu.value_or(0);
        raw.alarm = static_cast<int>(options.alarm);
        raw.arming = static_cast<int>(options.arming);
        raw.queue_capacity = options.queue_capacity;
        raw.poll_period_ns = options.poll_period.count();
        raw.spin_ns = options.spin.count();
        create(rtrv_runtime_create, &raw);
    }

    rtrv_runtime_info info() const {
        rtrv_runtime_info found{};
        detail::check(rtrv_runtime_get_info(get(), &found));
        return found;
    }

    std::vector<int> cpus() const {
        std::vector<int> all;
        for (int cpu = 0; detail::check(rtrv_runtime_cpu(get(), all.size(), &cpu)) == RTRV_OK;) all.push_back(cpu);
        return all;
    }

    Instant now() const {
        std::int64_t nanos = 0;
        detail::check(rtrv_runtime_now(get(), &nanos));
        return Instant(Duration(nanos));
    }

    std::optional<Violation> pop_violation() const { return next<Violation>(rtrv_runtime_pop_violation); }
    std::optional<Warning> pop_warning() const { return next<Warning>(rtrv_runtime_pop_warning); }
    std::optional<Violation> wait_violation(Duration timeout) const {
        return next<Violation>(rtrv_runtime_wait_violation, timeout.count());
    }
    std::optional<Warning> wait_warning(Duration timeout) const {
        return next<Warning>(rtrv_runtime_wait_warning, timeout.count());
    }

    // Owns `handler`, which takes a const Violation &. As in a std::thread, an exception from it terminates.
    template <class Handler> void set_handler(Handler handler) {
        const auto call = [](const rtrv_violation *raw, void *context) noexcept {
            (*static_cast<Handler *>(context))(Violation{{*raw}});
        };
        const auto release = [](void *context) noexcept { delete static_cast<Handler *>(context); };
        detail::check(rtrv_runtime_set_handler(get(), call, new Handler(std::move(handler)), release));
    }
    void clear_handler() { detail::check(rtrv_runtime_clear_handler(get())); }

    Supervision supervision() const {
        return static_cast<Supervision>(detail::check(rtrv_runtime_supervision(get())));
    }

    [[nodiscard]] std::optional<Watchdog> feed_watchdog() const {
        Watchdog watchdog(get());
        return watchdog.get() ? std::optional(std::move(watchdog)) : std::nullopt;
    }

    // For Driver::Descriptor.
    int descriptor() const { return detail::check(rtrv_runtime_descriptor(get())); }
    std::optional<Violation> service() { return next<Violation>(rtrv_runtime_service); }

    // For Driver::Manual.
    void advance(Duration span) { detail::check(rtrv_runtime_advance(get(), span.count())); }
    void advance_to(Instant time) { detail::check(rtrv_runtime_advance_to(get(), time.time_since_epoch().count())); }
    void advance_without_alarms(Duration span) {
        detail::check(rtrv_runtime_advance_without_alarms(get(), span.count()));
    }

private:
    template <class T, class Read, class... Arguments> std::optional<T> next(Read read, Arguments... arguments) const {
        T report{};
        return detail::given(read(get(), arguments..., &report.raw), report);
    }
};

class Observer : public detail::Owner<rtrv_observer> {
public:
    explicit Observer(const rtrv_monitor *monitor) { create(rtrv_observer_create, monitor); }

    // Those of the spec's monitor at `index`, if it has that many.
    std::optional<rtrv_margins> margins(std::size_t index) const {
        rtrv_margins found{};
        return detail::given(rtrv_observer_margins(get(), index, &found), found);
    }

    void save_recording(const std::string &path) const {
        detail::check(rtrv_observer_save_recording(get(), path.c_str()));
    }

    std::optional<Error> take_save_error() const {
        const rtrv_status status = rtrv_observer_take_save_error(get());
        return status == RTRV_OK ? std::nullopt : std::optional<Error>(Error(status));
    }
};

// The OpenMetrics text for several observers: open_metrics({first.get(), second.get()}).
inline std::string open_metrics(const std::vector<rtrv_observer *> &observers) {
    return detail::print(rtrv_open_metrics, observers.data(), observers.size());
}

inline std::string open_metrics(const Observer &observer) {
    return open_metrics(std::vector<rtrv_observer *>{observer.get()});
}

// The fields of rtrv_monitor_options.
struct MonitorOptions {
    Recovery recovery = Recovery::Latch;
    bool shared = false;
    bool margins = false;
    std::uint32_t record = 0;
    Duration grace{};
    std::optional<std::string> save_on_violation{};
};

// It takes only its spec's events. Destroying it stops it.
template <class Event = EventId> class Monitor : public detail::Owner<rtrv_monitor> {
public:
    Monitor(const Runtime &runtime, const Spec<Event> &spec, const MonitorOptions &options = {}) {
        rtrv_monitor_options raw{};
        raw.recovery = static_cast<int>(options.recovery);
        raw.shared = options.shared;
        raw.margins = options.margins;
        raw.record = options.record;
        raw.grace_ns = options.grace.count();
        raw.save_on_violation = options.save_on_violation ? options.save_on_violation->c_str() : nullptr;
        create(rtrv_monitor_create, runtime.get(), spec.get(), &raw);
    }

    Outcome event(Event which) noexcept {
        return static_cast<Outcome>(rtrv_monitor_event(get(), static_cast<int>(which)));
    }
    Outcome event(Event which, Key key) noexcept {
        return static_cast<Outcome>(rtrv_monitor_event_keyed(get(), static_cast<int>(which), key));
    }
    Outcome event_at(Event which, std::optional<Key> key, Instant stamp) noexcept {
        const std::int64_t nanos = stamp.time_since_epoch().count();
        return static_cast<Outcome>(rtrv_monitor_event_at(get(), static_cast<int>(which), detail::pointer(key), nanos));
    }

    // An event with fields, as the struct that its generated header has.
    template <class Fields, class = decltype(Fields::rtrv_event)>
    Outcome event(const Fields &fields, std::optional<Key> key = {}, std::optional<Instant> stamp = {}) noexcept {
        const auto values = fields.rtrv_values();
        return event_with(Fields::rtrv_event, key, stamp, values.data(), values.size());
    }
    // The same for a loaded table, with one value for each field.
    Outcome event_with(Event which, std::optional<Key> key, std::optional<Instant> stamp, const rtrv_value *values,
                       std::size_t count) noexcept {
        const std::int64_t nanos = stamp ? stamp->time_since_epoch().count() : 0;
        return static_cast<Outcome>(rtrv_monitor_event_with(get(), static_cast<int>(which), detail::pointer(key),
                                                            stamp ? &nanos : nullptr, values, count));
    }

    // Sleeps as a periodic loop does, and first moves the alarm past the next cycle.
    void sleep_until(Instant instant) {
        detail::check(rtrv_monitor_sleep_until(get(), instant.time_since_epoch().count()));
    }

    void start() { detail::check(rtrv_monitor_start(get())); }
    void pause() { detail::check(rtrv_monitor_pause(get())); }
    void resume() { detail::check(rtrv_monitor_resume(get())); }
    void reset() { detail::check(rtrv_monitor_reset(get())); }
    void stop() { detail::check(rtrv_monitor_stop(get())); }
    void release(Key key) { detail::check(rtrv_monitor_release(get(), key)); }
    Verdict verdict() { return static_cast<Verdict>(detail::check(rtrv_monitor_verdict(get()))); }

    std::optional<Duration> time_left(std::optional<Key> key = std::nullopt) const {
        std::int64_t nanos = RTRV_NO_TIME;
        detail::check(rtrv_monitor_time_left(get(), detail::pointer(key), &nanos));
        return detail::span(nanos);
    }

    Guidance acceptance(Event which, std::optional<Key> key = std::nullopt) {
        rtrv_window raw{};
        const int answer = rtrv_monitor_acceptance(get(), static_cast<int>(which), detail::pointer(key), &raw);
        Guidance guidance{static_cast<Acceptance>(detail::check(answer)), std::nullopt};
        if (const auto from = detail::span(raw.from_ns)) {
            guidance.window = Window{Instant(*from), std::nullopt};
            if (const auto until = detail::span(raw.until_ns)) guidance.window->until = Instant(*until);
        }
        return guidance;
    }

    Observer observer() const { return Observer(get()); }
};

// Sends events to the monitors of `rtrv serve`. Without a `name`, reports give it that of its program.
template <class Event = EventId> class Producer : public detail::Owner<rtrv_producer> {
public:
    Producer(const std::string &server, const Spec<Event> &spec, const std::optional<std::string> &name = {}) {
        create(rtrv_producer_connect, server.c_str(), name ? name->c_str() : nullptr, spec.get());
    }

    Delivery event(Event which) noexcept {
        return static_cast<Delivery>(rtrv_producer_event(get(), static_cast<int>(which)));
    }
    Delivery event(Event which, Key key) noexcept {
        return static_cast<Delivery>(rtrv_producer_event_keyed(get(), static_cast<int>(which), key));
    }
    Delivery event_at(Event which, std::optional<Key> key, Instant stamp) noexcept {
        const std::int64_t nanos = stamp.time_since_epoch().count();
        return static_cast<Delivery>(rtrv_producer_event_at(get(), static_cast<int>(which), detail::pointer(key), nanos));
    }

    // An event with fields, as the struct that its generated header has.
    template <class Fields, class = decltype(Fields::rtrv_event)>
    Delivery event(const Fields &fields, std::optional<Key> key = {}, std::optional<Instant> stamp = {}) noexcept {
        const auto values = fields.rtrv_values();
        return event_with(Fields::rtrv_event, key, stamp, values.data(), values.size());
    }
    // The same for a loaded table, with one value for each field.
    Delivery event_with(Event which, std::optional<Key> key, std::optional<Instant> stamp, const rtrv_value *values,
                        std::size_t count) noexcept {
        const std::int64_t nanos = stamp ? stamp->time_since_epoch().count() : 0;
        return static_cast<Delivery>(rtrv_producer_event_with(get(), static_cast<int>(which), detail::pointer(key),
                                                              stamp ? &nanos : nullptr, values, count));
    }

    bool is_watched() const noexcept { return rtrv_producer_is_watched(get()); }
    std::uint64_t lost() const noexcept { return rtrv_producer_lost(get()); }
    // Why it is not watched. It is empty if it is, or if the server is only missing.
    std::string refusal() const { return detail::print(rtrv_producer_refusal, get()); }
};

namespace thread {

inline void set_priority(int priority) { detail::check(rtrv_thread_set_priority(priority)); }
inline void set_deadline(Duration runtime, Duration deadline, Duration period) {
    detail::check(rtrv_thread_set_deadline(runtime.count(), deadline.count(), period.count()));
}
inline void pin_to_cpu(int cpu) { detail::check(rtrv_thread_pin_to_cpu(cpu)); }
inline void touch_stack(std::size_t bytes) { detail::check(rtrv_thread_touch_stack(bytes)); }

// Returns whether later mappings are locked too.
inline bool lock_memory() {
    bool future = false;
    detail::check(rtrv_thread_lock_memory(&future));
    return future;
}

} // namespace thread
} // namespace rtrv

#endif // RTRV_HPP

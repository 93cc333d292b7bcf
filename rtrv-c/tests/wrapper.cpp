// Drives rtrv.hpp, and through it rtrv.h. Under valgrind it also shows that each order of teardown is sound.
// Usage: wrapper TABLE FOLDER, with the table of wrapper.rtrv and a folder to write in.
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>
#include <type_traits>

#include <rtrv.hpp>

#include "valued.h"
#include "wrapper.h"

using namespace std::chrono_literals;
using rtrv::Instant;
using rtrv::Outcome;
using wrapper::Event;
using Monitor = rtrv::Monitor<Event>;

static_assert(!std::is_copy_constructible_v<Monitor> && std::is_nothrow_move_assignable_v<Monitor>);
static_assert(!std::is_copy_constructible_v<rtrv::Runtime> && std::is_nothrow_move_constructible_v<rtrv::Runtime>);
static_assert(!std::is_constructible_v<Monitor, rtrv::Runtime &, rtrv::Spec<> &>);

#define EXPECT(condition) ((condition) ? void() : fail(__LINE__, #condition))

namespace {

[[noreturn]] void fail(int line, const char *condition) {
    std::fprintf(stderr, "wrapper.cpp:%d: expected %s\n", line, condition);
    std::abort();
}

template <class Action> int refusal(Action action) {
    try {
        action();
    } catch (const rtrv::Error &error) {
        return error.status();
    }
    return RTRV_OK;
}

bool contains(const std::string &text, const char *part) { return text.find(part) != std::string::npos; }

// A copy, so that a table freed too soon shows.
rtrv::Spec<Event> spec() { return rtrv::Spec<Event>::from_bytes(wrapper_table, sizeof wrapper_table); }

rtrv::Runtime manual() { return rtrv::Runtime({rtrv::Driver::Manual}); }

void reports_outlive_their_monitor() {
    auto runtime = manual();
    {
        Monitor monitor(runtime, spec());
        monitor.start();
        runtime.advance(9ms);
        EXPECT(monitor.event(Event::Beat) == Outcome::Accepted);
        runtime.advance(1ms);
        EXPECT(monitor.event(Event::Beat) == Outcome::Violation);
        EXPECT(monitor.verdict() == rtrv::Verdict::Violated);
    }
    const auto warning = runtime.pop_warning().value();
    EXPECT(warning.text() == "close" && warning.time() == Instant(9ms) && contains(warning.to_string(), "Alive"));
    const auto found = runtime.wait_violation(rtrv::Duration::max()).value();
    EXPECT(found.kind() == rtrv::Kind::Event && found.event() == "beat" && found.state() == "Up");
    EXPECT(!found.key() && !found.late() && contains(found.to_string(), found.explanation().c_str()));

    rtrv_text name{};
    rtrv_window window{};
    std::int64_t nanos = 0;
    EXPECT(rtrv_violation_clock(&found.raw, 0, &name, &nanos) == RTRV_OK && rtrv::view(name) == "x" && nanos == 1000000);
    EXPECT(rtrv_violation_clock(&found.raw, 1, &name, &nanos) == RTRV_NONE);
    EXPECT(rtrv_violation_expected(&found.raw, 0, &name, &window) == RTRV_OK && window.from_ns == 11000000);
    EXPECT(rtrv_violation_missed_by(&found.raw, &nanos) == RTRV_OK && nanos == 1000000);
    EXPECT(!runtime.pop_violation() && !runtime.wait_violation(0ms));
}

void control_and_guidance(bool shared) {
    auto runtime = manual();
    Monitor monitor(runtime, spec(), {rtrv::Recovery::Latch, shared});
    EXPECT(!monitor.time_left() && !monitor.acceptance(Event::Beat).window);
    monitor.start();
    const auto [acceptance, window] = monitor.acceptance(Event::Beat);
    EXPECT(acceptance == rtrv::Acceptance::Later && window->from == Instant(2ms) && window->until == Instant(10ms + 1ns));
    monitor.pause();
    runtime.advance_to(Instant(1s));
    monitor.resume();
    EXPECT(monitor.event(Event::Request, 7) == Outcome::Accepted && monitor.time_left(7) < monitor.time_left(8));
    monitor.release(7);
    EXPECT(monitor.event_at(Event::Request, 9, Instant(2s)) == Outcome::Future);
    EXPECT(monitor.event_at(Event::Request, 9, Instant(1ms)) == Outcome::Stale);
    EXPECT(monitor.event_at(Event::Request, 9, runtime.now()) == Outcome::Accepted);
    runtime.advance_without_alarms(6ms);
    monitor.reset();
    EXPECT(runtime.pop_violation().value().key() == 9u && !runtime.pop_violation());

    const Monitor moved = std::move(monitor);
    EXPECT(monitor.event(Event::Beat) == Outcome::NoMonitor);
    EXPECT(refusal([&] { monitor.stop(); }) == RTRV_ERROR_NULL);
    EXPECT(refusal([&] { runtime.advance(-1ns); }) == RTRV_ERROR_NEGATIVE_TIME);
}

void an_observer_outlives_everything(const std::string &table, const std::string &folder) {
    const auto observer = [&] {
        auto runtime = manual();
        const auto loaded = rtrv::Spec<>::load(table);
        EXPECT(loaded.name(loaded.event("response")) == "response");
        rtrv::MonitorOptions options;
        options.margins = true;
        options.recovery = rtrv::Recovery::Restart;
        options.grace = 1ms;
        options.save_on_violation = folder + "/first.rtr";
        rtrv::Monitor monitor(runtime, loaded, options);
        monitor.start();
        runtime.advance(4ms);
        monitor.event(loaded.event("beat"));
        runtime.advance(10500us);
        EXPECT(!runtime.pop_violation());
        runtime.advance(1ms);
        EXPECT(monitor.event(loaded.event("beat")) == Outcome::Held);
        EXPECT(monitor.event(loaded.event("beat")) == Outcome::Held);
        EXPECT(runtime.pop_violation());
        runtime.advance(1ms);
        EXPECT(monitor.observer().margins(0).value().skipped == 1);
        return monitor.observer();
    }();
    const auto margins = observer.margins(0).value();
    EXPECT(margins.accepted == 1 && margins.violations == 1 && margins.least_slack_ns == 6000000);
    EXPECT(margins.slack_histogram[13] == 1 && !observer.margins(2));
    const auto metrics = rtrv::open_metrics(observer);
    EXPECT(contains(metrics, "monitor=\"Alive\"} 1\n") && contains(metrics, "# EOF\n"));
    observer.save_recording(folder + "/now.rtr");
    EXPECT(!observer.take_save_error() && std::filesystem::exists(folder + "/first.rtr"));
    EXPECT(refusal([&] { observer.save_recording(folder + "/missing/now.rtr"); }) == RTRV_ERROR_FILE);
}

void a_handler_may_destroy_everything() {
    std::optional runtime(manual());
    std::optional<Monitor> monitor(std::in_place, *runtime, spec());
    std::string text;
    runtime->set_handler([&, owned = std::make_unique<std::string>("caught ")](const rtrv::Violation &violation) {
        monitor.reset();
        runtime.reset();
        text = *owned + violation.to_string();
    });
    monitor->start();
    EXPECT(rtrv_runtime_advance(runtime->get(), 1000000000) == RTRV_OK && contains(text, "caught Alive"));
}

void a_descriptor_reports_a_miss() {
    rtrv::Runtime runtime({rtrv::Driver::Descriptor});
    Monitor monitor(runtime, rtrv::Spec<Event>::from_static(wrapper_table));
    const auto before = std::chrono::steady_clock::now();
    monitor.start();
    std::optional<rtrv::Violation> found;
    for (pollfd watched{runtime.descriptor(), POLLIN, 0}; !found; found = runtime.service()) {
        EXPECT(poll(&watched, 1, 60000) == 1);
    }
    EXPECT(found->kind() == rtrv::Kind::Deadline && found->time() > before + 10ms && found->late());
    EXPECT(refusal([&] { runtime.advance(1ms); }) == RTRV_ERROR_DRIVER);
}

void the_thread_calls_the_handler() {
    rtrv::RuntimeOptions options;
    options.allow_degraded = true;
    options.alarm = rtrv::Alarm::Futex;
    options.poll_period = 2ms;
    rtrv::Runtime runtime(options);
    const auto info = runtime.info();
    EXPECT(info.alarm == RTRV_ALARM_FUTEX && info.arming == RTRV_ARMING_POLL && info.poll_period_ns == 2000000);
    EXPECT(info.spin_ns == RTRV_NO_TIME && (info.degraded || info.priority == 90) && !runtime.cpus().empty());
    std::atomic<int> calls{0};
    runtime.set_handler([&](const rtrv::Violation &) { calls++; });
    Monitor monitor(runtime, spec());
    monitor.start();
    for (int round = 0; calls == 0 && round < 60000; round++) std::this_thread::sleep_for(1ms);
    runtime.clear_handler();
    EXPECT(calls == 1);
}

void the_watchdog_is_fed(const std::string &folder) {
    const rtrv::Runtime runtime({rtrv::Driver::Descriptor});
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_PID");
    EXPECT(runtime.supervision() == rtrv::Supervision::None && !runtime.feed_watchdog());

    sockaddr_un address{AF_UNIX, {}};
    (folder + "/notify").copy(address.sun_path, sizeof address.sun_path - 1);
    pollfd listener{socket(AF_UNIX, SOCK_DGRAM, 0), POLLIN, 0};
    EXPECT(bind(listener.fd, reinterpret_cast<sockaddr *>(&address), sizeof address) == 0);
    setenv("NOTIFY_SOCKET", address.sun_path, 1);
    setenv("WATCHDOG_USEC", "40000", 1);
    // Only a started monitor feeds it. Paused, this one has no deadline that a slow machine could miss.
    Monitor monitor(runtime, spec());
    monitor.start();
    monitor.pause();
    monitor.reset();
    const auto watchdog = runtime.feed_watchdog();
    EXPECT(watchdog.value().period() == 40ms && poll(&listener, 1, 60000) == 1);
    char message[64] = {};
    EXPECT(read(listener.fd, message, sizeof message - 1) > 0 && contains(message, "WATCHDOG=1"));
    close(listener.fd);
}

void events_carry_values() {
    auto runtime = manual();
    rtrv::Monitor<valued::Event> monitor(runtime, rtrv::Spec<valued::Event>::from_static(valued_table));
    EXPECT(valued_configure_send(monitor.get(), nullptr, nullptr, {2000000}) >= 0);
    monitor.start();
    runtime.advance(10ms);
    EXPECT(monitor.event(valued::Sample{2.5, Instant(8ms), true}) == Outcome::Accepted);
    const rtrv_value wrong = {RTRV_TYPE_BOOL, 1, 0};
    EXPECT(monitor.event_with(valued::Event::Configure, {}, {}, &wrong, 1) == Outcome::Mistyped);
    EXPECT(monitor.event(valued::Configure{1ms}) == Outcome::Accepted);
    EXPECT(monitor.event(valued::Sample{2.5, Instant(8ms), true}) == Outcome::Violation);
    const auto violation = runtime.pop_violation().value();
    rtrv_text name;
    rtrv_value value;
    EXPECT(rtrv_violation_value(&violation.raw, 0, &name, &value) == RTRV_OK);
    EXPECT(contains(violation.to_string(), "age(taken) = 2ms"));
}

// The server runs until its `cat` has read to the end.
void a_producer_finds_its_server(const std::string &folder) {
    const auto valued = rtrv::Spec<valued::Event>::from_static(valued_table);
    const auto name = folder + "/server", log = folder + "/server.log";
    rtrv::Producer<valued::Event> producer(name, valued, "sensor");
    EXPECT(!producer.is_watched() && producer.refusal().empty());
    EXPECT(producer.event(valued::Configure{5ms}) == rtrv::Delivery::Unwatched);
    FILE *server = popen(("rtrv serve rtrv-c/tests/valued.rtrv --name " + name + " --log " + log + " -- cat").c_str(), "w");
    for (int wait = 0; wait < 6000 && !producer.is_watched(); ++wait) std::this_thread::sleep_for(10ms);
    EXPECT(valued_configure_produce(producer.get(), nullptr, nullptr, {2000000}) == RTRV_DELIVERY_SENT);
    EXPECT(producer.event(valued::Sample{3.5, std::chrono::steady_clock::now(), true}) == rtrv::Delivery::Sent);
    EXPECT(producer.event(static_cast<valued::Event>(9)) == rtrv::Delivery::UnknownEvent && producer.lost() == 0);
    EXPECT(WEXITSTATUS(pclose(server)) == 1);
    std::ostringstream text;
    text << std::ifstream(log).rdbuf();
    EXPECT(contains(text.str(), "speed = 3.5") && contains(text.str(), "sent by producer `sensor`"));
}

} // namespace

int main(int count, char **arguments) {
    EXPECT(count == 3);
    reports_outlive_their_monitor();
    events_carry_values();
    control_and_guidance(false);
    control_and_guidance(true);
    an_observer_outlives_everything(arguments[1], arguments[2]);
    a_handler_may_destroy_everything();
    a_descriptor_reports_a_miss();
    the_thread_calls_the_handler();
    a_producer_finds_its_server(arguments[2]);
    the_watchdog_is_fed(arguments[2]);
}

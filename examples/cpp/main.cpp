// A 1 kHz SCHED_FIFO loop that hangs half-way, between reading its sensor and acting on it.
// The main thread prints what the monitor finds. The exit status is 0 if it caught the hang.
#include <algorithm>
#include <future>
#include <iostream>
#include <thread>

#include <rtrv.hpp>

#include "control.h" // from rtrv_add_spec

using namespace std::chrono_literals;
using control::Event;

namespace {

constexpr int cycles = 400;

struct Hang {
    rtrv::Instant from, until;
};

void become_real_time() try {
    rtrv::thread::touch_stack(64 * 1024);
    rtrv::thread::set_priority(80);
    rtrv::thread::lock_memory();
} catch (const rtrv::Error &error) {
    std::cerr << "running without real-time guarantees: " << error.what() << '\n';
}

Hang run_loop(rtrv::Monitor<Event> monitor) {
    become_real_time();
    Hang hang;
    monitor.start();
    rtrv::Instant release = std::chrono::steady_clock::now();
    for (int cycle = 1; cycle <= cycles; cycle++) {
        monitor.sleep_until(release += 1ms);
        monitor.event(Event::Sense);
        if (cycle == cycles / 2) { // The fault.
            hang = {release, std::chrono::steady_clock::now() + 100ms};
            std::this_thread::sleep_until(release = hang.until);
        }
        monitor.event(Event::Actuate);
    }
    monitor.stop();
    return hang;
}

} // namespace

int main() try {
    rtrv::RuntimeOptions runtime_options;
    runtime_options.allow_degraded = true; // A product would refuse to run without its priority.
    const rtrv::Runtime runtime(runtime_options);

    rtrv::MonitorOptions monitor_options;
    monitor_options.recovery = rtrv::Recovery::Restart;
    const auto spec = rtrv::Spec<Event>::from_static(control_table);
    auto loop = std::async(std::launch::async, run_loop, rtrv::Monitor(runtime, spec, monitor_options));

    // Printing is slow, so it is done here and not in the loop.
    std::vector<rtrv::Instant> misses;
    for (bool finished = false; !finished;) {
        finished = loop.wait_for(0s) == std::future_status::ready;
        while (const auto violation = runtime.wait_violation(20ms)) {
            std::cout << violation->to_string() << std::endl;
            if (violation->kind() == rtrv::Kind::Deadline) misses.push_back(violation->time());
        }
    }

    const auto in_hang = [hang = loop.get()](rtrv::Instant miss) { return hang.from < miss && miss < hang.until; };
    const bool caught = std::any_of(misses.begin(), misses.end(), in_hang);
    std::cout << cycles << " cycles; the injected hang was " << (caught ? "caught" : "missed") << '\n';
    return caught ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
}

//! Dining philosophers, each of whom takes his left fork and then his right, written in several ways.

/// How often each eats. One who has eaten once idles on a self-loop, so the circular wait is the only deadlock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Meals {
    Endless,
    One,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Table {
    pub seats: usize,
    pub meals: Meals,
    /// Each then has a clock, thinks before he gets hungry, and takes time to reach and to eat.
    pub is_timed: bool,
}

impl Table {
    fn after_meal(self) -> &'static str {
        if self.meals == Meals::One { "done" } else { "think" }
    }

    fn each_seat(self, text: impl Fn(usize, usize) -> String) -> String {
        (0..self.seats).map(|seat| text(seat, (seat + 1) % self.seats)).collect()
    }

    fn timed(self, text: &str) -> &str {
        if self.is_timed { text } else { "" }
    }

    /// TChecker's format, with a process for each fork or else a variable.
    pub(crate) fn tchecker(self, has_fork_processes: bool) -> String {
        let fork = |n, _| match has_fork_processes {
            true => format!(
                "process:F{n}\nlocation:F{n}:free{{initial:}}\nlocation:F{n}:held\n\
                 edge:F{n}:free:held:take\nedge:F{n}:held:free:put\n"
            ),
            false => format!("int:1:0:1:0:f{n}\n"),
        };
        let events = ["take", "put", "left", "right", "put_left", "put_right", "tau"]
            .map(|name| format!("event:{name}\n"));
        let philosophers = self.each_seat(|n, next| self.tchecker_seat(n, next, has_fork_processes));
        format!("system:table\n{}{}{philosophers}", events.concat(), self.each_seat(fork))
    }

    fn tchecker_seat(self, n: usize, next: usize, has_fork_processes: bool) -> String {
        let invariant = |most: u32| self.timed(&format!(" invariant: x{n}<={most}")).to_owned();
        let mut text = format!("process:P{n}\n{}", self.timed(&format!("clock:1:x{n}\n")));
        text += &format!("location:P{n}:think{{initial:{}{}}}\n", self.timed(" :"), invariant(5));
        text += &format!("location:P{n}:eat{{{}}}\n", invariant(9));
        text.extend(["hungry", "reach", "full", "done"].map(|name| format!("location:P{n}:{name}\n")));
        text += &format!("edge:P{n}:done:done:tau\n");
        text += self.timed(&format!("edge:P{n}:think:hungry:tau{{provided: x{n}>={}}}\n", 1 + n % 4));
        for (from, to, event, fork, least) in [
            (if self.is_timed { "hungry" } else { "think" }, "reach", "left", n, 0),
            ("reach", "eat", "right", next, 1),
            ("eat", "full", "put_left", n, 7),
            ("full", self.after_meal(), "put_right", next, 0),
        ] {
            let (takes, mut parts) = (!event.starts_with("put"), Vec::new());
            let (mut guards, mut updates) = (Vec::new(), Vec::new());
            if self.is_timed {
                guards.push(format!("x{n}>={least}"));
                updates.push(format!("x{n}=0"));
            }
            if !has_fork_processes {
                guards.extend(takes.then(|| format!("f{fork}==0")));
                updates.push(format!("f{fork}={}", u8::from(takes)));
            }
            parts.extend((!guards.is_empty()).then(|| format!("provided: {}", guards.join("&&"))));
            parts.extend((!updates.is_empty()).then(|| format!("do: {}", updates.join(";"))));
            text += &format!("edge:P{n}:{from}:{to}:{event}{{{}}}\n", parts.join(" : "));
            if has_fork_processes {
                text += &format!("sync:P{n}@{event}:F{fork}@{}\n", if takes { "take" } else { "put" });
            }
        }
        text
    }

    /// An rtrv product. If it is timed, a timeout makes them hungry.
    pub(crate) fn rtrv(self) -> String {
        let events = self.each_seat(|n, _| format!("event l{n}, r{n}, pl{n}, pr{n}, idle{n};\n"));
        let instances = self.each_seat(|n, next| {
            let seat = format!("seat(l{n}, r{n}, pl{n}, pr{n}, idle{n}, {}ms)", 1 + n % 4);
            format!("|| {seat} || fork(l{next} | r{n}, pl{next} | pr{n})\n")
        });
        let (clock, wakes) = (self.timed("clock x;"), self.timed("at x == wait -> hungry; } state hungry {"));
        let (reset, ready, eats) =
            (self.timed("reset x"), self.timed("when x >= 1ms"), self.timed("invariant x <= 9ms"));
        format!(
            "{events}
            automaton fork(event take, event put) {{
                initial state free {{ on take -> held; }}
                state held {{ on put -> free; }}
            }}
            automaton seat(event left, event right, event put_left, event put_right, event idle, time wait) {{
                {clock}
                initial state think {{ {wakes} on left -> reach {reset}; }}
                state reach {{ on right {ready} -> eat {reset}; }}
                state eat {eats} {{ on put_left {ready} -> full; }}
                state full {{ on put_right -> {} {reset}; }}
                state done {{ on idle; }}
            }}
            monitor Table = {};",
            self.after_meal(),
            &instances[2..]
        )
    }

    /// UPPAAL's format, with channels. He puts his second fork down from a committed location.
    pub(crate) fn uppaal(self) -> String {
        let label = |kind: &str, text: &str| format!("<label kind='{kind}'>{text}</label>");
        let location =
            |name: &str, more: &str| format!("<location id='{name}'><name>{name}</name>{more}</location>");
        let edge = |from: &str, to: &str, labels: &str| {
            format!("<transition><source ref='{from}'/><target ref='{to}'/>{labels}</transition>")
        };
        let sync = |channel| label("synchronisation", channel);
        let timing = self.timed(&(label("guard", "x &gt;= 2") + &label("assignment", "x = 0"))).to_owned();
        let seat = [
            location("think", "") + &location("hungry", "") + &location("reach", "") + &location("done", ""),
            location("eat", self.timed(&label("invariant", "x &lt;= 9"))) + &location("full", "<committed/>"),
            "<init ref='think'/>".to_owned(),
            edge("think", "hungry", &timing) + &edge("hungry", "reach", &(sync("take[n]!") + &timing)),
            edge("reach", "eat", &(sync("take[(n + 1) % N]!") + &timing)),
            edge("eat", "full", &(sync("put[n]!") + &timing)),
            edge("full", self.after_meal(), &sync("put[(n + 1) % N]!")) + &edge("done", "done", ""),
        ];
        let fork = [
            location("free", "") + &location("held", "") + "<init ref='free'/>",
            edge("free", "held", &sync("take[n]?")) + &edge("held", "free", &sync("put[n]?")),
        ];
        format!(
            "<nta><declaration>const int N = {}; typedef int[0, N - 1] id; chan take[N], put[N];</declaration>
            <template><name>P</name><parameter>const id n</parameter><declaration>{}</declaration>{}</template>
            <template><name>F</name><parameter>const id n</parameter>{}</template>
            <system>system P, F;</system></nta>",
            self.seats,
            self.timed("clock x;"),
            seat.concat(),
            fork.concat()
        )
    }

    /// Every way to write it: a name, a file name and the text.
    pub(crate) fn writings(self) -> [(&'static str, &'static str, String); 4] {
        [
            ("TChecker, fork variables", "table.tck", self.tchecker(false)),
            ("TChecker, fork processes", "table.tck", self.tchecker(true)),
            ("UPPAAL, channels", "table.xml", self.uppaal()),
            ("rtrv product", "table.rtrv", self.rtrv()),
        ]
    }
}

//! Reads the regular text of the random conformance cases. It panics on anything else.

use rtrv_tests::spec::{
    Comparison, Condition, Edge, Effect, Instance, Note, Operator, Spec, State, Term, Trigger, Variable,
};

/// The unit is the greatest that divides every duration. The product is of all bodies in the text, in order.
pub(crate) fn parse(text: &str) -> Spec {
    let spaced = ["{", "}", "(", ")", "[", "]", ";", ",", ":", "..=", "\""]
        .iter()
        .fold(text.to_owned(), |text, mark| text.replace(mark, &format!(" {mark} ")));
    let words: Vec<_> = spaced.split_whitespace().collect();
    let unit_ns = words.iter().filter_map(|word| nanoseconds(word)).fold(0, greatest_common_divisor).max(1);
    let spec = Spec { unit_ns, ..Spec::default() };
    Parser { words: &words, spec, clocks: Vec::new(), variables: Vec::new(), states: Vec::new() }.file()
}

fn nanoseconds(word: &str) -> Option<u64> {
    let units = [("ns", 1), ("us", 1_000), ("ms", 1_000_000), ("s", 1_000_000_000)];
    units.iter().find_map(|(name, size)| Some(word.strip_suffix(name)?.parse::<u64>().ok()? * size))
}

fn greatest_common_divisor(left: u64, right: u64) -> u64 {
    if right == 0 { left } else { greatest_common_divisor(right, left % right) }
}

/// Searches from the end, since a later instance may use a name again.
fn find(names: &[impl AsRef<str>], name: &str) -> Option<usize> {
    names.iter().rposition(|known| known.as_ref() == name)
}

struct Parser<'a> {
    words: &'a [&'a str],
    spec: Spec,
    clocks: Vec<&'a str>,
    variables: Vec<&'a str>,
    states: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    fn word(&mut self) -> &'a str {
        self.words.split_off_first().expect("more text")
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.words.first() == Some(&word);
        self.words = &self.words[usize::from(found)..];
        found
    }

    fn expect(&mut self, word: &str) {
        assert_eq!(self.word(), word);
    }

    fn before<T>(&mut self, end: &str, item: impl FnOnce(&mut Self) -> T) -> T {
        let item = item(self);
        self.expect(end);
        item
    }

    /// The items after `keyword`, or none if it is absent.
    fn list<T>(&mut self, keyword: &str, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while self.eat(if items.is_empty() { keyword } else { "," }) {
            items.push(item(self));
        }
        items
    }

    fn integer(&mut self) -> i8 {
        self.word().parse().expect("a small integer")
    }

    fn clock(&mut self) -> usize {
        let name = self.word();
        find(&self.clocks, name).expect("a clock")
    }

    fn maybe_variable(&mut self) -> Option<usize> {
        find(&self.variables, self.words[0]).inspect(|_| _ = self.word())
    }

    fn file(mut self) -> Spec {
        self.spec.events = self.list("event", |parser| parser.word().to_owned());
        while !self.words.is_empty() {
            match self.word() {
                "[" => self.spec.capacity = Some(self.integer() as usize),
                "{" => self.body(),
                _ => {}
            }
        }
        self.spec
    }

    fn body(&mut self) {
        let pairs = self.words.windows(2).take_while(|pair| !["automaton", "monitor"].contains(&pair[0]));
        self.states = pairs.filter(|pair| pair[0] == "state").map(|pair| pair[1]).collect();
        let (first_clock, first_variable) = (self.clocks.len(), self.variables.len());
        let mut instance = Instance::default();
        while !self.eat("}") {
            match self.words[0] {
                "clock" => {
                    let names = self.before(";", |parser| parser.list("clock", Self::word));
                    self.clocks.extend(names);
                }
                "var" => self.variable(),
                "on" => instance.outer_edges.push(self.edge()),
                _ => {
                    assert_eq!(
                        self.eat("initial"),
                        instance.states.is_empty(),
                        "the initial state comes first"
                    );
                    instance.states.push(self.state());
                }
            }
        }
        instance.clocks = first_clock..self.clocks.len();
        instance.variables = first_variable..self.variables.len();
        self.spec.instances.push(instance);
    }

    fn variable(&mut self) {
        self.expect("var");
        let name = self.before(":", Self::word);
        self.variables.push(name);
        assert_eq!(self.before("..=", Self::integer), 0);
        let (most, initial) = (self.before("=", Self::integer), self.before(";", Self::integer));
        self.spec.variables.push(Variable { most, initial });
    }

    fn state(&mut self) -> State {
        let is_final = self.eat("final");
        self.expect("state");
        self.word();
        let invariant = self.before("{", |parser| parser.list("invariant", Self::condition).pop());
        let edges = std::iter::from_fn(|| (!self.eat("}")).then(|| self.edge())).collect();
        State { is_final, invariant, edges }
    }

    fn edge(&mut self) -> Edge {
        let trigger = if self.eat("at") {
            match (self.clock(), self.operator(), self.bound()) {
                (clock, Operator::Equal, bound) => Trigger::At(clock, bound),
                (clock, _, bound) => Trigger::After(clock, bound),
            }
        } else {
            let names = self.list("on", Self::word);
            Trigger::On(names.iter().map(|name| find(&self.spec.events, name).expect("an event")).collect())
        };
        let guard = self.list("when", Self::condition).pop();
        Edge { trigger, guard, effect: self.before(";", Self::effect) }
    }

    fn effect(&mut self) -> Effect {
        let target = self.list("->", Self::word).pop().map(|name| find(&self.states, name).expect("a state"));
        let resets = self.list("reset", Self::clock);
        let sets = self.list("set", |parser| {
            (parser.before("=", Self::maybe_variable).expect("a variable"), parser.term())
        });
        let warning = self.list("warn", Self::text).pop().map(Note::Warn);
        let note = warning.or_else(|| self.list("fail", Self::text).pop().map(Note::Fail));
        Effect { target, resets, sets, note }
    }

    fn text(&mut self) -> String {
        self.expect("\"");
        std::iter::from_fn(|| Some(self.word()).filter(|&word| word != "\"")).collect::<Vec<_>>().join(" ")
    }

    fn condition(&mut self) -> Condition {
        let left = self.conjunction();
        if self.eat("||") { left.or(self.condition()) } else { left }
    }

    fn conjunction(&mut self) -> Condition {
        let left = self.atom();
        if self.eat("&&") { left.and(self.conjunction()) } else { left }
    }

    fn atom(&mut self) -> Condition {
        if self.eat("!") {
            self.atom().negated()
        } else if self.eat("(") {
            self.before(")", Self::condition)
        } else if let Some(variable) = self.maybe_variable() {
            Condition::Variable(variable, self.operator(), self.term())
        } else {
            let (clock, minus) = (self.clock(), self.list("-", Self::clock).pop());
            Condition::Clock(Comparison { minus, ..Comparison::new(clock, self.operator(), self.bound()) })
        }
    }

    fn operator(&mut self) -> Operator {
        let word = self.word();
        Operator::ALL.into_iter().find(|operator| operator.to_string() == word).expect("an operator")
    }

    fn term(&mut self) -> Term {
        let variable = self.maybe_variable();
        let constant = if variable.is_none() || self.eat("+") {
            self.integer()
        } else if self.eat("-") {
            -self.integer()
        } else {
            0
        };
        Term { variable, constant }
    }

    fn bound(&mut self) -> Term {
        let units = nanoseconds(self.word()).expect("a duration") / self.spec.unit_ns;
        Term::constant(units.try_into().expect("a bound of a few units"))
    }
}

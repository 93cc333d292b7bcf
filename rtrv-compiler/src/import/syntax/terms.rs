//! Expressions.

use std::rc::Rc;

use super::{Dialect, Parsed, Parser, Selection, Term, TermKind, unsupported};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::Span;
use crate::model::expr::{BinaryOp, Comparison, UnaryOp};

const EQUALITY: u8 = 6;

/// What an operator does, and how tightly it binds.
fn binary(symbol: &str) -> Option<(BinaryOp, u8)> {
    let compare = |comparison, level| (BinaryOp::Compare(comparison), level);
    Some(match symbol {
        "||" | "or" | "imply" => (BinaryOp::Or, 1),
        "xor" => (BinaryOp::BitXor, 1),
        "&&" | "and" => (BinaryOp::And, 2),
        "|" => (BinaryOp::BitOr, 3),
        "^" => (BinaryOp::BitXor, 4),
        "&" => (BinaryOp::BitAnd, 5),
        "==" => compare(Comparison::Equal, EQUALITY),
        "!=" => compare(Comparison::NotEqual, EQUALITY),
        "<" => compare(Comparison::Less, 7),
        "<=" => compare(Comparison::LessEqual, 7),
        ">=" => compare(Comparison::GreaterEqual, 7),
        ">" => compare(Comparison::Greater, 7),
        "<?" => (BinaryOp::Min, 8),
        ">?" => (BinaryOp::Max, 8),
        "<<" => (BinaryOp::ShiftLeft, 9),
        ">>" => (BinaryOp::ShiftRight, 9),
        "+" => (BinaryOp::Add, 10),
        "-" => (BinaryOp::Subtract, 10),
        "*" => (BinaryOp::Multiply, 11),
        "/" => (BinaryOp::Divide, 11),
        "%" => (BinaryOp::Remainder, 11),
        "**" => (BinaryOp::Multiply, 12),
        _ => return None,
    })
}

fn negation(term: Term) -> Term {
    Term { span: term.span, kind: TermKind::Unary(UnaryOp::Not, term.into()) }
}

/// `++target` or `--target`.
fn increment(symbol: &str, target: Term, span: Span) -> Term {
    let op = Some(if symbol == "++" { BinaryOp::Add } else { BinaryOp::Subtract });
    let value = Rc::new(Term { kind: TermKind::Number(1), span });
    Term { kind: TermKind::Assign { op, target: target.into(), value }, span }
}

impl Parser<'_> {
    /// A guard or an invariant, if there is any. Old files have commas for "and".
    pub(crate) fn condition(&mut self) -> Parsed<Option<Term>> {
        let start = self.peek(0).span;
        let mut terms = self.terms()?;
        Ok(match terms.len() {
            0 | 1 => terms.pop(),
            _ => Some(Term { kind: TermKind::Chain(BinaryOp::And, terms), span: self.since(start) }),
        })
    }

    /// Expressions with commas between them, up to a closing token.
    pub(crate) fn terms(&mut self) -> Parsed<Vec<Term>> {
        if ["", ")", ";"].contains(&self.peek(0).text) { Ok(vec![]) } else { self.list(Self::term) }
    }

    /// A channel and whether it is sent on, if there is any. `is_marked` says whether it needs its `!` or `?`.
    pub(crate) fn synchronisation(&mut self, is_marked: bool) -> Parsed<Option<(Term, bool)>> {
        if self.is_done() {
            return Ok(None);
        }
        let (channel, sends) = (self.nested(Self::postfix)?, self.eat("!"));
        if sends || self.eat("?") || !is_marked {
            Ok(Some((channel, sends)))
        } else {
            Err(self.expected("`!` or `?`"))
        }
    }

    pub(crate) fn selections(&mut self) -> Parsed<Vec<Selection>> {
        if self.is_done() { Ok(vec![]) } else { self.list(Self::selection) }
    }

    pub(super) fn selection(&mut self) -> Parsed<Selection> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Selection { name, domain: self.type_name()? })
    }

    pub(crate) fn term(&mut self) -> Parsed<Term> {
        self.nested(|this| {
            let left = this.operators(0)?;
            let (start, symbol) = (left.span, this.peek(0).text);
            let op = symbol.strip_suffix('=').and_then(binary).map(|(op, _)| op);
            let kind = if this.eat("?") {
                let then = this.term()?;
                this.expect(":")?;
                TermKind::Choice([left, then, this.term()?].into())
            } else if op.is_some() || symbol == "=" || symbol == ":=" {
                this.next();
                TermKind::Assign { op, target: left.into(), value: this.term()?.into() }
            } else {
                return Ok(left);
            };
            Ok(Term { kind, span: this.since(start) })
        })
    }

    /// Operands joined by operators that bind more tightly than `floor`.
    fn operators(&mut self, floor: u8) -> Parsed<Term> {
        let (start, mut left) = (self.peek(0).span, self.prefix()?);
        let mut compared: Option<Rc<Term>> = None;
        while let Some((op, level)) = binary(self.peek(0).text).filter(|&(_, level)| level > floor) {
            let symbol = self.next().text;
            let right = self.nested(|this| this.operators(level))?;
            let kind = match (symbol, op, left.kind) {
                ("imply", _, kind) => {
                    self.deepen()?;
                    TermKind::Chain(op, vec![negation(Term { kind, ..left }), right])
                }
                (_, _, TermKind::Chain(own, mut terms)) if own == op => {
                    terms.push(right);
                    TermKind::Chain(op, terms)
                }
                (_, _, kind) => {
                    self.deepen()?;
                    self.join(symbol, op, [Term { kind, ..left }, right], &mut compared)
                }
            };
            left = Term { kind, span: self.since(start) };
        }
        Ok(left)
    }

    /// `compared` is the right side of the comparison just before, for TChecker's `1 < x < 3`.
    fn join(
        &self,
        symbol: &str,
        op: BinaryOp,
        terms: [Term; 2],
        compared: &mut Option<Rc<Term>>,
    ) -> TermKind {
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            return TermKind::Chain(op, terms.into());
        } else if symbol == "**" {
            return TermKind::Power(terms.into());
        }
        let [left, right] = if symbol == "xor" { terms.map(negation) } else { terms };
        let right = Rc::new(right);
        let chains = self.dialect == Dialect::Tchecker && symbol.starts_with(['<', '>']);
        match std::mem::replace(compared, chains.then(|| right.clone())).filter(|_| chains) {
            Some(middle) => {
                let second =
                    Term { span: middle.span.to(right.span), kind: TermKind::Binary(op, middle, right) };
                TermKind::Chain(BinaryOp::And, vec![left, second])
            }
            None => TermKind::Binary(op, left.into(), right),
        }
    }

    fn prefix(&mut self) -> Parsed<Term> {
        let (symbol, start, is_uppaal) =
            (self.peek(0).text, self.peek(0).span, self.dialect == Dialect::Uppaal);
        let op = match symbol {
            "-" => Some(UnaryOp::Negate),
            "~" => Some(UnaryOp::Complement),
            "!" => Some(UnaryOp::Not),
            "not" if is_uppaal => Some(UnaryOp::Not),
            "+" | "++" | "--" => None,
            _ => return self.on_this_level(Self::postfix),
        };
        self.next();
        // In TChecker `!x < 3` negates the comparison.
        let is_loose = symbol == "!" && !is_uppaal;
        let operand =
            self.nested(|this| if is_loose { this.operators(EQUALITY - 1) } else { this.prefix() })?;
        Ok(match op {
            Some(op) => Term { kind: TermKind::Unary(op, operand.into()), span: self.since(start) },
            None if symbol == "+" => operand,
            None => increment(symbol, operand, self.since(start)),
        })
    }

    fn postfix(&mut self) -> Parsed<Term> {
        let (start, mut term) = (self.peek(0).span, self.primary()?);
        while ["[", ".", "'", "++", "--"].contains(&self.peek(0).text) {
            self.deepen()?;
            let kind = match self.next().text {
                "[" => TermKind::Index(term.into(), self.closed_by("]")?.into()),
                "." => TermKind::Field(term.into(), self.name()?),
                "'" => TermKind::Rate,
                symbol => {
                    let (span, back) = (self.since(start), if symbol == "++" { -1 } else { 1 });
                    let back = Term { kind: TermKind::Number(back), span };
                    TermKind::Binary(BinaryOp::Add, increment(symbol, term, span).into(), back.into())
                }
            };
            term = Term { kind, span: self.since(start) };
        }
        Ok(term)
    }

    pub(super) fn closed_by(&mut self, end: &str) -> Parsed<Term> {
        let term = self.term()?;
        self.expect(end).map(|()| term)
    }

    fn primary(&mut self) -> Parsed<Term> {
        let (token, is_uppaal) = (self.peek(0), self.dialect == Dialect::Uppaal);
        let is_call = self.peek(1).text == "(";
        if !(token.is_word()
            || token.text.starts_with(|first: char| first.is_ascii_digit() || "(\"".contains(first)))
        {
            return Err(self.expected("an expression"));
        }
        let kind = match self.next().text {
            "(" => self.closed_by(")")?.kind,
            "true" if is_uppaal => TermKind::Number(1),
            "false" if is_uppaal => TermKind::Number(0),
            "if" if !is_uppaal => {
                TermKind::Choice([self.closed_by("then")?, self.closed_by("else")?, self.term()?].into())
            }
            "spawn" if self.peek(0).is_word() => {
                return Err(unsupported("processes made at run time", token.span));
            }
            word @ ("forall" | "exists" | "sum") if is_call && is_uppaal && self.peek(2).text == ":" => {
                self.next();
                let selection = self.selection()?;
                self.expect(")")?;
                let op = match word {
                    "forall" => BinaryOp::And,
                    "exists" => BinaryOp::Or,
                    _ => BinaryOp::Add,
                };
                TermKind::Quantifier(op, (selection, self.term()?).into())
            }
            name if token.is_word() && is_call && is_uppaal => {
                self.next();
                let arguments = self.terms()?;
                self.expect(")")?;
                TermKind::Call(crate::model::Named { name: name.to_owned(), span: token.span }, arguments)
            }
            name if token.is_word() => TermKind::Name(name.to_owned()),
            text if text.starts_with('"') => TermKind::Unsupported("strings"),
            digits if digits.contains(['.', 'e', 'E']) && !digits.contains('x') => {
                TermKind::Unsupported("floating-point numbers")
            }
            digits => TermKind::Number(digits.parse().map_err(|_| {
                Diagnostic::error(format!("`{digits}` is not an integer of 64 bits")).label(token.span, "")
            })?),
        };
        Ok(Term { kind, span: self.since(token.span) })
    }
}

//! The statements of UPPAAL's functions, and of TChecker's `do`.

use super::{Base, Declaration, Parsed, Parser, Statement, Term, TermKind, TypeName, unsupported};
use crate::diagnostics::source::Span;

impl Parser<'_> {
    fn nothing(&self) -> Statement {
        Statement::Block(self.peek(0).span, vec![])
    }

    fn while_loop(&self, condition: Term, body: Statement) -> Statement {
        Statement::Loop { before: self.nothing().into(), condition, after: body.into() }
    }

    pub(super) fn block(&mut self) -> Parsed<Statement> {
        let (start, mut statements) = (self.peek(0).span, Vec::new());
        self.expect("{")?;
        while !self.eat("}") {
            statements.push(self.statement()?);
        }
        Ok(Statement::Block(self.since(start), statements))
    }

    /// An edge's update in UPPAAL, if it has any.
    pub(crate) fn update(&mut self) -> Parsed<Statement> {
        let (start, terms) = (self.peek(0).span, self.terms()?);
        Ok(Statement::Block(self.since(start), terms.into_iter().map(Statement::Do).collect()))
    }

    fn test(&mut self) -> Parsed<Term> {
        self.expect("(")?;
        self.closed_by(")")
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let start = self.peek(0).span;
        self.nested(|this| {
            let simple = if this.sees("{") {
                return this.block();
            } else if this.eat("if") {
                let (condition, then) = (this.test()?, this.statement()?);
                let otherwise = if this.eat("else") { this.statement()? } else { this.nothing() };
                return Ok(Statement::If(condition, [then, otherwise].into()));
            } else if this.eat("while") {
                let (condition, body) = (this.test()?, this.statement()?);
                return Ok(this.while_loop(condition, body));
            } else if this.eat("for") {
                return this.for_loop(start);
            } else if this.eat("do") {
                let before = this.statement()?.into();
                this.expect("while")?;
                Statement::Loop { before, condition: this.test()?, after: this.nothing().into() }
            } else if this.eat("return") {
                Statement::Return(start, if this.sees(";") { None } else { Some(this.term()?) })
            } else if this.eat("assert") {
                Statement::Assert(this.term()?)
            } else if this.eat("break") || this.eat("continue") {
                Statement::Do(Term { kind: TermKind::Unsupported("`break` and `continue`"), span: start })
            } else if this.sees("switch") && this.peek(1).text == "(" {
                return Err(unsupported("`switch`", start));
            } else if this.sees_declaration() {
                return this.declaration().map(Statement::Declare);
            } else {
                this.update()?
            };
            this.expect(";").map(|()| simple)
        })
    }

    fn for_loop(&mut self, start: Span) -> Parsed<Statement> {
        self.expect("(")?;
        if self.peek(1).text == ":" {
            let selection = self.selection()?;
            self.expect(")")?;
            return Ok(Statement::Each(selection, self.statement()?.into()));
        }
        let first = self.statement()?;
        let always = Term { kind: TermKind::Number(1), span: start };
        let condition = if self.eat(";") { always } else { self.closed_by(";")? };
        let step = self.update()?;
        self.expect(")")?;
        let body = Statement::Block(start, vec![self.statement()?, step]);
        Ok(Statement::Block(start, vec![first, self.while_loop(condition, body)]))
    }

    /// TChecker's statements, with semicolons between them.
    pub(crate) fn sequence(&mut self) -> Parsed<Statement> {
        let (start, mut statements) = (self.peek(0).span, Vec::new());
        while !["", "else", "end"].contains(&self.peek(0).text) {
            statements.push(self.nested(Self::sequenced)?);
            if !self.eat(";") {
                break;
            }
        }
        Ok(Statement::Block(self.since(start), statements))
    }

    fn sequenced(&mut self) -> Parsed<Statement> {
        let span = self.peek(0).span;
        if self.eat("nop") {
            Ok(self.nothing())
        } else if self.eat("if") {
            let (condition, then) = (self.closed_by("then")?, self.sequence()?);
            let otherwise = if self.eat("else") { self.sequence()? } else { self.nothing() };
            self.expect("end").map(|()| Statement::If(condition, [then, otherwise].into()))
        } else if self.eat("while") {
            let (condition, body) = (self.closed_by("do")?, self.sequence()?);
            self.expect("end").map(|()| self.while_loop(condition, body))
        } else if self.eat("local") {
            let mut local = self.declarator(TypeName { base: Base::Wide, is_const: false, span }.into())?;
            local.initial = self.eat("=").then(|| self.term()).transpose()?;
            Ok(Statement::Declare(vec![Declaration::Variable(local)]))
        } else {
            let term = self.term()?;
            match term.kind {
                TermKind::Assign { .. } => Ok(Statement::Do(term)),
                _ => Err(self.expected("`=`")),
            }
        }
    }
}

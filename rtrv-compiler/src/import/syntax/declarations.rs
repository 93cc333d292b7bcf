//! UPPAAL's types, variables, functions, instances and system line.

use std::rc::Rc;

use super::{
    Base, Declaration, Declarator, Function, Instance, Parsed, Parser, Size, Term, TermKind, TypeName,
    unsupported,
};
use crate::diagnostics::Diagnostic;
use crate::import::limits::{MAX_PARAMETERS, within};

const TYPE_WORDS: &[&str] = &[
    "const",
    "meta",
    "urgent",
    "broadcast",
    "int",
    "bool",
    "clock",
    "chan",
    "void",
    "scalar",
    "struct",
    "double",
];

impl Parser<'_> {
    pub(crate) fn declarations(&mut self) -> Parsed<Vec<Declaration>> {
        let mut all = Vec::new();
        while !self.is_done() {
            let (first, second) = (self.peek(0), self.peek(1));
            match (first.text, second.text) {
                (";", _) => _ = self.next(),
                ("chan", "priority") if !matches!(self.peek(2).text, ";" | "," | "[") => {
                    return Err(unsupported("priorities of channels", first.span.to(second.span)));
                }
                ("before_update" | "after_update", "{") => {
                    return Err(unsupported(&format!("`{}`", first.text), first.span));
                }
                ("import", library) if library.starts_with('"') => {
                    return Err(unsupported("external functions", first.span));
                }
                ("process", _) if second.is_word() && ["(", "{"].contains(&self.peek(2).text) => {
                    let error = Diagnostic::error("this template is in UPPAAL's XTA format");
                    return Err(error.label(first.span, "").help("draw it as a template of the XML file"));
                }
                ("dynamic", _) if second.is_word() => {
                    return Err(unsupported("processes made at run time", first.span));
                }
                // They only steer UPPAAL's own search and charts.
                ("progress" | "gantt", "{") => while !matches!(self.next().text, "}" | "") {},
                ("system", _) => all.push(self.system()?),
                (_, "=" | ":=" | "(") => all.push(self.instance()?),
                _ => all.extend(self.declaration()?),
            }
        }
        Ok(all)
    }

    fn system(&mut self) -> Parsed<Declaration> {
        self.next();
        let names = self.list(Self::name)?;
        if self.sees("<") {
            return Err(unsupported("priorities of processes", self.peek(0).span));
        }
        self.expect(";").map(|()| Declaration::System(names))
    }

    fn instance(&mut self) -> Parsed<Declaration> {
        let name = self.name()?;
        let parameters = if self.sees("(") { self.bracketed_parameters()? } else { vec![] };
        if !self.eat(":=") {
            self.expect("=")?;
        }
        let template = self.name()?;
        self.expect("(")?;
        let arguments = self.terms()?;
        self.expect(")")?;
        self.expect(";").map(|()| Declaration::Instance(Instance { name, parameters, template, arguments }))
    }

    pub(super) fn sees_declaration(&self) -> bool {
        let (first, second) = (self.peek(0), self.peek(1));
        TYPE_WORDS.contains(&first.text)
            || first.is_word() && second.is_word() && !["and", "or", "imply", "xor"].contains(&second.text)
    }

    /// In the old `const M N + 1;` the first name is no type.
    fn sees_old_constant(&self) -> bool {
        let (first, second) = (self.peek(1), self.peek(2));
        self.sees("const")
            && !TYPE_WORDS.contains(&first.text)
            && second.is_word()
            && !["=", ":=", "[", "("].contains(&self.peek(3).text)
    }

    pub(super) fn declaration(&mut self) -> Parsed<Vec<Declaration>> {
        let wrap = if self.eat("typedef") { Declaration::Type } else { Declaration::Variable };
        let of = Rc::new(if self.sees_old_constant() {
            TypeName { base: Base::Wide, is_const: true, span: self.next().span }
        } else {
            self.type_name()?
        });
        if self.peek(1).text == "(" && !matches!(of.base, Base::Wide) {
            let (name, parameters) = (self.name()?, self.bracketed_parameters()?);
            let function = Function { result: of, name, parameters, body: self.block()? };
            return Ok(vec![Declaration::Function(function.into())]);
        }
        let names = self.list(|this| {
            let mut declarator = this.declarator(of.clone())?;
            // An old constant has no `=`.
            if this.eat("=") || this.eat(":=") || matches!(of.base, Base::Wide) {
                declarator.initial = Some(this.initialiser()?);
            }
            Ok(wrap(declarator))
        })?;
        self.expect(";").map(|()| names)
    }

    fn initialiser(&mut self) -> Parsed<Term> {
        let start = self.peek(0).span;
        if !self.eat("{") {
            return self.term();
        }
        let items = self.nested(|this| this.list(Self::initialiser))?;
        self.expect("}").map(|()| Term { kind: TermKind::List(items), span: self.since(start) })
    }

    pub(super) fn declarator(&mut self, of: Rc<TypeName>) -> Parsed<Declarator> {
        self.nested(|this| {
            let (is_reference, name, mut sizes) = (this.eat("&"), this.name()?, Vec::new());
            while this.eat("[") {
                this.deepen()?;
                let is_type = TYPE_WORDS.contains(&this.peek(0).text);
                sizes.push(if is_type { Size::Type(this.type_name()?) } else { Size::Term(this.term()?) });
                this.expect("]")?;
            }
            Ok(Declarator { of, name, sizes, is_reference, initial: None })
        })
    }

    fn bracketed_parameters(&mut self) -> Parsed<Vec<Declarator>> {
        self.expect("(")?;
        let parameters = self.parameters()?;
        self.expect(")").map(|()| parameters)
    }

    /// Old files group them as in `const a, b; int c`, and pass all but constants by reference.
    pub(crate) fn parameters(&mut self) -> Parsed<Vec<Declarator>> {
        let (mut all, mut is_old) = (Vec::<Declarator>::new(), false);
        while !self.is_done() && !self.sees(")") {
            let shared = all.last().filter(|_| !self.sees_declaration() && self.peek(1).text != "&");
            is_old |= shared.is_some();
            let of = match shared {
                Some(before) => before.of.clone(),
                None => self.type_name()?.into(),
            };
            all.push(self.declarator(of)?);
            within(all.len(), MAX_PARAMETERS, "parameters", self.peek(0).span)?;
            is_old |= self.sees(";");
            if !(self.eat(",") || self.eat(";")) {
                break;
            }
        }
        all.iter_mut().for_each(|parameter| parameter.is_reference |= is_old && !parameter.of.is_const);
        Ok(all)
    }

    pub(super) fn type_name(&mut self) -> Parsed<TypeName> {
        let (start, mut prefixes) = (self.peek(0).span, Vec::new());
        while ["const", "meta", "urgent", "broadcast"].contains(&self.peek(0).text) {
            prefixes.push(self.next().text);
        }
        let is_const = prefixes.contains(&"const");
        let is_untyped = is_const && !self.sees_declaration() && self.peek(1).text != "&";
        let base = if is_untyped { Base::Wide } else { self.nested(|this| this.base(&prefixes))? };
        Ok(TypeName { base, is_const, span: self.since(start) })
    }

    fn base(&mut self, prefixes: &[&str]) -> Parsed<Base> {
        let word = self.name().map_err(|_| self.expected("a type"))?;
        Ok(match word.name.as_str() {
            "int" if self.eat("[") => Base::Range([self.closed_by(",")?, self.closed_by("]")?].into()),
            "int" => Base::Int,
            "scalar" if self.eat("[") => Base::Scalar(self.closed_by("]")?.into()),
            "bool" => Base::Bool,
            "clock" => Base::Clock,
            "void" => Base::Void,
            "chan" => Base::Channel {
                is_urgent: prefixes.contains(&"urgent"),
                is_broadcast: prefixes.contains(&"broadcast"),
            },
            "struct" => {
                self.expect("{")?;
                let mut fields = Vec::new();
                while !self.eat("}") {
                    let of = Rc::new(self.type_name()?);
                    fields.extend(self.list(|this| this.declarator(of.clone()))?);
                    self.expect(";")?;
                }
                Base::Struct(fields)
            }
            "double" => Base::Unsupported("floating-point numbers (`double`)"),
            "hybrid" if self.eat("clock") => Base::Unsupported("hybrid clocks"),
            _ => Base::Named(word.name),
        })
    }
}

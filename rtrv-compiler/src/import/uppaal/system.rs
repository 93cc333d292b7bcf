//! Which processes there are: instances, and the system line.

use super::xml::{Document, Template};
use super::{Reader, parse};
use crate::import::bindings::NeedKind;
use crate::import::limits::{MAX_DEPTH, MAX_PARAMETERS, MAX_PROCESSES, within};
use crate::import::lower::{Lowered, Place, Type, check_count, error, unknown};
use crate::import::syntax::{Declaration, Declarator, Instance, Parser};
use crate::model::Named;

/// UPPAAL makes an instance for each value only of a type with a range of its own.
const PLAIN_INT: Type = Type::Int { min: i16::MIN as i64, max: i16::MAX as i64 };

/// A template with its arguments.
pub(super) struct Process<'d> {
    pub name: String,
    pub template: &'d Template,
    pub arguments: Vec<Place>,
}

/// What a name in the system's declarations can stand for.
#[derive(Clone, Copy)]
enum Maker<'d, 'i> {
    Template(&'d Template),
    /// With the instances before it.
    Instance(&'i Instance, &'i [Instance]),
}

fn maker<'d, 'i>(document: &'d Document, instances: &'i [Instance], name: &Named) -> Lowered<Maker<'d, 'i>> {
    let instance = instances.iter().rposition(|instance| instance.name.name == name.name);
    let template =
        || document.templates.iter().find(|template| template.name.name == name.name).map(Maker::Template);
    instance.map(|at| Maker::Instance(&instances[at], &instances[..at])).or_else(template).ok_or_else(|| {
        let names =
            document.templates.iter().map(|own| &own.name).chain(instances.iter().map(|own| &own.name));
        unknown("template", name, names.map(|own| own.name.as_str()))
    })
}

impl Reader<'_, '_> {
    pub(super) fn parameters(&mut self, template: &Template) -> Lowered<Vec<Declarator>> {
        let parameters = parse(self.lowering, &template.parameters, Parser::parameters)?.concat();
        within(parameters.len(), MAX_PARAMETERS, "parameters", template.name.span).map(|()| parameters)
    }

    /// A template on its own. A reference gets something new to refer to, and a value must be given.
    pub(super) fn isolated<'d>(&mut self, template: &'d Template) -> Lowered<Process<'d>> {
        let mut arguments = Vec::new();
        (self.lowering.model.name, self.lowering.model.span) =
            (template.name.name.clone(), template.name.span);
        for parameter in self.parameters(template)? {
            let (of, name) = (self.lowering.declared_type(&parameter)?, &parameter.name);
            let Some(range) = of.range().filter(|_| !parameter.is_reference || parameter.of.is_const) else {
                if of.is_data() && (parameter.of.is_const || !parameter.is_reference) {
                    return Err(error(
                        "this parameter needs a value, which only the system can give",
                        name.span,
                    ));
                }
                arguments.push(self.lowering.allocate(name, of, &[])?);
                continue;
            };
            let value = self.lowering.bindings.integer("", name)?.unwrap_or_else(|| {
                let help = format!("give it with `Compiler::set(\"{}\", \"VALUE\")`", name.name);
                self.lowering.bindings.need(NeedKind::Value(name.name.clone()), name.span, help);
                1.clamp(*range.start(), *range.end())
            });
            arguments.push(Place::constant(of, vec![value], name.span));
        }
        Ok(Process { name: template.name.name.clone(), template, arguments })
    }

    /// None at all if the system line is left over from another model, as in MoniTAal's files.
    pub(super) fn system<'d>(&mut self, document: &'d Document) -> Lowered<Vec<Process<'d>>> {
        let declarations = parse(self.lowering, &document.system, Parser::declarations)?.concat();
        let (mut instances, mut line) = (Vec::new(), Vec::new());
        let outer = self.lowering.view();
        self.lowering.enter(outer);
        for declaration in declarations {
            match declaration {
                Declaration::Instance(instance) => instances.push(instance),
                Declaration::System(names) => line.extend(names),
                other => self.lowering.declare(&other, "")?,
            }
            within(instances.len().max(line.len()), MAX_PROCESSES, "processes", document.span)?;
        }
        let is_stale = |name| match maker(document, &instances, name) {
            Ok(Maker::Instance(instance, before)) => maker(document, before, &instance.template).is_err(),
            other => other.is_err(),
        };
        let mut processes = Vec::new();
        for name in line.iter().filter(|_| line.len() > 1 || !is_stale(&line[0])) {
            self.spread(document, maker(document, &instances, name)?, name, &mut processes)?;
        }
        self.lowering.leave_scope();
        Ok(processes)
    }

    fn parameters_of(&mut self, maker: Maker<'_, '_>) -> Lowered<Vec<Declarator>> {
        match maker {
            Maker::Template(template) => self.parameters(template),
            Maker::Instance(instance, _) => Ok(instance.parameters.clone()),
        }
    }

    /// One process for each value of the parameters that are still free.
    fn spread<'d>(
        &mut self,
        document: &'d Document,
        maker: Maker<'d, '_>,
        name: &Named,
        processes: &mut Vec<Process<'d>>,
    ) -> Lowered<()> {
        let mut all = vec![(name.name.clone(), vec![])];
        for parameter in self.parameters_of(maker)? {
            let of = self.lowering.declared_type(&parameter)?;
            let Some(range) =
                of.range().filter(|_| !parameter.is_reference && of != PLAIN_INT && of != Type::WIDE)
            else {
                let error = error(
                    format!("`{}` needs an argument for `{}`", name.name, parameter.name.name),
                    name.span,
                );
                return Err(error.help(format!("make an instance, as in `A = {}(..);`", name.name)));
            };
            let count =
                usize::try_from(range.end().abs_diff(*range.start())).unwrap_or(usize::MAX).saturating_add(1);
            within(all.len().saturating_mul(count), MAX_PROCESSES, "processes", name.span).map_err(
                |error| {
                    let note = format!(
                        "`{}` gets one for each of the {count} values of `{}`",
                        name.name, parameter.name.name
                    );
                    error.note(note).help("narrow that type, or list fewer instances in the system line")
                },
            )?;
            let longer = |(own, arguments): &(String, Vec<Place>), value: i64| {
                let gap = if own.ends_with(|last: char| last.is_ascii_digit()) { "_" } else { "" };
                let argument = Place::constant(of.clone(), vec![value], name.span);
                (format!("{own}{gap}{value}"), [&arguments[..], &[argument]].concat())
            };
            all = all.iter().flat_map(|own| range.clone().map(|value| longer(own, value))).collect();
        }
        for (mut own, arguments) in all {
            while processes.iter().any(|process| process.name == own) {
                own.push('_');
            }
            let (template, arguments) = self.resolve(document, maker, arguments)?;
            processes.push(Process { name: own, template, arguments });
            within(processes.len(), MAX_PROCESSES, "processes", name.span)?;
        }
        Ok(())
    }

    /// Follows instances of instances to a template.
    fn resolve<'d>(
        &mut self,
        document: &'d Document,
        mut own: Maker<'d, '_>,
        mut arguments: Vec<Place>,
    ) -> Lowered<(&'d Template, Vec<Place>)> {
        for depth in 1.. {
            let Maker::Instance(instance, before) = own else { break };
            within(depth, MAX_DEPTH, "instances of instances", instance.name.span)?;
            own = maker(document, before, &instance.template)?;
            check_count(&instance.template, self.parameters_of(own)?.len(), instance.arguments.len())?;
            arguments = self.lowering.scoped(|lowering| {
                for (parameter, argument) in instance.parameters.iter().zip(&arguments) {
                    lowering.bind_argument(parameter, argument, None)?;
                }
                instance.arguments.iter().map(|term| lowering.fixed_place(term)).collect::<Lowered<_>>()
            })?;
        }
        match own {
            Maker::Template(template) => Ok((template, arguments)),
            Maker::Instance(instance, _) => Err(error("this instance has no template", instance.name.span)),
        }
    }
}

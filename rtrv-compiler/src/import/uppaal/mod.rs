//! UPPAAL's XML files, and MoniTAal's dialect of them.

mod process;
mod system;
mod xml;

use std::collections::{BTreeMap, HashSet};

use super::bindings::{Bindings, NeedKind};
use super::draft::Draft;
use super::limits::{MAX_PARTIES, within};
use super::lower::{Binding, Lowered, Lowering, Type, View, unknown};
use super::syntax::{Declaration, Dialect, Parser, Text};
use super::{Purpose, Settings};
use crate::diagnostics::Diagnostic;
use crate::diagnostics::source::FileId;
use crate::front::wording;
use crate::model::{Link, Model, Named, Party};
use xml::Document;

/// The names of a file's templates, and its model unless one of them must be chosen.
pub(super) fn read(
    file: FileId,
    text: &str,
    stem: String,
    (settings, purpose): (&Settings, Purpose),
    bindings: &Bindings<'_>,
) -> Lowered<(Vec<String>, Option<Draft>)> {
    let document = xml::read(file, text)?;
    let names: Vec<_> = document.templates.iter().map(|template| template.name.name.clone()).collect();
    let mut lowering = Lowering::new(Model::new(stem, document.span), bindings);
    declare_built_ins(&mut lowering)?;
    let draft = lowering.scoped(|lowering| {
        declare(lowering, &document.declarations, "")?;
        let (globals, draft) = (lowering.view(), Draft { overflow_is_fault: true, ..Draft::default() });
        let mut reader = Reader {
            lowering,
            globals,
            draft,
            labels: BTreeMap::new(),
            received: HashSet::new(),
            is_alone: true,
        };
        let processes = match &settings.template {
            Some(name) => {
                let template = document.templates.iter().find(|template| template.name.name == *name);
                let name = Named { name: name.clone(), span: document.span };
                let unknown = || Diagnostic {
                    labels: vec![],
                    ..unknown("template", &name, names.iter().map(String::as_str))
                };
                vec![reader.isolated(template.ok_or_else(unknown)?)?]
            }
            None => reader.system(&document)?,
        };
        // A process on its own would block on its channels for ever, which only a search should be told.
        reader.is_alone = settings.template.is_some() || processes.len() == 1 && purpose != Purpose::Search;
        let shared = reader.lowering.model.variables.len();
        processes.iter().try_for_each(|process| reader.process(process))?;
        if settings.template.is_some() && (names.len() > 1 || !processes[0].arguments.is_empty()) {
            reader.draft.warnings.extend(unseen_changes(&reader.lowering.model, shared));
        }
        if let ([only], false) = (&processes[..], reader.is_alone) {
            reader.draft.warnings.extend(reader.blocked_channel(&only.template.name));
        }
        if processes.is_empty() { Ok(None) } else { reader.finish().map(Some) }
    })?;
    if draft.is_none() {
        need_template(&document, &names, bindings)?;
    }
    Ok((names, draft))
}

/// The warning if a template on its own reads one of the first `shared` variables, which others could write.
fn unseen_changes(model: &Model, shared: usize) -> Option<Diagnostic> {
    let mut first = None;
    super::pick::accesses(&model.processes[0], &mut |access| {
        if !access.is_clock && !access.is_write && access.cells.start < shared {
            first.get_or_insert(access);
        }
    });
    let (access, template) = (first?, &model.name);
    let name = &model.variables[access.cells.start].name;
    let warning = Diagnostic::warning(format!("`{name}` is shared, but here only `{template}` changes it"));
    Some(
        warning
            .label(access.span, "it is read here")
            .help("`Compiler::process` checks that no other process does"),
    )
}

fn need_template(document: &Document, names: &[String], bindings: &Bindings<'_>) -> Lowered<()> {
    if names.is_empty() {
        return Err(super::lower::error("the model has no template", document.span));
    }
    let choices = wording::excerpt(&wording::quoted_choices(names));
    bindings.need(NeedKind::Template, document.span, format!("choose {choices} with `Compiler::template`"));
    Ok(())
}

fn declare_built_ins(lowering: &mut Lowering<'_>) -> Lowered<()> {
    let span = lowering.model.span;
    let types: [(&str, i64, i64); 5] = [
        ("int8", i8::MIN.into(), i8::MAX.into()),
        ("uint8", 0, u8::MAX.into()),
        ("int16", i16::MIN.into(), i16::MAX.into()),
        ("uint16", 0, u16::MAX.into()),
        ("int32", i32::MIN.into(), i32::MAX.into()),
    ];
    for (name, min, max) in types {
        lowering.bind(&Named { name: format!("{name}_t"), span }, Binding::Type(Type::Int { min, max }))?;
        lowering.bind_number(&Named { name: format!("{}_MIN", name.to_uppercase()), span }, min)?;
        lowering.bind_number(&Named { name: format!("{}_MAX", name.to_uppercase()), span }, max)?;
    }
    Ok(())
}

/// Parses each text with `rule`.
fn parse<'t, T>(
    lowering: &mut Lowering<'_>,
    texts: &'t [Text],
    rule: impl Fn(&mut Parser<'t>) -> Lowered<T>,
) -> Lowered<Vec<T>> {
    let each = |text: &'t Text| {
        // A template is parsed for each of its instances.
        Parser::read(text, Dialect::Uppaal, |parser| {
            lowering
                .spend(parser.token_count() + text.content.len() / 16, text.span_of(&text.content[..0]))?;
            rule(parser)
        })
    };
    texts.iter().map(each).collect()
}

fn declare(lowering: &mut Lowering<'_>, texts: &[Text], prefix: &str) -> Lowered<()> {
    let declarations: Vec<Vec<Declaration>> = parse(lowering, texts, Parser::declarations)?;
    declarations.iter().flatten().try_for_each(|declaration| lowering.declare(declaration, prefix))
}

/// A channel and whether it is sent on, or an internal step.
type Use = Option<(usize, bool)>;

struct Reader<'l, 'b> {
    lowering: &'l mut Lowering<'b>,
    /// What templates can see.
    globals: View,
    draft: Draft,
    labels: BTreeMap<Use, usize>,
    /// The channels that some edge receives on.
    received: HashSet<usize>,
    /// Whether there is one process, whose channels are simply its events.
    is_alone: bool,
}

impl Reader<'_, '_> {
    fn label(&mut self, own: Use) -> usize {
        self.received.extend(own.filter(|(_, sends)| !sends).map(|(channel, _)| channel));
        let own = own.map(|(channel, sends)| (channel, sends || self.is_alone));
        *self.labels.entry(own).or_insert_with(|| match own {
            None => self.draft.label(Named { name: String::new(), span: self.lowering.model.span }, None),
            Some((channel, sends)) => {
                let Named { name, span } = &self.lowering.channels[channel].name;
                let mark = if self.is_alone {
                    ""
                } else if sends {
                    "!"
                } else {
                    "?"
                };
                self.draft.label(Named { name: format!("{name}{mark}"), span: *span }, Some(name.clone()))
            }
        })
    }

    /// The warning if the only process, made from `template`, has a channel that needs a partner.
    fn blocked_channel(&self, template: &Named) -> Option<Diagnostic> {
        let mut uses =
            self.labels.keys().flatten().map(|&(channel, sends)| (&self.lowering.channels[channel], sends));
        let (channel, _) = uses.find(|&(channel, sends)| !(sends && channel.is_broadcast))?;
        let warning = Diagnostic::warning(format!(
            "`{}` has no partner, so its edges are never taken",
            channel.name.name
        ));
        let help = format!(
            "`Compiler::template(\"{}\")` takes its channels for events, as a monitor does",
            template.name
        );
        Some(warning.label(template.span, "this is the only process").help(help))
    }

    fn finish(mut self) -> Lowered<Draft> {
        let model = self.lowering.model.clone();
        let mut users = vec![Vec::new(); self.draft.labels.len()];
        for (process, own) in model.processes.iter().enumerate() {
            own.alphabet.iter().for_each(|&event| users[event].push(Party::new(process, event)));
        }
        let mut count = 0;
        for (index, channel) in self.lowering.channels.iter().enumerate().filter(|_| !self.is_alone) {
            let users =
                |sends| self.labels.get(&Some((index, sends))).map_or(&[][..], |&event| &users[event]);
            count += users(true).len() * users(false).len();
            within(count, MAX_PARTIES, "parties in all synchronisations", channel.name.span)?;
            let link =
                |parties| Link { is_urgent: channel.is_urgent, ..Link::new("", channel.name.span, parties) };
            for &sender in users(true) {
                let receivers = users(false).iter().filter(|receiver| receiver.process != sender.process);
                if channel.is_broadcast {
                    let receivers = receivers.map(|&receiver| Party { is_optional: true, ..receiver });
                    self.draft.links.push(link([sender].into_iter().chain(receivers).collect()));
                } else {
                    self.draft.links.extend(receivers.map(|&receiver| link(vec![sender, receiver])));
                }
            }
        }
        let internal = self.labels.get(&None).copied();
        let mut draft = self.draft.finish(model, |_, event| self.is_alone || Some(event) == internal)?;
        // An urgent broadcast waits for nobody, so it stops time for a process on its own too.
        let is_pressing = |&(channel, _): &(usize, bool)| {
            let own = &self.lowering.channels[channel];
            own.is_urgent && own.is_broadcast && !self.received.contains(&channel)
        };
        let pressing = self.labels.iter().filter(|(own, _)| own.as_ref().is_some_and(is_pressing));
        let pressing: HashSet<_> = pressing.map(|(_, &label)| label).collect();
        draft.links.iter_mut().for_each(|link| link.is_urgent |= pressing.contains(&link.parties[0].event));
        Ok(draft)
    }
}

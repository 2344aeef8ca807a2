//! Between the text format and binaries.

use std::ops::Range;

use kir::Diagnostic;
use kir::builder::Loc;
use wasmparser::{FromReader, Parser, Payload, SectionLimited};
use wast::Wat;
use wast::core::{Func, FuncKind, ModuleField, ModuleKind};
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};
use wast::token::Span;

use super::fault::printable;

/// Where in a text each part of its binary comes from. A binary that has no text has none.
#[derive(Default)]
pub struct Places(Vec<Place>);

struct Place {
    in_binary: u64,
    in_text: usize,
    loc: Loc,
}

impl Places {
    fn find(&self, offset: u64) -> Option<&Place> {
        self.0[..self.0.partition_point(|place| place.in_binary <= offset)].last()
    }

    /// In a binary, an instruction's offset stands for its line.
    pub fn loc(&self, offset: u64) -> Loc {
        self.find(offset).map_or(Loc { line: offset as u32, column: 1 }, |place| place.loc)
    }

    pub fn span(&self, offset: u64) -> Range<usize> {
        let start = self.find(offset).map_or(offset as usize, |place| place.in_text);
        start..start
    }

    /// The fields of each kind lie in the binary in the order that they have in the text.
    fn new(text: &str, binary: &[u8], fields: &[ModuleField]) -> Self {
        macro_rules! spans {
            ($Kind:ident) => {
                fields.iter().filter_map(|field| {
                    if let ModuleField::$Kind(item) = field { Some(item.span) } else { None }
                })
            };
        }
        let mut functions = fields
            .iter()
            .filter_map(|field| if let ModuleField::Func(func) = field { Some(func) } else { None });
        let mut pairs = vec![(0, Span::from_offset(0))];
        for payload in Parser::new(0).parse_all(binary).map_while(Result::ok) {
            match payload {
                Payload::TypeSection(section) => pairs.extend(offsets(section).zip(spans!(Type))),
                Payload::ImportSection(section) => pairs.extend(offsets(section).zip(spans!(Import))),
                Payload::FunctionSection(section) => pairs.extend(offsets(section).zip(spans!(Func))),
                Payload::TableSection(section) => pairs.extend(offsets(section).zip(spans!(Table))),
                Payload::MemorySection(section) => pairs.extend(offsets(section).zip(spans!(Memory))),
                Payload::TagSection(section) => pairs.extend(offsets(section).zip(spans!(Tag))),
                Payload::GlobalSection(section) => pairs.extend(offsets(section).zip(spans!(Global))),
                Payload::ExportSection(section) => pairs.extend(offsets(section).zip(spans!(Export))),
                Payload::ElementSection(section) => pairs.extend(offsets(section).zip(spans!(Elem))),
                Payload::DataSection(section) => pairs.extend(offsets(section).zip(spans!(Data))),
                Payload::StartSection { range, .. } => {
                    pairs.extend(fields.iter().find_map(|field| match field {
                        ModuleField::Start(index) => Some((range.start, index.span())),
                        _ => None,
                    }))
                }
                Payload::CodeSectionEntry(body) => {
                    let Some(Func { span, kind: FuncKind::Inline { expression, .. }, .. }) = functions.next()
                    else {
                        continue;
                    };
                    pairs.push((body.range().start, *span));
                    let operators = body
                        .get_operators_reader()
                        .into_iter()
                        .flat_map(|reader| reader.into_iter_with_offsets());
                    let spans = expression.instr_spans.iter().flatten().copied();
                    pairs.extend(operators.map_while(|operator| Some(operator.ok()?.1)).zip(spans));
                }
                _ => {}
            }
        }
        let place =
            |(in_binary, span): (u64, Span)| Place { in_binary, in_text: span.offset(), loc: Loc::NONE };
        let mut places: Vec<_> = pairs.into_iter().map(place).collect();
        places.sort_by_key(|place| place.in_text);
        let (mut loc, mut counted) = (Loc { line: 1, column: 1 }, 0);
        for place in &mut places {
            for c in text[counted..place.in_text].chars() {
                loc = if c == '\n' {
                    Loc { line: loc.line + 1, column: 1 }
                } else {
                    Loc { column: loc.column + 1, ..loc }
                };
            }
            (place.loc, counted) = (loc, place.in_text);
        }
        places.sort_by_key(|place| place.in_binary);
        Self(places)
    }
}

/// The first item stands for the whole section too, which is where some faults are found.
fn offsets<'a, T: FromReader<'a>>(section: SectionLimited<'a, T>) -> impl Iterator<Item = u64> {
    let start = section.range().start;
    [start].into_iter().chain(section.into_iter_with_offsets().skip(1).map_while(|item| Some(item.ok()?.0)))
}

pub fn encode_with_places(text: &str) -> Result<(Vec<u8>, Places), Diagnostic> {
    let placed = |error: wast::Error| {
        let start = error.span().offset();
        Diagnostic::error(start..start, printable(&error.message()))
    };
    let mut lexer = Lexer::new(text);
    // The spec lets a name hold any character.
    lexer.allow_confusing_unicode(true);
    let mut buffer = ParseBuffer::new_with_lexer(lexer).map_err(placed)?;
    let mut wat: Wat = parser::parse(buffer.track_instr_spans(true)).map_err(placed)?;
    let binary = wat.encode().map_err(placed)?;
    let fields = match &wat {
        Wat::Module(module) if let ModuleKind::Text(fields) = &module.kind => &fields[..],
        _ => &[],
    };
    let places = Places::new(text, &binary, fields);
    Ok((binary, places))
}

pub fn encode(text: &str) -> Result<Vec<u8>, Diagnostic> {
    Ok(encode_with_places(text)?.0)
}

/// One instruction on each line. With `names_all`, everything has a name, so that an item can be removed
/// without renumbering the others.
pub fn print(binary: &[u8], names_all: bool) -> Result<String, String> {
    let mut text = String::new();
    let printed = wasmprinter::Config::new()
        .name_unnamed(names_all)
        .print(binary, &mut wasmprinter::PrintFmtWrite(&mut text));
    printed.map(|()| text).map_err(|error| printable(&error.to_string()))
}

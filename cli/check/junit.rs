//! A report as JUnit's XML, which CI and course systems read: one suite, with a test for each case.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::report::{CaseReport, Report, Status};
use super::text;
use crate::crosscheck::{Change, Reason};

type Xml = Writer<Vec<u8>>;

pub fn document(Report { summary, cases }: &Report) -> io::Result<Vec<u8>> {
    let totals = [
        ("name", "kir check".into()),
        ("tests", cases.len().to_string()),
        ("failures", summary.failed.to_string()),
        ("errors", "0".into()),
        ("skipped", summary.skipped.to_string()),
        ("time", format!("{:.3}", cases.iter().map(|case| case.seconds).sum::<f64>())),
    ];
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    element(&mut xml, "testsuites", &totals).write_inner_content(|xml| {
        let suite = element(xml, "testsuite", &totals).write_inner_content(|xml| {
            properties(xml, summary.counts.as_ref())?;
            cases.iter().try_for_each(|case| test(xml, case))?;
            system_out(xml, &text::score(summary))
        });
        suite.map(drop)
    })?;
    Ok([xml.into_inner(), b"\n".into()].concat())
}

fn test(xml: &mut Xml, case: &CaseReport) -> io::Result<()> {
    let attributes = [
        ("name", case.name.clone()),
        ("classname", case.program.clone()),
        ("time", format!("{:.3}", case.seconds)),
    ];
    let test = element(xml, "testcase", &attributes).write_inner_content(|xml| {
        properties(xml, case.counts.as_ref())?;
        let message = ("message", case.message.clone().unwrap_or_default());
        match case.status {
            Status::Passed => {}
            Status::Skipped => _ = element(xml, "skipped", &[message]).write_empty()?,
            Status::Failed => {
                let kind = ("type", case.reason.map(Reason::name).unwrap_or_default().into());
                let details = printable(&text::failure(case), &['\n', '\t']);
                element(xml, "failure", &[message, kind]).write_text_content(BytesText::new(&details))?;
            }
        }
        system_out(xml, &text::remarks(case))
    });
    test.map(drop)
}

fn properties(xml: &mut Xml, counts: Option<&Change>) -> io::Result<()> {
    let Some(Change { before, after }) = counts else { return Ok(()) };
    let counts = [
        ("instructions_before", before.total),
        ("instructions_after", after.total),
        ("copies_before", before.copies),
        ("copies_after", after.copies),
    ];
    let list = xml.create_element("properties").write_inner_content(|xml| {
        counts.into_iter().try_for_each(|(name, count)| {
            element(xml, "property", &[("name", name.into()), ("value", count.to_string())])
                .write_empty()
                .map(drop)
        })
    });
    list.map(drop)
}

fn system_out(xml: &mut Xml, text: &str) -> io::Result<()> {
    if !text.is_empty() {
        xml.create_element("system-out")
            .write_text_content(BytesText::new(&printable(text, &['\n', '\t'])))?;
    }
    Ok(())
}

fn element<'x>(
    xml: &'x mut Xml,
    name: &'x str,
    attributes: &[(&str, String)],
) -> quick_xml::ElementWriter<'x, Vec<u8>> {
    let element = xml.create_element(name);
    attributes
        .iter()
        .fold(element, |element, (key, value)| element.with_attribute((*key, &*printable(value, &[]))))
}

/// XML cannot hold most control characters or U+FFFE and U+FFFF in any form, so those get Rust's escapes.
fn printable(text: &str, kept: &[char]) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        match c.is_control() && !kept.contains(&c) || matches!(c, '\u{fffe}' | '\u{ffff}') {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}

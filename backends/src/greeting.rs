//! What an external backend prints for `--describe`.

use anyhow::{Context, Result, bail, ensure};
use kir::legalise::{Form, Limits, Tables, Takes};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Description;

/// The newest version of the protocol. Every earlier one is still spoken.
const PROTOCOL_VERSION: u32 = 2;

/// The keys that every version of the protocol has.
#[derive(Serialize, Deserialize)]
struct Common {
    protocol: u32,
    /// The versions of KIR that it reads.
    kir: Vec<u32>,
    #[serde(flatten)]
    description: Description,
}

/// The keys that protocol 2 adds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Wishes {
    input: Input,
    takes: Vec<String>,
    limits: StatedLimits,
}

/// How a backend gets the program.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    #[default]
    Text,
    Json,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StatedLimits {
    params: usize,
    results: usize,
    size: usize,
    loop_depth: u32,
    repeats: usize,
}

impl StatedLimits {
    fn of(Limits { params, results, size, loop_depth }: Limits, tables: Tables) -> Self {
        Self { params, results, size, loop_depth, repeats: tables.max_repeats }
    }
}

impl Default for StatedLimits {
    fn default() -> Self {
        Self::of(Limits::NONE, Tables::ANY)
    }
}

pub struct Greeting {
    pub description: Description,
    pub takes: Takes,
    pub input: Input,
}

impl Greeting {
    /// Of a backend that reads text.
    pub fn new(description: Description, takes: &Takes) -> Self {
        Self { description, takes: takes.clone(), input: Input::Text }
    }

    pub fn read(json: &[u8]) -> Result<Self> {
        let value: Value = serde_json::from_slice(json)?;
        let Common { protocol, kir, mut description } = Common::deserialize(&value)?;
        let (takes, input) = match protocol {
            1 => {
                description.system = None;
                (Takes::kir_1(), Input::Text)
            }
            2 => {
                let wishes = Wishes::deserialize(&value)?;
                (wishes.takes(&description)?, wishes.input)
            }
            _ => bail!("it speaks protocol {protocol}, and this release speaks 1 to {PROTOCOL_VERSION}"),
        };
        ensure!(
            kir.contains(&protocol),
            "it does not read version {protocol} of KIR, which protocol {protocol} sends"
        );
        Ok(Self { description, takes, input })
    }

    pub fn to_json(&self) -> Result<String> {
        #[derive(Serialize)]
        struct Both {
            #[serde(flatten)]
            common: Common,
            #[serde(flatten)]
            wishes: Wishes,
        }
        let protocol = PROTOCOL_VERSION;
        let common =
            Common { protocol, kir: (1..=protocol).collect(), description: self.description.clone() };
        let limits = StatedLimits::of(self.takes.limits(), self.takes.tables());
        Ok(serde_json::to_string(&Both {
            common,
            wishes: Wishes { input: self.input, takes: self.takes.names(), limits },
        })?)
    }
}

impl Wishes {
    fn takes(&self, description: &Description) -> Result<Takes> {
        let takes = Takes::named(self.takes.iter().map(String::as_str)).context("in `takes`")?;
        for (form, needed) in
            [(Form::F32, Form::I32), (Form::Host, Form::Narrow), (Form::Bytes, Form::Narrow)]
        {
            let is_listed = self.takes.iter().any(|name| name == form.name());
            ensure!(
                !is_listed || takes.has(needed),
                "in `takes`: `{}` needs `{}`",
                form.name(),
                needed.name()
            );
        }
        ensure!(
            description.system.is_none() || (takes.has(Form::Narrow) && !takes.has(Form::Host)),
            "in `takes`: a backend with a `system` needs `narrow`, and does not list `host`"
        );
        // Without the type, an export would take a `double` where its header says `float`.
        let builds_libraries = description.emit.iter().any(|kind| kind == "obj");
        ensure!(
            !builds_libraries || takes.has(Form::F32),
            "in `takes`: a backend that emits `obj` needs `f32`"
        );

        let StatedLimits { params, results, size, loop_depth, repeats } = self.limits;
        ensure!(size >= Limits::MIN_SIZE, "in `limits`: `size` must be at least {}", Limits::MIN_SIZE);
        ensure!(results > 0 && loop_depth > 0, "in `limits`: `results` and `loop_depth` must be at least 1");
        let takes = takes.with_limits(Limits { params, results, size, loop_depth });
        Ok(if takes.has(Form::Switch) {
            takes.with_tables(Tables { max_repeats: repeats, ..Tables::ANY })
        } else {
            takes
        })
    }
}

//! The objects of the format that take a line each. Whatever may need more than 53 bits is a string.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::diagnostic::abridge;
use crate::ir::{self, Const, Type};

/// The first version of KIR that had JSON, and so far the only one.
pub const VERSION: u32 = 2;

/// A line and a column.
pub type Loc = Option<[u32; 2]>;

pub fn from_loc(loc: ir::Loc) -> Loc {
    loc.is_known().then_some([loc.line, loc.column])
}

pub fn to_loc(loc: Loc) -> ir::Loc {
    loc.map(|[line, column]| ir::Loc { line, column }).filter(|loc| loc.is_known()).unwrap_or_default()
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a source")]
pub struct Source {
    pub path: String,
    pub first_line: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an extern")]
pub struct Extern {
    pub name: String,
    #[serde(default)]
    pub params: Vec<String>,
    #[serde(default)]
    pub results: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub import: Option<[String; 2]>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub loc: Loc,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a global")]
pub struct Global {
    pub name: String,
    pub initial: Constant,
    #[serde(default, skip_serializing_if = "is_default")]
    pub per_thread: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an array")]
pub struct Array {
    pub name: String,
    pub element: String,
    pub length: u64,
    pub max_length: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// An array of `u8` has `hex`, and any other has `initial`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial: Option<Vec<Constant>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hex: Option<String>,
}

/// Terminators have this shape too. All that is read is in `args`, and all that is written in `dsts`, so
/// a pass can follow registers without knowing the op.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an instruction")]
pub struct Instruction {
    pub op: String,
    #[serde(default)]
    pub dsts: Vec<String>,
    #[serde(default)]
    pub args: Vec<Operand>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callee: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub global: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arrays: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<Vec<Literal>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loc: Loc,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Operand {
    Register(String),
    Constant(Constant),
}

/// By hand, since a derived one would not say what is wrong inside a constant.
impl<'de> Deserialize<'de> for Operand {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Operand;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(r#"a register's name, or a constant such as {"type": "i64", "value": "7"}"#)
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Operand, E> {
                Ok(Operand::Register(name.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Operand, A::Error> {
                Constant::deserialize(MapAccessDeserializer::new(map)).map(Operand::Constant)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a constant")]
pub struct Constant {
    #[serde(rename = "type")]
    pub ty: String,
    /// A number, or a function's name. Only the reference `null` has none.
    pub value: Option<Literal>,
    /// Only for a NaN that is not the usual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bits: Option<String>,
}

impl Constant {
    /// Floats are spelt as Python, JavaScript, Java, Go and C all read them. An `f32` has the digits of
    /// the equal `f64`, so a language that has only those gets it exactly.
    pub fn of(value: Const, module: &ir::Module) -> Self {
        let is_usual_nan = value == Const::f64(f64::NAN) || value == Const::f32(f32::NAN);
        let has_odd_bits = value.as_float().is_some_and(f64::is_nan) && !is_usual_nan;
        let text = match value.as_float() {
            Some(f64::INFINITY) => Some("Infinity".into()),
            Some(f64::NEG_INFINITY) => Some("-Infinity".into()),
            Some(number) => Some(ryu::Buffer::new().format(number).into()),
            None if value.ty().is_int() => Some(value.int().to_string()),
            None => value.as_func().map(|id| module.functions[id].name.to_string()),
        };
        let bits = has_odd_bits.then(|| format!("{:#x}", value.bits()));
        Self { ty: value.ty().name().into(), value: text.map(Literal), bits }
    }
}

/// The text of a string or of a JSON number, which is read from its digits so that nothing rounds twice.
#[derive(Serialize)]
pub struct Literal(pub String);

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        if text.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            return Ok(Self(text.into()));
        }
        serde_json::from_str(text).map(Self).map_err(|_| de::Error::custom("expected a string or a number"))
    }
}

impl Literal {
    /// An integer may be signed or unsigned.
    pub fn number(&self, ty: Type) -> Result<Const, String> {
        let (text, half) = (&self.0, 1i128 << (ty.width() - 1));
        let number = match ty {
            Type::F64 => text.parse().ok().map(Const::f64),
            Type::F32 => text.parse().ok().map(Const::f32),
            _ => (text.parse().ok())
                .filter(|whole| (-half..2 * half).contains(whole))
                .map(|whole: i128| Const::int_of(ty, whole as i64)),
        };
        number.ok_or_else(|| format!("`{}` is not an {ty}", abridge(text)))
    }
}

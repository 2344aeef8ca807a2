//! What C code outside a program sees of it: the types of exports and externs, and strings.

use kir::ir::{Extern, Function, Param, Type};

use crate::source::literal;

pub fn escape(byte: u8) -> String {
    format!("\\{byte:03o}")
}

pub fn string(bytes: &[u8]) -> String {
    literal::string(bytes, escape)
}

pub fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::I64 => "int64_t",
        Type::I32 => "int32_t",
        Type::F64 => "double",
        Type::F32 => "float",
        Type::Func => unreachable!("the verifier keeps references from C"),
    }
}

/// C's `void` if there are none.
pub fn parameter_list(params: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Some(literal::list(params)).filter(|list| !list.is_empty()).unwrap_or("void".into())
}

/// The type of an export or an extern, with parameters called `a0`, `a1` and so on.
pub struct Prototype {
    pub result: &'static str,
    pub params: String,
    /// Passes the parameters on.
    pub args: String,
    /// The parameters to call it with. A variadic function such as `printf` must be told on x86-64 that floats
    /// come, and a call with `...` after its last argument tells it, and does any other function no harm.
    pub called_params: String,
}

impl Prototype {
    pub fn of_export(function: &Function) -> Self {
        let params: Vec<_> = function.params().map(|param| Param::Value(function.regs[param].ty)).collect();
        Self::new(&params, function.results.first().copied(), false)
    }

    pub fn of_extern(item: &Extern) -> Self {
        let may_be_variadic = item.params.contains(&Param::Value(Type::F64)) && !item.is_of_doubles();
        Self::new(&item.params, item.result, may_be_variadic)
    }

    fn new(params: &[Param], result: Option<Type>, may_be_variadic: bool) -> Self {
        let declare = |(index, param): (usize, &Param)| match *param {
            Param::Value(ty) => format!("{} a{index}", type_name(ty)),
            Param::Ptr => format!("void *a{index}"),
        };
        let args = literal::list((0..params.len()).map(|index| format!("a{index}")));
        let params = parameter_list(params.iter().enumerate().map(declare));
        let called_params = if may_be_variadic { format!("{params}, ...") } else { params.clone() };
        Self { result: result.map_or("void", type_name), params, args, called_params }
    }

    /// The braces of a function that passes its parameters on to `callee`, between two other statements.
    pub fn forwarding(&self, before: Option<&str>, callee: &str, after: Option<&str>) -> String {
        let (call, has_result) = (format!("{callee}({})", self.args), self.result != "void");
        let call = if has_result { format!("{} result = {call}", self.result) } else { call };
        let steps = [before, Some(&call), after, has_result.then_some("return result")];
        steps.into_iter().flatten().fold("{\n".to_string(), |text, step| text + "  " + step + ";\n") + "}"
    }
}

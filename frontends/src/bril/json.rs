//! Reads Bril's JSON form. Keys that it has no use for, such as source positions, are passed over.
//!
//! A list may be null. The reference interpreter tells a null `op`, `dest` or result type from a missing one, and fails
//! on them, so those are kept apart too.

use irtool_ir::{Diagnostic, Diagnostics, SourceMap, Span};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::program::{Base, Declared, Dialect, Function, Instruction, Item, Literal, NO_IMPORTS, Param};

// Parts are kept as text at first, so that errors and backtraces can say where they are.
#[derive(Deserialize)]
#[serde(expecting = "an object with \"functions\"")]
struct JsonProgram<'a> {
    #[serde(borrow)]
    imports: Option<Vec<&'a RawValue>>,
    functions: Vec<JsonFunction<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a function")]
struct JsonFunction<'a> {
    #[serde(borrow)]
    name: &'a RawValue,
    args: Option<Vec<JsonParam<'a>>>,
    #[serde(rename = "type", default, deserialize_with = "even_if_null")]
    typ: Option<&'a RawValue>,
    instrs: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a parameter")]
struct JsonParam<'a> {
    name: String,
    #[serde(rename = "type", borrow)]
    typ: &'a RawValue,
}

/// The keys that tell an instruction from a label.
#[derive(Deserialize)]
#[serde(expecting = "an instruction or a label")]
struct JsonItem {
    label: Option<String>,
    #[serde(default, deserialize_with = "even_if_null")]
    op: Option<Option<String>>,
}

#[derive(Deserialize)]
struct JsonOperands<'a> {
    #[serde(default, deserialize_with = "even_if_null")]
    dest: Option<Option<String>>,
    #[serde(rename = "type", borrow)]
    typ: Option<&'a RawValue>,
    args: Option<Vec<String>>,
    funcs: Option<Vec<String>>,
    labels: Option<Vec<String>>,
    value: Option<&'a RawValue>,
}

fn even_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

pub fn read(source: &str, dialect: Dialect) -> Result<Vec<Function>, Diagnostics> {
    let mut reader = Reader { map: SourceMap::of(source)?, dialect, errors: Vec::new() };
    let program: JsonProgram<'_> = reader.map.json(source.trim_start_matches('\u{feff}'))?;
    if let Some(import) = program.imports.iter().flatten().next().filter(|_| dialect == Dialect::Checked) {
        reader.errors.push(Diagnostic::at(reader.map.span(import.get()), NO_IMPORTS));
    }
    let functions = program.functions.into_iter().map(|function| reader.function(function)).collect::<Read<_>>()?;
    Diagnostics::check(reader.errors).map(|()| functions)
}

type Read<T> = Result<T, Diagnostic>;

struct Reader<'a> {
    map: SourceMap<'a>,
    dialect: Dialect,
    errors: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    fn function(&mut self, function: JsonFunction<'a>) -> Read<Function> {
        let param = |param: JsonParam<'a>| Ok(Param { name: param.name, typ: self.typ(param.typ)? });
        let params = function.args.into_iter().flatten().map(param).collect::<Read<_>>()?;
        let result = function.typ.filter(|typ| typ.get() != "null" || self.dialect == Dialect::Reference);
        let result = result.map(|typ| self.typ(typ)).transpose()?;

        let mut items = Vec::new();
        for text in function.instrs.into_iter().flatten().map(RawValue::get) {
            let at = self.map.span(text);
            match (self.item(text, at), self.dialect) {
                (Ok(item), _) => items.extend(item),
                (Err(error), Dialect::Checked) => self.errors.push(error),
                (Err(error), Dialect::Reference) => {
                    items.push(Item::Instruction(Instruction { flaw: Some(error.message), ..Instruction::new(at, "") }))
                }
            }
        }
        let name = function.name.get();
        Ok(Function { name: self.map.json(name)?, at: self.map.span(name), params, result, items })
    }

    fn item(&self, text: &'a str, at: Span) -> Read<Option<Item>> {
        let JsonItem { label, op } = self.map.json(text)?;
        match (op, label, self.dialect) {
            (Some(Some(op)), ..) => Ok(Some(Item::Instruction(self.instruction(op, text, at)?))),
            (Some(None), _, Dialect::Reference) => Err(Diagnostic::at(at, r#"an "op" is null: leave the key out"#)),
            (_, Some(label), _) => Ok(Some(Item::Label(label, at))),
            (.., Dialect::Reference) => Ok(None),
            (.., Dialect::Checked) => Err(Diagnostic::at(at, r#"this has neither an "op" nor a "label""#)),
        }
    }

    fn instruction(&self, op: String, text: &'a str, at: Span) -> Read<Instruction> {
        let JsonOperands { dest, typ, args, funcs, labels, value } = self.map.json(text)?;
        if op == "call" && dest == Some(None) && self.dialect == Dialect::Reference {
            return Err(Diagnostic::at(at, r#"the "dest" of a call is null: leave the key out"#));
        }
        let typ = typ.map(|typ| self.typ(typ)).transpose()?;
        let value = value.filter(|_| op == "const").map(|value| self.literal(value.get(), typ, at)).transpose()?;
        Ok(Instruction {
            at,
            op,
            dest: dest.flatten(),
            typ,
            args: args.unwrap_or_default(),
            funcs: funcs.unwrap_or_default(),
            labels: labels.unwrap_or_default(),
            value,
            flaw: None,
        })
    }

    fn typ(&self, text: &'a RawValue) -> Read<Declared> {
        let whole: Value = self.map.json(text.get())?;
        let mut innermost = &whole;
        let mut pointers = 0;
        while let Some(target) = innermost.get("ptr") {
            innermost = target;
            pointers += 1;
        }
        let base = match (innermost.as_str(), self.dialect) {
            (Some(name), _) => Base::named(name, self.dialect),
            (None, Dialect::Reference) => Ok(Base::Unknown),
            (None, Dialect::Checked) => Err(r#"a type is a name, or {"ptr": TYPE}"#.to_owned()),
        };
        base.map(|base| Declared { pointers, base }).map_err(|why| Diagnostic::at(self.map.span(text.get()), why))
    }

    fn literal(&self, text: &'a str, typ: Option<Declared>, at: Span) -> Read<Literal> {
        let literal = match text {
            "true" | "false" => Ok(Literal::Bool(text == "true")),
            _ if text.starts_with('"') => {
                let letters: String = self.map.json(text)?;
                letters.parse().map(Literal::Char).map_err(|_| "a char is one character".to_owned())
            }
            _ => Literal::number(text, typ, self.dialect),
        };
        literal.map_err(|why| Diagnostic::at(at, why))
    }
}

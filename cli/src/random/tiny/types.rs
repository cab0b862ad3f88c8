//! Random Tiny programs that end, and that stress types. Most do not trap.

use super::{Names, braced, idioms};
use crate::random::dice::Dice;

const PRELUDE: &str = include_str!("types.tiny");
const PLAIN: [&str; 7] = ["0", "1", "1", "2", "3", "5", "8"];
const BITWISE: [&str; 6] = ["&", "|", "^", "<<", ">>", ">>>"];
const EDGES: [&str; 11] = [
    "0x7fffffff",
    "0xffffffff",
    "1e20",
    "(-0)",
    "(-2)",
    "0.5",
    "(0 / 0)",
    "(1 / 0)",
    "140737488355327",
    "9007199254740992",
    "1e308",
];
const TEXTS: [&str; 5] = [r#""""#, r#""a""#, r#""12""#, r#""-0""#, r#""word""#];

/// Half of the programs start with idioms on text, remainders and lists.
pub fn program(dice: &Dice) -> String {
    let mut writer = Writer {
        dice,
        oddness: dice.pick(&[0.0, 0.03, 0.15, 0.4]),
        names: Names::default(),
        numbers: vec!["total".into(), "point.x".into()],
        values: vec!["point.tag".into()],
        counters: Vec::new(),
        functions: Vec::new(),
    };
    let body = writer.block(0);
    let (functions, call) =
        if dice.chance(0.5) { (idioms::functions(dice), "idioms();\n") } else { Default::default() };
    format!("{PRELUDE}{functions}fn main() {{\n{call}{body}\nprint(items, mixed, point, total);\n}}\n")
}

/// The lists hold what is in scope.
struct Writer<'a> {
    dice: &'a Dice,
    /// How often an edge value or an unusual construct comes instead of a plain one.
    oddness: f64,
    names: Names,
    numbers: Vec<String>,
    /// The variables that may hold anything.
    values: Vec<String>,
    /// Only its own loop assigns a counter.
    counters: Vec<String>,
    functions: Vec<String>,
}

impl Writer<'_> {
    fn is_odd(&self) -> bool {
        self.dice.chance(self.oddness)
    }

    fn index(&self) -> String {
        if self.counters.is_empty() || self.is_odd() {
            return format!("place({})", self.number(2));
        }
        let (i, j) = (self.dice.pick(&self.counters), self.dice.pick(&self.counters));
        self.dice.pick(&[i.clone(), format!("{i} + 1"), format!("({i} * 3 + {j}) % 8"), format!("floor({i} / 2)")])
    }

    fn number(&self, depth: usize) -> String {
        let dice = self.dice;
        if depth > 2 || dice.chance(0.3) {
            let literal = if self.is_odd() { dice.pick(&EDGES) } else { dice.pick(&PLAIN) };
            return dice.pick(&[literal.to_owned(), dice.pick(&[&self.numbers[..], &self.counters].concat())]);
        }
        let operand = || self.number(depth + 1);
        match dice.below(7) {
            0 => format!("({} {} {})", operand(), dice.pick(&["+", "-"]), operand()),
            1 => format!("({} {} {})", operand(), dice.pick(&["*", "/", "%"]), operand()),
            2 => format!("{}({})", dice.pick(&["floor", "abs", "sqrt", "-", "~"]), operand()),
            3 => format!("{}({})", dice.pick(&["min", "max"]), self.pair(depth + 1)),
            4 => format!("items[{}]", self.index()),
            5 => format!("({} {} {})", operand(), dice.pick(&BITWISE), operand()),
            _ => format!("number({})", self.value(depth + 1)),
        }
    }

    fn pair(&self, depth: usize) -> String {
        format!("{}, {}", self.number(depth), self.number(depth))
    }

    fn value(&self, depth: usize) -> String {
        let (dice, deeper) = (self.dice, depth + 1);
        match dice.below(if depth > 2 { 2 } else { 8 }) {
            0 => dice.pick(&self.values),
            1 => dice.pick(&[&TEXTS[..], &["nil"]].concat()).to_owned(),
            2 => self.number(deeper),
            3 => self.condition(deeper),
            4 => format!("mixed[place({})]", self.number(deeper)),
            5 => format!("str({}) + {}", self.value(deeper), dice.pick(&TEXTS)),
            6 => format!("num(str({}))", self.value(deeper)),
            _ => format!("join([{}, {}], {})", self.pair(deeper), self.value(deeper), dice.pick(&TEXTS)),
        }
    }

    fn condition(&self, depth: usize) -> String {
        if self.dice.chance(0.25) {
            return format!("({} == {})", self.value(depth + 1), self.value(depth + 1));
        }
        let order = self.dice.pick(&["<", "<=", ">", ">=", "==", "!="]);
        format!("({} {order} {})", self.number(depth), self.number(depth))
    }

    /// It does not run over `items`, because the body may push to that list without end.
    fn for_loop(&mut self, depth: usize) -> String {
        let dice = self.dice;
        let (sequence, scope) = match dice.below(4) {
            0 => (format!("{}..{}", dice.between(0..=2), dice.between(2..=7)), &mut self.counters),
            1 => (format!("place({})..place({}) + 3", self.number(2), self.number(2)), &mut self.counters),
            2 => (format!("[{}]", self.pair(2)), &mut self.numbers),
            _ => (dice.pick(&[&TEXTS[..], &["mixed"]].concat()).to_owned(), &mut self.values),
        };
        let variable = self.names.fresh("x");
        scope.push(variable.clone());
        let jump = dice.pick(&["break", "continue"]);
        let skip = if dice.chance(0.3) { format!("if {} {{ {jump}; }}", self.condition(1)) } else { String::new() };
        let body = self.block(depth + 1);
        for scope in [&mut self.counters, &mut self.numbers, &mut self.values] {
            scope.retain(|name| *name != variable);
        }
        format!("for {variable} in {sequence} {{ {skip} {body} }}")
    }

    fn while_loop(&mut self, depth: usize) -> String {
        let counter = self.names.fresh("i");
        self.counters.push(counter.clone());
        let body = self.block(depth + 1);
        let leave = if self.is_odd() { format!("if {} {{ break; }}", self.condition(1)) } else { String::new() };
        self.counters.pop();
        let end = self.dice.between(2..=7);
        format!("let {counter} = 0; while {counter} < {end} {{ {body} {leave} {counter} = {counter} + 1; }}")
    }

    /// A task, a closure or a recursion, which shares the variables around it.
    fn function(&mut self, depth: usize) -> String {
        let (name, n) = (self.names.fresh("f"), self.names.fresh("n"));
        self.numbers.push(n.clone());
        let (body, result) = (self.block(depth + 1), self.value(1));
        self.numbers.pop();
        if self.dice.below(3) == 0 {
            let (task, first) = (self.names.fresh("t"), self.number(2));
            let rounds = format!("print(resume({task})); {} print(resume({task}));", self.block(3));
            let declared = format!("fn {name}({n}) {{ yield {n}; {body} yield {result}; }}");
            return format!("{declared} let {task} = spawn {name}({first}); {rounds}");
        }
        self.functions.push(name.clone());
        if self.dice.chance(0.5) {
            return format!("let {name} = fn({n}) {{ {body} return {result}; }}; {name}({});", self.number(2));
        }
        format!("fn {name}({n}) {{ if {n} > 0 && {n} < 4 {{ {name}({n} - 1); }} {body} }} {name}(3);")
    }

    fn declaration(&mut self) -> String {
        let name = self.names.fresh("v");
        let (first, scope) = match self.dice.chance(0.7) {
            true => (self.number(0), &mut self.numbers),
            false => (self.value(0), &mut self.values),
        };
        scope.push(name.clone());
        format!("let {name} = {first};")
    }

    fn statement(&mut self, depth: usize) -> String {
        let dice = self.dice;
        match dice.fraction() + 0.15 * depth as f64 {
            ..0.35 if dice.chance(0.5) => self.for_loop(depth),
            ..0.35 => self.while_loop(depth),
            ..0.45 => self.function(depth),
            ..0.55 => format!("if {} {} else {}", self.condition(1), self.block(depth + 2), self.block(3)),
            _ if !self.functions.is_empty() && depth < 2 && dice.chance(0.2) => {
                format!("print({}({}));", dice.pick(&self.functions), self.number(1))
            }
            _ => self.simple_statement(),
        }
    }

    fn simple_statement(&mut self) -> String {
        let dice = self.dice;
        // A variable that is never a number would trap, so only the oddest programs assign one.
        let is_careless = self.oddness > 0.3 && dice.chance(0.05);
        let number = if is_careless { self.value(0) } else { self.number(0) };
        let assign = dice.pick(&["=", "=", "=", "+=", "-=", "*=", "/=", "%=", "^=", ">>>="]);
        match dice.below(7) {
            0 => self.declaration(),
            1 => format!("{} {assign} {number};", dice.pick(&self.numbers)),
            2 => format!("total = total + {};", self.number(0)),
            3 => format!("{} = {};", dice.pick(&self.values), self.value(0)),
            4 => format!("items[{}] {assign} {number};", self.index()),
            5 => format!("mixed[place({})] = {};", self.number(1), self.value(0)),
            _ if dice.chance(0.5) => format!("push(items, {});", self.number(0)),
            _ => format!("print({});", self.value(0)),
        }
    }

    fn block(&mut self, depth: usize) -> String {
        let [numbers, values, functions] = [&self.numbers, &self.values, &self.functions].map(Vec::len);
        let count = if depth < 3 { self.dice.between(1..=4) + usize::from(depth == 0) } else { 1 };
        let mut statements: Vec<String> = (0..count).map(|_| self.statement(depth)).collect();
        let declared = [self.numbers.split_off(numbers), self.values.split_off(values)].concat();
        self.functions.truncate(functions);
        if depth == 0 && !declared.is_empty() {
            statements.push(format!("print({});", declared.join(", ")));
        }
        braced(&statements)
    }
}

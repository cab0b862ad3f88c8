//! Random Tiny programs that stress objects: aliases, cycles, rare escapes, traps and yields.

use super::{Names, braced};
use crate::random::dice::Dice;
use crate::random::source_values::word;

/// Every object is a node, so most programs do not trap. `link` is a node or nil.
const PRELUDE: &str = include_str!("objects.tiny");
const INSTRUCTIONS: [&str; 9] =
    [r#""copy""#, r#""new""#, r#""drop""#, r#""tie""#, r#""keep""#, r#""bump""#, "0", "1", "3"];

pub fn program(dice: &Dice) -> String {
    let mut writer = Writer {
        dice,
        openness: dice.pick(&[0.0, 0.05, 0.3]),
        names: Names::default(),
        nodes: Vec::new(),
        numbers: vec!["unknown".into()],
        makers: vec!["node".into()],
        is_in_task: false,
    };
    format!("{PRELUDE}fn main() {{\nlet unknown = len(args()) + 3;\n{}\n}}\n", writer.block(0))
}

/// The lists hold what is in scope.
struct Writer<'a> {
    dice: &'a Dice,
    /// How readily the program lets an object out, so that some programs keep nearly all to themselves.
    openness: f64,
    names: Names,
    nodes: Vec<String>,
    numbers: Vec<String>,
    /// The functions that make a node of a number.
    makers: Vec<String>,
    is_in_task: bool,
}

impl Writer<'_> {
    fn index(&self) -> String {
        self.dice.pick(&["0", "0", "1", &format!("{} % 2", self.dice.pick(&self.numbers))]).to_owned()
    }

    fn number(&self, depth: usize) -> String {
        let (dice, deeper) = (self.dice, depth + 1);
        match dice.below(if depth > 2 { 2 } else { 6 }) {
            0 => dice.below(4).to_string(),
            1 => dice.pick(&self.numbers),
            2 => format!("{}.n", self.node(deeper)),
            3 => format!("({} + {})", self.number(deeper), self.number(deeper)),
            4 => format!("{}.items[{}]", self.node(deeper), self.index()),
            _ => format!("weigh({}, 0)", self.node(deeper)),
        }
    }

    fn condition(&self, depth: usize) -> String {
        let dice = self.dice;
        let node = || self.node(depth + 1);
        match dice.below(5) {
            0 => format!("{} == {}", node(), node()),
            1 => format!("{}.link != nil", node()),
            2 => format!("{}.items == {}.items", node(), node()),
            3 => format!("{} % {} == 0", self.number(depth + 1), dice.between(2..=5)),
            _ => format!("{} < {}", dice.pick(&self.numbers), dice.below(5)),
        }
    }

    fn node(&self, depth: usize) -> String {
        let (dice, deeper) = (self.dice, depth + 1);
        if !self.nodes.is_empty() && (depth > 2 || dice.chance(0.55)) {
            return dice.pick(&self.nodes);
        }
        let node = || self.node(deeper);
        match dice.below(if depth > 2 { 1 } else { 9 }) {
            0 => format!("node({})", self.number(deeper)),
            1 => format!("twin({}, {})", self.number(deeper), node()),
            2 => format!("{}({}, {})", dice.pick(&["sum", "ring"]), node(), node()),
            3 => format!("either({}, {}, {})", self.condition(deeper), node(), node()),
            4 => format!("follow({})", node()),
            5 => format!("reach({}, {})", node(), dice.pick(&["1", "2", "unknown"])),
            6 => format!("{}({})", dice.pick(&self.makers), self.number(deeper)),
            7 => {
                let code = dice.picks(&INSTRUCTIONS, dice.between(1..=6)).join(", ");
                format!("execute([{code}], {}, {})", node(), node())
            }
            _ => format!("letters(\"{}\", 0, {})", word(dice, "+*>", dice.between(1..=4)), node()),
        }
    }

    fn node_or_nil(&self) -> String {
        if self.dice.chance(0.5) { self.node(1) } else { "nil".into() }
    }

    fn while_loop(&mut self, depth: usize) -> String {
        let counter = self.names.fresh("i");
        self.numbers.push(counter.clone());
        let leave =
            if self.dice.chance(0.2) { format!("if {} {{ break; }}", self.condition(1)) } else { String::new() };
        let body = self.block(depth + 1);
        self.numbers.pop();
        let end = self.dice.pick(&["2", "4", "unknown"]);
        format!("let {counter} = 0; while {counter} < {end} {{ {body} {leave} {counter} = {counter} + 1; }}")
    }

    fn closure(&mut self, depth: usize) -> String {
        let name = self.names.fresh("f");
        let made = match self.dice.chance(0.4) {
            true => format!("counter({})", self.node(1)),
            false => format!("fn(n) {{ {} return twin(n, {}); }}", self.block(depth + 1), self.node(2)),
        };
        self.makers.push(name.clone());
        format!("let {name} = {made};")
    }

    fn task(&mut self, depth: usize) -> String {
        let (name, task) = (self.names.fresh("g"), self.names.fresh("t"));
        let was_in_task = std::mem::replace(&mut self.is_in_task, true);
        let body = self.block(depth + 1);
        self.is_in_task = was_in_task;
        let resumed = format!("if !done({task}) {{ print(weigh(resume({task}), 0)); }}");
        let rounds: Vec<_> = (0..self.dice.between(1..=3)).map(|_| format!("{resumed} {}", self.block(3))).collect();
        format!("fn {name}() {{ {body} }} let {task} = spawn {name}(); {}", rounds.join(" "))
    }

    fn declaration(&mut self) -> String {
        let (name, first) = (self.names.fresh("v"), self.node(0));
        self.nodes.push(name.clone());
        format!("let {name} = {first};")
    }

    fn escape(&self) -> String {
        let way = self.dice.pick(&["keep(#);", "last = #;", "print(#);", "insist(#, 40);"]);
        format!("if {} {{ {} }}", self.condition(1), way.replace('#', &self.node(1)))
    }

    fn statement(&mut self, depth: usize) -> String {
        let dice = self.dice;
        match dice.fraction() + 0.15 * depth as f64 {
            _ if self.nodes.is_empty() => self.declaration(),
            ..0.25 => self.while_loop(depth),
            ..0.35 if dice.below(3) == 0 => self.task(depth),
            ..0.35 => self.closure(depth),
            ..0.5 => format!("if {} {} else {}", self.condition(1), self.block(depth + 2), self.block(3)),
            _ if dice.chance(self.openness) => self.escape(),
            _ if self.is_in_task && dice.chance(0.3) => format!("yield {};", self.node_or_nil()),
            _ => match dice.below(8) {
                0 => self.declaration(),
                1 => format!("{} = {};", dice.pick(&self.nodes), self.node(0)),
                2 => format!("{}.n = {};", self.node(1), self.number(1)),
                3 => format!("{}.link = {};", self.node(1), self.node_or_nil()),
                4 => format!("{}.items[{}] = {};", self.node(1), self.index(), self.number(1)),
                5 => format!("{}.items = {}.items;", self.node(1), self.node(1)),
                6 => format!("push({}.items, {});", self.node(1), self.number(1)),
                _ => format!("print({}, {});", self.number(0), self.condition(1)),
            },
        }
    }

    fn block(&mut self, depth: usize) -> String {
        let [nodes, makers] = [&self.nodes, &self.makers].map(Vec::len);
        let count = if depth < 3 { self.dice.between(1..=3) + 3 * usize::from(depth == 0) } else { 1 };
        let mut statements: Vec<String> = (0..count).map(|_| self.statement(depth)).collect();
        if depth == 0 {
            let show = |name: &String| self.dice.pick(&[name.clone(), format!("weigh({name}, 0)")]);
            let shown: Vec<String> = self.nodes.iter().map(show).collect();
            statements.push(format!("print({}, kept, last);", shown.join(", ")));
        }
        self.nodes.truncate(nodes);
        self.makers.truncate(makers);
        braced(&statements)
    }
}

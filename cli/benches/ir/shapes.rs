//! Modules of a given size that are extreme in one way each, with something in them for every pass.

use irtool::ir::{Access, Arg, Body, Builder, CellDef, FunctionFlags, Id, Module, Op, Start, Type};

/// Writes about so many statements.
pub type Shape = fn(&mut Maker, usize);

pub const SHAPES: [(&str, Shape); 5] = [
    ("long blocks", long_blocks),
    ("many blocks", many_blocks),
    ("deep nests", deep_nests),
    ("many functions", many_functions),
    ("long call chains", call_chains),
];

/// How many statements [`Writer::work`] makes.
const WORK: usize = 12;

pub struct Maker {
    builder: Builder,
    total: Id,
    text: Id,
    helper: Id,
}

pub fn make(shape: Shape, statements: usize) -> Module {
    let mut builder = Builder::new();
    let (total, text, empty) = (builder.reserve(), builder.reserve(), builder.text(&[]));
    let cell = |name, typ: Type, start| CellDef {
        name,
        access: Access::Var,
        typ: typ.into(),
        start: Some(Start::Const(start)),
    };
    builder.define_global(total, &cell("total", Type::INT, 0.into()));
    builder.define_global(text, &cell("text", Type::STR, empty.into()));
    let helper = builder.function("helper", &[Type::INT.into()], Type::INT.into(), FunctionFlags::default());
    let mut body = builder.body(helper);
    let next = body.op(Op::Add, &[body.params()[0].into(), 1.into()]);
    body.ret(next);

    let mut maker = Maker { builder, total, text, helper };
    shape(&mut maker, statements);
    maker.builder.finish().expect("the shapes are valid")
}

struct Writer<'b> {
    body: Body<'b>,
    slot: Id,
    symbols: [Id; 3],
}

impl Maker {
    fn declare(&mut self, name: &str) -> Id {
        self.builder.function(name, &[Type::INT.into()], Type::INT.into(), FunctionFlags::default())
    }

    fn define(&mut self, function: Id, write: impl FnOnce(&mut Writer<'_>)) {
        let mut body = self.builder.body(function);
        let slot = body.slot("x", Type::INT);
        body.assign(slot, body.params()[0].into());
        let mut writer = Writer { body, slot, symbols: [self.total, self.text, self.helper] };
        write(&mut writer);
        let result = writer.read();
        writer.body.ret(result);
    }

    fn main(&mut self, write: impl FnOnce(&mut Writer<'_>)) {
        let main = self.declare("main");
        self.define(main, write);
    }
}

impl Writer<'_> {
    fn read(&mut self) -> Arg {
        self.body.op(Op::Load, &[self.slot.into()])
    }

    fn call(&mut self, callee: Id) {
        let argument = self.read();
        let result = self.body.call(callee, &[argument]);
        self.body.assign(self.slot, result);
    }

    fn work(&mut self) {
        let [total, text, helper] = self.symbols;
        self.call(helper);
        let (x, b) = (self.read(), &mut self.body);
        let (old, twelve) = (b.op(Op::Load, &[total.into()]), b.op(Op::Mul, &[3.into(), 4.into()]));
        let new = b.op(Op::Add, &[old, twelve]);
        b.op(Op::Store, &[total.into(), new]);
        let (start, end) = (b.op(Op::Load, &[text.into()]), b.op(Op::ToStr, &[x]));
        let longer = b.op(Op::Concat, &[start, end]);
        b.op(Op::Store, &[text.into(), longer]);
    }

    fn pause(&mut self) {
        self.body.op(Op::Yield, &[Arg::Unit]);
    }

    /// Goes on in a new block if the slot is small, and gives the block for when it is not.
    fn test(&mut self) -> Id {
        let (x, yes, no) = (self.read(), self.body.block("then"), self.body.block("after"));
        let is_small = self.body.op(Op::Lt, &[x, 100.into()]);
        self.body.branch(is_small, yes, no);
        self.body.enter(yes);
        no
    }
}

fn long_blocks(maker: &mut Maker, statements: usize) {
    maker.main(|writer| {
        for round in 0..statements / WORK {
            writer.work();
            if round % 1000 == 0 {
                writer.pause();
            }
        }
    });
}

fn many_blocks(maker: &mut Maker, statements: usize) {
    maker.main(|writer| {
        for round in 0..statements / (WORK + 4) {
            let after = writer.test();
            writer.work();
            if round % 1000 == 0 {
                writer.pause();
            }
            writer.body.jump(after);
            writer.body.enter(after);
        }
    });
}

/// Loops and conditions in turn, each inside the last.
fn deep_nests(maker: &mut Maker, statements: usize) {
    maker.main(|writer| {
        let open = |depth: usize| {
            let head = depth.is_multiple_of(2).then(|| writer.body.block("loop"));
            if let Some(head) = head {
                writer.body.jump(head);
                writer.body.enter(head);
            }
            let after = writer.test();
            writer.work();
            (head.unwrap_or(after), after)
        };
        let levels: Vec<(Id, Id)> = (0..statements / (WORK + 5)).map(open).collect();
        writer.pause();
        for (end, after) in levels.into_iter().rev() {
            writer.body.jump(end);
            writer.body.enter(after);
        }
    });
}

fn many_functions(maker: &mut Maker, statements: usize) {
    let functions: Vec<Id> = (0..statements / (WORK + 6)).map(|index| maker.declare(&format!("f{index}"))).collect();
    for (index, &function) in functions.iter().enumerate() {
        maker.define(function, |writer| {
            writer.work();
            if index % 10 == 0 {
                writer.pause();
            }
        });
    }
    maker.main(|writer| functions.iter().for_each(|&function| writer.call(function)));
}

fn call_chains(maker: &mut Maker, statements: usize) {
    let functions: Vec<Id> = (0..statements / (WORK + 6)).map(|index| maker.declare(&format!("f{index}"))).collect();
    for (index, &function) in functions.iter().enumerate() {
        maker.define(function, |writer| {
            writer.work();
            match functions.get(index + 1) {
                Some(&next) => writer.call(next),
                None => writer.pause(),
            }
        });
    }
    maker.main(|writer| writer.call(functions[0]));
}

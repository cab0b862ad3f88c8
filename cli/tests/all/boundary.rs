//! Nothing that a host does in safe Rust can break what compiled code relies on.

use std::rc::Rc;

use irtool::backends::{Backend, Cranelift, Settings};
use irtool::ir::{Effects, FieldId, FuncId, GlobalId, Module, Op, Symbol, Type};
use irtool::passes::{Manager, PASSES, pipeline};
use irtool::runtime::{Context, Executable, Extern, Host, Image, Machine, Outcome, Step, Trap, Value};
use irtool::{Pipeline, Toolchain};

use crate::support::{lower, ways};

const MODULE: &str = r#"
record @Cell {
    shared @Cell.text: str
    shared @Cell.items: list = []
    var @Cell.count: int = 0
}
record @Outer {
    const @Outer.cell: record<@Cell>
}
shared @text: str = "some text"
shared @open: list = []
var @texts: list = ["one", "two"]
var @task: any = ()
extern @give() -> str
extern @give_any() -> any creates
extern @look(any) -> unit reads traps
extern @change(list) -> unit reads writes
extern @change_only(list) -> unit writes argmem

entry func @length() -> int {
    %0: str = load @text
    %1: int = str_len %0
    return %1
}
entry func @first_length() -> int {
    %0: list = load @texts
    %1: any = list_get %0, 0, "none"
    %2: str = cast %1
    %3: int = str_len %2
    return %3
}
entry func @given_length() -> int {
    %0: str = call @give()
    %1: int = str_len %0
    return %1
}
entry func @given() -> any {
    %0: any = call @give_any()
    return %0
}
entry func @make() -> record<@Cell> {
    %0: record<@Cell> = new @Cell("in a cell")
    return %0
}
entry func @text_of(%cell: record<@Cell>) -> str {
    %0: str = get %cell, @Cell.text
    return %0
}
entry func @push(%list: list) -> list {
    %0: unit = list_push %list, 1.5
    return %list
}
entry func @wrap() -> list {
    %outer: list = list_new
    %inner: list = list_new
    %0: unit = list_push %outer, %inner
    return %outer
}
entry func @lend() -> unit {
    %cell: record<@Cell> = new @Cell("only lent")
    %outer: record<@Outer> = new @Outer(%cell)
    %0: unit = call @look(%outer)
    return
}
entry func @have_changed() -> int {
    %list: list = list_new
    %0: unit = call @change(%list)
    %1: int = list_len %list
    return %1
}
entry func @have_only_changed() -> int {
    %list: list = list_new
    %inner: list = list_new
    %0: unit = list_push %list, %inner
    %1: unit = call @change_only(%list)
    %2: int = list_len %list
    return %2
}
entry func @pause(%n: int) -> int {
    %text: str = to_str %n
    %0: unit = yield 1
    %1: int = div 1, %n
    %2: unit = print %text
    return %1
}
entry func @start_task() -> unit {
    %0: record = spawn @pause(1)
    %1: unit = store @task, %0
    return
}
"#;

fn externs() -> [Extern; 5] {
    [
        Extern::hosted("give", &[], Type::STR, Effects::empty()),
        Extern::hosted("give_any", &[], Type::ANY, Effects::CREATES),
        Extern::hosted("look", &[Type::ANY], Type::UNIT, Effects::READS | Effects::TRAPS),
        Extern::hosted("change", &[Type::LIST], Type::UNIT, Effects::READS | Effects::WRITES),
        Extern::hosted("change_only", &[Type::LIST], Type::UNIT, Effects::WRITES | Effects::ARGMEM),
    ]
}

/// A host whose externs are all one closure.
struct With<F>(F);

impl<F: FnMut(&[Value]) -> Result<Value, Trap>> Host for With<F> {
    fn print(&mut self, _: &Value) -> Result<(), Trap> {
        Ok(())
    }

    fn call(&mut self, _: usize, arguments: &[Value]) -> Result<Value, Trap> {
        self.0(arguments)
    }
}

fn idle_host() -> impl Host {
    With(|_: &[Value]| Ok(Value::UNIT))
}

struct Embedded(Machine, Rc<Module>);

impl Embedded {
    fn symbol(&self, name: &str) -> Symbol {
        self.0.image().symbols.lookup(name).unwrap()
    }

    fn global(&self, name: &str) -> GlobalId {
        let Symbol::Global(id) = self.symbol(name) else { panic!("{name} is no global") };
        id
    }

    fn field(&self, name: &str) -> FieldId {
        let Symbol::Field(id) = self.symbol(name) else { panic!("{name} is no field") };
        id
    }

    fn function(&self, name: &str) -> FuncId {
        self.0.image().symbols.function_named(name).unwrap()
    }

    fn call(&self, name: &str, arguments: &[&Value]) -> Result<Value, Trap> {
        self.0.call(self.function(name), arguments.iter().copied().cloned().collect(), &mut idle_host())
    }

    fn call_with(&self, name: &str, host: impl FnMut(&[Value]) -> Result<Value, Trap>) -> Result<Value, Trap> {
        self.0.call(self.function(name), Vec::new(), &mut With(host))
    }
}

/// Runs a test in every way, with two machines of the same module.
fn on_every_way(test: impl Fn(&Embedded, &Embedded)) {
    for way in ways() {
        let backend = way.toolchain.backend(way.backend).unwrap();
        let module = Rc::new(way.toolchain.prepare(lower("a.ir", MODULE), &way.pipeline, backend, &mut ()).unwrap());
        let embed = || {
            let code = backend.compile(&module, &Settings::default()).unwrap();
            Embedded(Machine::new(code, &externs()).unwrap(), module.clone())
        };
        println!("{way}");
        test(&embed(), &embed());
    }
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Trap>, reason: &str) {
    let trap = result.err().expect("it is refused");
    assert!(trap.message().contains(reason), "{trap}");
}

#[test]
fn a_global_or_field_takes_only_its_type_and_only_if_it_is_shared() {
    on_every_way(|one, other| {
        let store = one.0.store();
        assert_refused(
            store.set_global(one.global("text"), 1.5.into()),
            "@text holds `str`, and the host gives it `plus`",
        );
        assert_refused(store.set_global(one.global("texts"), Value::list(vec![1.5.into()])), "not declared `shared`");
        store.set_global(one.global("text"), "four".into()).unwrap();
        assert_eq!(one.call("length", &[]).unwrap().as_int(), Some(4));

        let cell = one.call("make", &[]).unwrap();
        let (record, text) = (cell.as_record().unwrap(), one.field("Cell.text"));
        assert_refused(store.set_field(record, text, 1.5.into()), "holds `str`");
        assert_refused(store.set_field(record, one.field("Cell.count"), 1.into()), "not declared `shared`");
        assert_refused(store.set_field(record, one.field("Outer.cell"), cell.clone()), "has no field");
        assert_refused(other.0.store().set_field(record, text, "text".into()), "another machine");
        store.set_field(record, text, "changed".into()).unwrap();
        assert_eq!(one.call("text_of", &[&cell]).unwrap().to_string(), "changed");

        assert_refused(store.new_record(record.shape(), vec![1.5.into()]), "holds `str`");
        assert_refused(store.new_record(record.shape(), Vec::new()), "takes 1 value(s)");
        let made = store.new_record(record.shape(), vec!["by the host".into()]).unwrap();
        assert_eq!(one.call("text_of", &[&made]).unwrap().to_string(), "by the host");
    });
}

#[test]
fn an_extern_that_fails_or_gives_the_wrong_type_traps_whatever_its_effects() {
    on_every_way(|one, _| {
        assert_refused(one.call_with("given_length", |_| Ok(1.5.into())), "@give is refused: it is `plus`, not `str`");
        assert_refused(one.call_with("given_length", |_| Err(Trap::new("no text today"))), "no text today");
        assert_eq!(one.call_with("given_length", |_| Ok("four".into())).unwrap().as_int(), Some(4));
    });
}

#[test]
fn an_extern_that_gives_the_wrong_type_is_not_folded() {
    let text = "extern @f() -> str\nfunc @main() -> int {\n %0: str = call @f()\n %1: int = str_len %0\n return %1\n}";
    let externs = [Extern::pure("f", &[], Type::STR, |_| 1.5.into())];
    let mut module = lower("a.ir", text).module;
    let manager = Manager { passes: PASSES, externs: &externs, disabled: &[], verify_each: true };
    manager.run(&mut module, &pipeline(2), &mut ()).unwrap();
    assert!(module.uses_any(&[Op::Call]));
}

#[test]
fn objects_and_tasks_stay_with_their_machine() {
    on_every_way(|one, other| {
        let cell = one.call("make", &[]).unwrap();
        assert_refused(other.call("text_of", &[&cell]), "another machine");
        assert_refused(other.call_with("given", |_| Ok(cell.clone())), "another machine");

        // A refusal leaves each list as it was, so it is neither taken as checked nor lost to its rightful machine.
        let inner = Value::list(vec![cell]);
        let outer = Value::list(vec![inner.clone()]);
        assert_refused(other.call("push", &[&outer]), "another machine");
        assert_refused(other.call("push", &[&inner]), "another machine");
        assert_eq!(one.call("push", &[&outer]).unwrap().bits(), outer.bits());
        assert_refused(other.call("push", &[&inner]), "this list belongs to another machine");

        let mut task = one.0.start(one.function("pause"), vec![1.into()]).unwrap();
        assert_refused(other.0.resume(&mut task, &mut idle_host()), "another machine");
    });
}

#[test]
fn only_a_list_that_the_program_has_shared_can_be_changed_or_given_back() {
    on_every_way(|one, _| {
        let store = one.0.store();
        let claimed = store.global(one.global("texts"));
        assert_refused(store.splice(claimed.as_list().unwrap(), .., vec![1.5.into()]), "relies on");
        assert_refused(one.call("push", &[&claimed]), "relies on");
        assert_refused(store.set_global(one.global("open"), claimed.clone()), "relies on");
        assert_refused(one.call_with("given", |_| Ok(Value::list(vec![claimed.clone()]))), "relies on");
        assert_eq!(one.call("first_length", &[]).unwrap().as_int(), Some(3));

        let (cell, outer) = (one.call("make", &[]).unwrap(), one.call("wrap", &[]).unwrap());
        let in_field = store.field(cell.as_record().unwrap(), one.field("Cell.items")).unwrap();
        for open in [store.global(one.global("open")), in_field, outer.as_list().unwrap().get(0).unwrap()] {
            let list = open.as_list().unwrap();
            assert_refused(store.splice(list, 0..0, vec![claimed.clone()]), "relies on");
            assert_refused(store.splice(list, 0..1, Vec::new()), "not within");
            store.splice(list, .., vec![true.into()]).unwrap();
            one.call("push", &[&open]).unwrap();
            assert_eq!(list.to_vec().iter().map(Value::to_string).collect::<Vec<_>>(), ["true", "1.5"]);
        }
    });
}

#[test]
fn nothing_changes_under_code_that_does_not_expect_it() {
    on_every_way(|one, _| {
        let store = one.0.store();
        let open = store.global(one.global("open"));
        let list = open.as_list().unwrap();
        let try_everything = |reason: &str| {
            assert_refused(store.set_global(one.global("text"), "other".into()), reason);
            assert_refused(store.splice(list, .., Vec::new()), reason);
            assert_refused(one.call("push", &[&open]), reason);
        };
        list.with(|_| try_everything("are borrowed"));
        let only_reads = |_: &[Value]| {
            try_everything("declares `writes`");
            Err(Trap::new("it has been called"))
        };
        assert_refused(one.call_with("lend", only_reads), "it has been called");

        let writes = |arguments: &[Value]| {
            store.splice(arguments[0].as_list().unwrap(), .., vec![true.into()])?;
            one.call("push", &[&arguments[0]]).map(|_| Value::UNIT)
        };
        assert_eq!(one.call_with("have_changed", writes).unwrap().as_int(), Some(2));
    });
}

#[test]
fn an_argmem_extern_changes_only_the_lists_that_it_is_given() {
    on_every_way(|one, _| {
        let store = one.0.store();
        let (open, cell) = (store.global(one.global("open")), one.call("make", &[]).unwrap());
        let mut kept: Vec<Value> = Vec::new();
        let mut writes = |arguments: &[Value]| {
            let given = arguments[0].as_list().unwrap();
            let inner = given.get(0).unwrap();
            for other in kept.iter().chain([&open, &inner]) {
                assert_refused(store.splice(other.as_list().unwrap(), .., Vec::new()), "declares `argmem`");
            }
            assert_refused(store.set_global(one.global("text"), "other".into()), "declares `argmem`");
            let record = cell.as_record().unwrap();
            assert_refused(store.set_field(record, one.field("Cell.text"), "other".into()), "declares `argmem`");
            assert_refused(one.call("push", &[&arguments[0]]), "declares `argmem`");
            given.with(|_| assert_refused(store.splice(given, .., Vec::new()), "are borrowed"));
            kept.push(arguments[0].clone());
            store.splice(given, .., vec![true.into(); 3]).map(Value::from)
        };
        // The second call may not change the list that the first was given.
        for _ in 0..2 {
            assert_eq!(one.call_with("have_only_changed", &mut writes).unwrap().as_int(), Some(3));
        }
        let only_reads = |_: &[Value]| store.splice(kept[1].as_list().unwrap(), .., Vec::new()).map(Value::from);
        assert_refused(one.call_with("lend", only_reads), "declares `writes`");
    });
}

#[test]
fn a_record_that_an_extern_keeps_outlives_the_stack_frame_that_it_was_in() {
    on_every_way(|one, _| {
        let mut kept = Value::UNIT;
        let keeps = |arguments: &[Value]| {
            kept = arguments[0].clone();
            Ok(Value::UNIT)
        };
        let ending = one.call_with("lend", keeps);
        // The interpreter has the record on its heap, and reports the false claim.
        let (is_native, has_local) = (one.0.executed().is_none(), one.1.uses_any(&[Op::Local]));
        assert!(has_local || !is_native);
        assert_eq!(ending.is_err(), has_local && !is_native);
        let cell = kept.as_record().unwrap().get(0);
        assert_eq!(cell.as_record().unwrap().get(0).to_string(), "only lent");
    });
}

#[test]
fn a_frame_is_resumed_only_by_its_task_and_never_after_a_trap() {
    on_every_way(|one, _| {
        let mut task = one.0.start(one.function("pause"), vec![0.into()]).unwrap();
        assert!(matches!(one.0.resume(&mut task, &mut idle_host()), Ok(Step::Yielded(_))));
        assert_refused(one.0.resume(&mut task, &mut idle_host()), "division by zero");
        assert_refused(one.0.resume(&mut task, &mut idle_host()), "has ended");

        one.call("start_task", &[]).unwrap();
        let store = one.0.store();
        let spawned = store.global(one.global("task"));
        assert_refused(store.duplicate(spawned.as_record().unwrap()), "a task cannot be copied");
        // A task has frames that are records only once `coroutines` has run.
        if one.1.uses_any(&[irtool::ir::Op::Spawn]) {
            return;
        }
        let frame = spawned.as_record().unwrap().get(0);
        let shape = &one.0.image().symbols.shapes[frame.as_record().unwrap().shape()];
        assert_refused(one.0.start(shape.resume.unwrap(), vec![frame.clone()]), "is a frame");
        assert_refused(store.set_field(frame.as_record().unwrap(), shape.fields[0], 1.5.into()), "is a frame");
    });
}

/// Says that its code is of another module.
struct Impostor {
    image: Rc<Image>,
    code: Box<dyn Executable>,
}

impl Executable for Impostor {
    fn image(&self) -> &Rc<Image> {
        &self.image
    }

    fn call(&self, context: &mut Context<'_>, function: FuncId, arguments: &[Value]) -> Result<Outcome, Trap> {
        self.code.call(context, function, arguments)
    }
}

#[test]
fn native_code_runs_with_no_store_but_its_own() {
    let [with_text, with_double] = ["str = \"some text\"", "num = 1.5"].map(|global| {
        let text = format!("shared @g: {global}\nfunc @main() -> any {{\n %0: any = load @g\n return %0\n}}");
        Rc::new(Toolchain::default().prepare(lower("a.ir", &text), &Pipeline::level(2), &Cranelift, &mut ()).unwrap())
    });
    let code = Cranelift.compile(&with_text, &Settings::default()).unwrap();
    let machine = Machine::new(Box::new(Impostor { image: Image::of(&with_double).into(), code }), &[]).unwrap();
    assert_refused(machine.call(with_text.main().unwrap(), Vec::new(), &mut idle_host()), "only in the machine");
}

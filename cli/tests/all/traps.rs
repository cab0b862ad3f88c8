//! A trap or an interruption frees all that the run held, and nothing that the host holds.

use std::fmt::Write as _;

use irtool::frontends::RunOptions;
use irtool::runtime::{Cause, HeapCounts, Interrupter, Plain, Value};

use crate::support::{files, load, lower, parse, transcript, ways};

#[test]
fn ten_thousand_trapping_calls_leave_only_what_the_host_holds() {
    let program = lower(
        "a.ir",
        r#"record @Pair {
            const @Pair.text: str
            const @Pair.list: list
        }
        shared @last: any = ()
        entry func @descend(%list: list, %text: str, %n: int) -> int {
            %longer: str = concat %text, "and more"
            %own: list = list_new
            %0: unit = list_push %own, %list
            %pair: record<@Pair> = new @Pair(%longer, %own)
            %1: unit = store @last, %longer
            %2: int = div 1, %n
            %m: int = sub %n, 1
            %3: int = call @descend(%list, %longer, %m)
            %4: unit = print %pair
            %5: unit = print %longer
            return %3
        }"#,
    );
    for way in ways() {
        let before = HeapCounts::now().live();
        let compiled = way.compile(&program);
        let machine = compiled.machine();
        let symbols = &machine.image().symbols;
        let (descend, last) = (symbols.function_named("descend").unwrap(), symbols.globals.keys().next().unwrap());
        let (list, text) = (Value::list(vec!["an item".into()]), Value::from("some text "));
        let live_after_call = || {
            let ending = machine.call(descend, vec![list.clone(), text.clone(), 2.into()], &mut Plain(&mut Vec::new()));
            assert_eq!(ending.err().unwrap().message(), "division by zero");
            HeapCounts::now().live()
        };
        machine
            .enter(|| {
                let first = live_after_call();
                (0..10_000).for_each(|_| assert_eq!(live_after_call(), first, "{way}"));
            })
            .unwrap();
        let stored = machine.store().global(last);
        drop(compiled);
        assert_eq!(stored.to_string(), "some text and moreand moreand more");
        assert_eq!(list.as_list().unwrap().get(0).unwrap().to_string(), "an item");
        assert!(!list.is_shared() && !text.is_shared() && !stored.is_shared(), "{way}");
        drop((list, text, stored));
        assert_eq!(HeapCounts::now().live(), before, "{way}");
    }
}

/// Each limit is met by another allocation, so this traps in every operation that allocates.
#[test]
fn nothing_leaks_wherever_memory_runs_out() {
    let program = parse(
        r#"record @Plain {
            const @Plain.text: str
            const @Plain.wide: int
        }
        record @Listed {
            const @Listed.plain: record<@Plain>
            const @Listed.wide: int
            var @Listed.items: list = [1, 2]
        }
        func @main() -> unit {
        entry:
            %all: list = list_new
            jump loop
        loop:
            %n: int = phi [entry: 4611686018427387904], [loop: %next]
            %next: int = add %n, 1
            %digits: str = to_str %n
            %text: str = concat %digits, " is too long for the room that was left"
            %plain: record<@Plain> = new @Plain(%text, %n)
            %listed: record<@Listed> = new @Listed(%plain, %n)
            %list: list = list_new
            %boxed: any = box %next
            %0: unit = list_push %list, %boxed
            %1: bool = list_insert %list, 0, %listed
            %2: unit = list_push %all, %list
            jump loop
        }"#,
    );
    for way in ways() {
        for limit in (2000..2800).step_by(16) {
            let compiled = way.compile(&program);
            compiled.machine().set_memory_limit(limit);
            let finished = compiled.run(&RunOptions::default(), &mut Vec::new()).unwrap();
            assert!(finished.trap.unwrap().message().contains("more memory"));
            assert_eq!(finished.leaked, 0, "{way} with {limit} bytes");
        }
    }
}

/// Interrupts the run at a line of its output, or fails to write it.
struct Stopper {
    lines_left: usize,
    interrupter: Option<Interrupter>,
}

impl std::io::Write for Stopper {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.lines_left = self.lines_left.saturating_sub(usize::from(bytes.contains(&b'\n')));
        match (self.lines_left, &self.interrupter) {
            (0, Some(interrupter)) => interrupter.interrupt(),
            (0, None) => return Err(std::io::ErrorKind::BrokenPipe.into()),
            _ => {}
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn nothing_leaks_when_a_run_is_stopped() {
    let mut stopped = 0;
    for (index, path) in files("tiny", "tiny").iter().enumerate() {
        let program = load(path);
        for (round, way) in ways().into_iter().filter(|way| way.backend == "cranelift").enumerate() {
            let compiled = way.compile(&program);
            let interrupter = ((index + round) % 2 == 0).then(|| compiled.machine().store().interrupter());
            let mut stopper = Stopper { lines_left: 1 + index % 3, interrupter };
            let finished = compiled.run(&RunOptions::default(), &mut stopper).unwrap();
            stopped += usize::from(finished.trap.is_some_and(|trap| trap.cause() == Cause::Interruption));
            assert_eq!(finished.leaked, 0, "{path:?} on {way}");
        }
    }
    assert!(stopped > 10, "only {stopped} runs were stopped before their end");
}

/// The first count needs too large a tree of clean-up blocks, and the second too long a list.
#[test]
fn a_function_that_owns_very_many_references_frees_them_at_any_point() {
    for count in [3, 60, 300] {
        let mut text = String::from("func @main(%stop: int) -> unit {\nentry:\n jump loop\nloop:\n");
        text +=
            "%carried: str = phi [entry: \"first\"], [loop: %joined]\n%round: int = phi [entry: 0], [loop: %next]\n";
        text += "%next: int = add %round, 1\n%joined: str = concat %carried, \" and more\"\n";
        text += &format!("%passed: int = mul %round, {count}\n%left: int = sub %stop, %passed\n");
        for index in 0..count {
            writeln!(text, "%l{index}: list = list_new\n%a{index}: unit = list_push %l{index}, %joined").unwrap();
        }
        for index in 0..count {
            writeln!(text, "%b{index}: int = sub %left, {index}\n%c{index}: int = div 1, %b{index}").unwrap();
            writeln!(text, "%d{index}: unit = print %l{index}").unwrap();
        }
        text += "%again: bool = lt %next, 2\nbranch %again, loop, done\ndone:\nreturn\n}";
        let program = parse(&text);
        for stop in [count / 2, count + count / 2, 2 * count] {
            // A way's run fails if it leaks.
            let printed = transcript(&program, &[&stop.to_string()]);
            assert_eq!(printed.lines().filter(|line| line.starts_with("first")).count(), stop);
        }
    }
}

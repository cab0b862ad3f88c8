//! The options for working on passes, as users call them.

use crate::command::{Folder, HELLO, backends};

const CALLS: &str = "func @twice(%n: int) -> int {\n %0: int = add %n, %n\n return %0\n}\n\
                     func @main() -> unit {\n %0: int = call @twice(1)\n %1: int = call @twice(%0)\n %2: unit = print %1\n return\n}\n";

fn folder() -> Folder {
    Folder::with(&[("a.ir", CALLS.as_bytes())])
}

/// What a command that succeeds writes to standard error.
fn told(line: &str) -> String {
    let outcome = folder().feed(line, b"");
    assert_eq!(outcome.status, 0, "{line}: {outcome:?}");
    outcome.errors
}

fn headers(text: &str) -> Vec<&str> {
    text.lines().filter_map(|line| line.strip_prefix("; *** ")?.strip_suffix(" ***")).collect()
}

#[test]
fn a_list_of_passes_takes_options() {
    let folder = folder();
    assert_eq!(
        folder.output("opt a.ir --passes inline,fold --pass dce"),
        folder.output("opt a.ir --pass inline --pass fold --pass dce")
    );
    assert!(folder.output("opt a.ir --passes inline<anywhere=2,loop=0>,fold").contains("print 4"));
    assert!(folder.output("opt a.ir --passes inline<anywhere=1>,fold").contains("call @twice(1)"));
    folder.assert_fails("opt a.ir --passes ssa,inlnie", 2, &["did you mean `inline`?"]);
    folder.assert_fails("opt a.ir --passes inline<anywere=1>", 2, &["did you mean `anywhere`?"]);
    folder.assert_fails("opt a.ir --passes inline<anywhere=x>", 2, &["a whole number"]);
    folder.assert_fails("opt a.ir --passes dce<a=1>", 2, &["there are none"]);
    folder.assert_fails("opt a.ir --passes inline<anywhere=1", 2, &["no `>`"]);
    folder.assert_fails("opt a.ir --print-after flod", 2, &["did you mean `fold`?"]);
    folder.assert_fails("run a.ir --disable-pass unbox", 2, &["`unbox` is disabled, but `track-garbage` needs it"]);
    let list = folder.output("opt --list-passes");
    assert!(list.contains("\nunssa ") && list.contains("<anywhere=16>"), "{list}");
    folder.assert_fails("opt", 2, &["<FILE>"]);
}

#[test]
fn the_ir_is_printed_around_the_passes_that_are_asked_for() {
    let dumps = told("opt a.ir --passes inline,fold,dce --print-before fold --print-after fold,dce");
    assert_eq!(headers(&dumps), ["before fold", "after fold", "after dce"]);
    let (before, after) = dumps.split_once("after fold").unwrap();
    assert!(before.contains("add 1, 1") && after.contains("print 4"));
    assert_eq!(
        headers(&told("opt a.ir --pass track-garbage --print-after-all")),
        ["after unbox", "after track-garbage"]
    );
    assert_eq!(
        headers(&told("opt a.ir --passes fold,inline --print-changed")),
        ["fold changed nothing", "after inline"]
    );
    let difference = told("opt a.ir --passes inline --print-changed=diff");
    assert!(
        difference.contains("\n-    %0: int = call @twice(1)\n") && difference.contains("\n+    %0: int = add 1, 1\n")
    );
}

#[test]
fn times_and_remarks_are_told() {
    let times = told("run a.ir --time-passes");
    assert!(
        times.lines().any(|line| line.ends_with(" 5  types")) && times.lines().last().unwrap().contains("100.0%"),
        "{times}"
    );
    assert!(told("opt a.ir --pass inline --remarks").starts_with("remark[inline]: @main, line 6: inlined @twice\n"));
    assert!(
        told("opt a.ir --pass inline<anywhere=1> --remarks")
            .contains("line 7: did not inline @twice: it has 2 statements, and the limit is 1")
    );
    assert_eq!(told("opt a.ir --pass unssa --remarks"), "remark[unssa]: found nothing to do\n");
    assert!(told("opt a.ir --passes inline,fold --remarks").contains("remark[fold]: @main: edited, from "));
}

#[test]
fn bisection_skips_later_passes_but_none_that_native_code_needs() {
    let run = |limit: usize| folder().feed(&format!("opt a.ir --passes inline,fold --bisect-limit {limit}"), b"");
    let expected = "bisect: running (1) inline on the module\nbisect: running (2) fold on @twice\nbisect: skipping (3) fold on @main\n";
    assert_eq!(run(2).errors, expected);
    assert_eq!(
        [0, 2, 3].map(|limit| run(limit).output).map(|text| (text.contains("call"), text.contains("print 4"))),
        [(true, false), (false, false), (false, true)]
    );
    assert_eq!(folder().feed("run a.ir --bisect-limit 0", b"").output, "4\n");
}

#[test]
fn a_trace_shows_each_statement_with_its_value() {
    let trace = told("run a.ir -O0 --trace");
    let start = "@main: %0: int = call @twice(1)\n@twice: %0: int = add %n, %n  ; 2\n@twice: return %0\n@main: %0: int = call @twice(1)  ; 2\n";
    assert!(trace.starts_with(start) && trace.ends_with("@main: return\n"), "{trace}");
    folder().assert_fails("run a.ir --trace --backend cranelift", 2, &["for the interpreter"]);
}

#[test]
fn a_perf_map_names_each_function() {
    let folder = folder();
    for backend in backends().filter(|&backend| backend != "interp") {
        let child = folder.command(&format!("run a.ir -O0 --perf-map --backend {backend}")).spawn().unwrap();
        let path = format!("/tmp/perf-{}.map", child.id());
        assert!(child.wait_with_output().unwrap().status.success());
        let map = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        for name in [" @twice", " @main", " @main (entry)"] {
            let size = map
                .lines()
                .find_map(|line| line.strip_suffix(name)?.split_once(' '))
                .unwrap_or_else(|| panic!("{map}"))
                .1;
            assert!((1..4096).contains(&usize::from_str_radix(size, 16).unwrap()), "{map}");
        }
    }
}

#[test]
fn each_form_is_written_by_name_or_extension_and_read_by_either() {
    let folder = folder();
    for form in ["irb", "json"] {
        folder.output(&format!("opt a.ir -o b.{form}"));
        folder.output(&format!("opt b.{form} --emit {form} -o plain"));
        assert_eq!(folder.output("run plain"), "4\n");
        assert_eq!(folder.output("opt plain --locations"), folder.output("opt a.ir --locations"));
    }
    assert!(folder.read("b.json").contains(r#"{"dest":"0","type":"int","op":"call","args":["@twice",{"int":1}],"#));
    assert!(folder.output("opt a.ir --pass inline --locations").contains("    loc @twice 2 at @main 7\n"));
}

#[test]
fn a_graph_keeps_text_as_text() {
    let text = r#"func @"a\"]"(%c: bool) -> unit {
        branch %c, yes, no
    yes:
        trap "\\l\" &amp;"
    cold no:
        return
    }"#;
    let graph = Folder::with(&[("a.ir", text.as_bytes())]).output("opt a.ir --emit dot");
    for line in [
        r#"label="func @\"a\\\"]\"(%c: bool) -> unit""#,
        r#"trap \"\\\\l\\\" &amp;amp;\"\l"]"#,
        "style=dashed",
        r#"func0_b0 -> func0_b2 [label="false"]"#,
    ] {
        assert!(graph.contains(line), "{line} in {graph}");
    }
}

#[test]
fn check_reports_agreement_and_lack_of_fuel_as_success() {
    let folder = Folder::with(&[("a.ir", CALLS.as_bytes()), ("hello.ir", HELLO.as_bytes())]);
    assert!(folder.output("check a.ir").starts_with("ok: "));
    assert!(
        folder
            .output("check a.ir --fuel 3")
            .starts_with("inconclusive: the input: the fuel of 3 statements has run out\n")
    );
    folder.assert_fails("check hello.ir -- 1", 1, &["hello.ir", "0 argument"]);
}

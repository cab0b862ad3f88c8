//! The rules that every module must satisfy. Their names are stable.

macro_rules! rules {
    ($($rule:ident $name:literal $help:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule {
            $(#[doc = $help] $rule,)*
        }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$rule),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Rule::$rule => $name,)*
                }
            }

            /// What the rule requires, worded as advice on how to fix a violation.
            pub fn help(self) -> &'static str {
                match self {
                    $(Rule::$rule => $help,)*
                }
            }
        }
    };
}

rules! {
    Syntax "syntax" "write the IR as docs/ir.md shows, with one declaration or statement on each line",
    Format "format" "follow the formats in docs/ir.md; a file from a newer irtool needs that version",
    ForeignId "foreign-id" "use an id only with the builder or module that created it",
    WrongKind "wrong-kind" "use an id only as the kind of node that it was defined as, and use a value, slot or block only in its own function",
    Unfinished "unfinished" "define every reserved id, and give each function at least one block",
    NestedCall "nested-call" "an operand cannot be a call: give the call its own definition, and use that value",
    CallInSlotAssignment "call-in-slot-assignment" "a slot cannot be assigned a call: give the call its own definition, and assign that value",
    BareCall "bare-call" "a call must define a value, even if it returns `unit`: write `%r: unit = call ...`",
    Redefinition "redefinition" "define each value, slot, label and symbol once",
    UndefinedValue "undefined-value" "define every value that is used",
    UndefinedName "undefined-name" "declare every symbol, slot and label that is used, and give each function a body",
    UseBeforeDef "use-before-def" "a definition must dominate its uses: where paths join, merge their values with a phi",
    UnassignedSlot "unassigned-slot" "assign a slot on every path that leads to a load of it",
    PhiPlacement "phi-placement" "put phis at the top of their block, and never in the entry block",
    PhiPredecessors "phi-predecessors" "give a phi exactly one input for each predecessor of its block",
    MissingTerminator "missing-terminator" "end each block with `jump`, `branch`, `switch`, `return` or `trap`",
    AfterTerminator "after-terminator" "a terminator must be the last statement of its block: start a new block with a label",
    JumpToEntry "jump-to-entry" "the entry block cannot have predecessors: give the loop a header block of its own",
    Arity "arity" "give an operation, callee or shape as many operands as it takes",
    ConstantOperand "constant-operand" "write a symbol, type or width where the operation needs one, and write a symbol or type nowhere else",
    TypeMismatch "type-mismatch" "a value's type must be a subtype of the type that its use expects; narrow a union with `cast`, or convert with `to_int`, `to_num` or `to_str`",
    WriteToConst "write-to-const" "declare a global or field with `var` if it is to be written",
    Initializer "initializer" "give every global an initial value; `new @S` may initialise only a global, and only if every field of `@S` has an initial value",
    Memory "memory" "declare `memory SIZE max MAX`, where the size is at most the maximum and the maximum is at most 4 GiB, and keep all `data` within the size",
    FrameShape "frame-shape" "the first field of a coroutine state must be `shared` and of type `any`; its resume function must take the state as its only parameter, return an `int` and never yield",
    Nesting "nesting" "a function that has nested functions must name its environment with `with`; its first parameters initialise the fields that have no initial value, so their types must fit; no function may be nested in itself; a nested entry point must `adopt` an environment",
    WrongFrame "wrong-frame" "a function may use only its own environment and those of the functions around it; if it has an `adopt`, it may use the outer ones only after that; `closure` needs the environment of its function's parent",
    FlatForm "flat-form" "flat IR cannot have a slot, nested function, closure, task, `yield` or `select` of boxed values, and only flat IR can have `retain` and `release`",
    ImplicitBoxing "implicit-boxing" "in flat IR, convert between boxed and unboxed values with `box`, `cast` or `assume`",
    Leak "leak" "in flat IR, release or consume every owned reference before a `return`, and own the same references on all edges into a block",
    DoubleRelease "double-release" "consume each owned reference only once; a parameter, a string constant or a value read from memory is borrowed, so `retain` it first",
    UseAfterRelease "use-after-release" "use a value only while the function owns it, or until the memory that it was borrowed from may be written; `retain` it to keep it longer",
}

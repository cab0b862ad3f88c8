//! The rules that every module keeps. Their names are stable.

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

            /// What the rule asks for, said so that it tells how to mend a breach.
            pub fn help(self) -> &'static str {
                match self {
                    $(Rule::$rule => $help,)*
                }
            }
        }
    };
}

rules! {
    Syntax "syntax" "write it as docs/ir.md shows; an .ir file has one declaration or statement on each line",
    Format "format" "keep to the formats of docs/ir.md; a file from a newer irtool needs that irtool",
    ForeignId "foreign-id" "use an id only with the builder or the module that it came from",
    WrongKind "wrong-kind" "use an id as what it is defined as, and a value, slot or block only in its own function",
    Unfinished "unfinished" "define every id that is reserved, and give each function a block",
    NestedCall "nested-call" "an operand is an atom: give the call a definition of its own and use that value",
    CallInSlotAssignment "call-in-slot-assignment" "a slot is assigned an atom: define the call's value first",
    BareCall "bare-call" "a call stands only in a definition, even for `unit`: write `%r: unit = call ...`",
    Redefinition "redefinition" "define each value, slot, label and symbol once",
    UndefinedValue "undefined-value" "define every value that is used",
    UndefinedName "undefined-name" "declare every symbol, slot and label that is used, and give each function a body",
    UseBeforeDef "use-before-def" "a definition must come before its use on every path; join paths with a phi",
    UnassignedSlot "unassigned-slot" "assign a slot on every path that leads to a load of it",
    PhiPlacement "phi-placement" "phis stand at the top of a block other than the entry",
    PhiPredecessors "phi-predecessors" "a phi has exactly one input for each block that goes to its own",
    MissingTerminator "missing-terminator" "end each block with `jump`, `branch`, `switch`, `return` or `trap`",
    AfterTerminator "after-terminator" "nothing follows a terminator in its block: start a new one with a label",
    JumpToEntry "jump-to-entry" "nothing goes to the first block: give the loop a block of its own",
    Arity "arity" "give an operation, callee or shape as many operands as it takes",
    ConstantOperand "constant-operand" "write a symbol or type where the operation needs one, and nowhere else",
    TypeMismatch "type-mismatch" "a value's type must lie within the type of its use; narrow a union with `cast`, or convert with `to_int`, `to_num` or `to_str`",
    WriteToConst "write-to-const" "declare a global or field `var` to write it",
    Initializer "initializer" "a global needs an initial value; only a global may start as a `new` record, whose fields need theirs",
    FrameShape "frame-shape" "in a state machine's frame the first field is `shared` and `any`, and its resume function takes it, gives an `int` and never yields",
    Nesting "nesting" "a parent has a frame of its own, whose fields with no initial value fit its first parameters; nesting has no circle, and an entry point with a parent adopts its frame",
    WrongFrame "wrong-frame" "a function reaches only its own frame and its ancestors', after any `adopt`; a closure takes the frame of its function's parent",
    FlatForm "flat-form" "flat IR has no slot, nesting, closure, task or `yield`, and only flat IR has `retain` and `release`",
    ImplicitBoxing "implicit-boxing" "in flat IR only `box`, `cast` and `assume` change a value's representation",
    Leak "leak" "in flat IR, give up each reference that is owned, on every path to a `return` and by where paths meet",
    DoubleRelease "double-release" "`retain` a parameter, a string constant or what is read from memory before giving it up, and give up each reference once",
    UseAfterRelease "use-after-release" "use a value only while it is owned, or while nothing may have written the memory that it was read from",
}

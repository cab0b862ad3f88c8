//! The functions that a module can import: all of WASI preview 1, and for a test script those of `spectest`.
//!
//! A C library imports the functions for files whether or not a program opens one, so each must link. The only
//! descriptors are the three standard streams, and what cannot be done to a stream gives the proper error number.

use irtool_ir::{Arg, Body};
use wasmparser::{FuncType, TypeRef, ValType};

use super::{PRELUDE, Role};
use crate::wasm::Refusal;
use crate::wasm::sections::Sections;

const WASI_MODULE: &str = "wasi_snapshot_preview1";

const SUCCESS: i64 = 0;
const BADF: i64 = 8;
const INVAL: i64 = 28;
const NOSYS: i64 = 52;
const NOTDIR: i64 = 54;
const NOTSOCK: i64 = 57;
const NOTSUP: i64 = 58;
const SPIPE: i64 = 70;

#[derive(Clone, Copy)]
enum Behaviour {
    /// It is the function of this name in `wasi.ir`.
    Defined,
    /// It returns this error number.
    Gives(i64),
    /// It returns this error number if its first argument is an open stream, and otherwise `BADF`.
    OnStream(i64),
    /// It prints each argument's encoding as a line.
    Prints,
}

use Behaviour::{Defined, Gives, OnStream, Prints};

/// A name, the parameters and results with `i`, `I`, `f` and `F` for i32, i64, f32 and f64, and a behaviour.
type Offer = (&'static str, &'static str, Behaviour);

const WASI: &[Offer] = &[
    ("args_get", "ii:i", Defined),
    ("args_sizes_get", "ii:i", Defined),
    ("clock_res_get", "ii:i", Defined),
    ("clock_time_get", "iIi:i", Defined),
    ("environ_get", "ii:i", Gives(SUCCESS)),
    ("environ_sizes_get", "ii:i", Defined),
    ("fd_advise", "iIIi:i", OnStream(SPIPE)),
    ("fd_allocate", "iII:i", OnStream(SPIPE)),
    ("fd_close", "i:i", Defined),
    ("fd_datasync", "i:i", OnStream(INVAL)),
    ("fd_fdstat_get", "ii:i", Defined),
    ("fd_fdstat_set_flags", "ii:i", OnStream(NOTSUP)),
    ("fd_fdstat_set_rights", "iII:i", OnStream(NOTSUP)),
    ("fd_filestat_get", "ii:i", Defined),
    ("fd_filestat_set_size", "iI:i", OnStream(INVAL)),
    ("fd_filestat_set_times", "iIIi:i", OnStream(NOTSUP)),
    ("fd_pread", "iiiIi:i", OnStream(SPIPE)),
    ("fd_prestat_dir_name", "iii:i", Gives(BADF)),
    ("fd_prestat_get", "ii:i", Gives(BADF)),
    ("fd_pwrite", "iiiIi:i", OnStream(SPIPE)),
    ("fd_read", "iiii:i", Defined),
    ("fd_readdir", "iiiIi:i", OnStream(NOTDIR)),
    ("fd_renumber", "ii:i", OnStream(NOTSUP)),
    ("fd_seek", "iIii:i", OnStream(SPIPE)),
    ("fd_sync", "i:i", OnStream(INVAL)),
    ("fd_tell", "ii:i", OnStream(SPIPE)),
    ("fd_write", "iiii:i", Defined),
    ("path_create_directory", "iii:i", OnStream(NOTDIR)),
    ("path_filestat_get", "iiiii:i", OnStream(NOTDIR)),
    ("path_filestat_set_times", "iiiiIIi:i", OnStream(NOTDIR)),
    ("path_link", "iiiiiii:i", OnStream(NOTDIR)),
    ("path_open", "iiiiiIIii:i", OnStream(NOTDIR)),
    ("path_readlink", "iiiiii:i", OnStream(NOTDIR)),
    ("path_remove_directory", "iii:i", OnStream(NOTDIR)),
    ("path_rename", "iiiiii:i", OnStream(NOTDIR)),
    ("path_symlink", "iiiii:i", Gives(BADF)),
    ("path_unlink_file", "iii:i", OnStream(NOTDIR)),
    ("poll_oneoff", "iiii:i", Defined),
    ("proc_exit", "i:", Defined),
    ("proc_raise", "i:i", Gives(NOSYS)),
    ("random_get", "ii:i", Defined),
    ("sched_yield", ":i", Gives(SUCCESS)),
    ("sock_accept", "iii:i", OnStream(NOTSOCK)),
    ("sock_recv", "iiiiii:i", OnStream(NOTSOCK)),
    ("sock_send", "iiiii:i", OnStream(NOTSOCK)),
    ("sock_shutdown", "ii:i", OnStream(NOTSOCK)),
];

const SPECTEST: &[Offer] = &[
    ("print", ":", Prints),
    ("print_i32", "i:", Prints),
    ("print_i64", "I:", Prints),
    ("print_f32", "f:", Prints),
    ("print_f64", "F:", Prints),
    ("print_i32_f32", "if:", Prints),
    ("print_f64_f64", "FF:", Prints),
];

pub struct Import {
    name: &'static str,
    behaviour: Behaviour,
}

/// Finds what each import is, or refuses the first that is not on offer.
pub fn resolve(sections: &Sections<'_>, role: Role<'_>) -> Result<Vec<Import>, Refusal> {
    let resolve = |&(offset, import): &(u64, wasmparser::Import<'_>)| {
        let refuse = |reason: &str| {
            Refusal::new(offset, format!("the import {:?} from {:?} {reason}", import.name, import.module))
        };
        let offers = match (import.module, role) {
            (WASI_MODULE, _) => WASI,
            ("spectest", Role::Script) => SPECTEST,
            _ => return Err(refuse(&format!("is unknown: only the functions of {WASI_MODULE:?} can be imported"))),
        };
        let TypeRef::Func(typ) = import.ty else { return Err(refuse("is unknown: only functions can be imported")) };
        let Some(&(name, letters, behaviour)) = offers.iter().find(|&&(name, ..)| name == import.name) else {
            return Err(refuse("is unknown: that module has no such function"));
        };
        let expected = function_type(letters);
        if sections.types[typ as usize] != expected {
            return Err(refuse(&format!("has an incompatible type: it must be {expected}")));
        }
        Ok(Import { name, behaviour })
    };
    sections.imports.iter().map(resolve).collect()
}

fn function_type(letters: &str) -> FuncType {
    let value_type = |letter| match letter {
        'i' => ValType::I32,
        'I' => ValType::I64,
        'f' => ValType::F32,
        _ => ValType::F64,
    };
    let (params, results) = letters.split_once(':').unwrap_or_default();
    FuncType::new(params.chars().map(value_type), results.chars().map(value_type))
}

impl Import {
    /// Writes the body of the function that stands for the import.
    pub fn define(&self, mut body: Body<'_>) {
        let arguments: Vec<Arg> = body.params().iter().map(|&param| param.into()).collect();
        let result = match self.behaviour {
            Defined => PRELUDE.call(&mut body, &format!("wasi.{}", self.name), &arguments),
            Gives(errno) => errno.into(),
            OnStream(errno) => PRELUDE.call(&mut body, "wasi.refuse", &[arguments[0], errno.into()]),
            Prints => {
                for argument in arguments {
                    body.op(irtool_ir::Op::Print, &[argument]);
                }
                Arg::Unit
            }
        };
        body.ret(result);
    }
}

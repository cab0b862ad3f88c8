//! The functions through which C and a module call each other, when the module is an object file.
//!
//! Each only moves scalars between C's registers and an array of words. The runtime does the rest, and finds the module
//! through the [table](irtool_runtime::artifact::object) whose address these functions pass to it.

use anyhow::{Result, ensure};
use cranelift_entity::EntityRef;
use irtool_ir::text::Name;
use irtool_ir::{ExternId, FuncId, Module, Repr, Type};
use irtool_runtime::artifact::object::{Description, is_scalar};
use irtool_runtime::artifact::{Cpu, is_in_c_library};
use irtool_runtime::{Extern, Image};

use super::{Emitter, Region, Ty, Unary, Unit, offset};

/// The runtime library's symbols start with this.
const RESERVED: &str = "irtool_";

/// What an object file has besides the module's [units](Unit).
pub struct CInterface {
    pub wrappers: Vec<Wrapper>,
    /// The bytes that the table's first address leads to.
    pub description: Vec<u8>,
    /// The symbols whose addresses follow in the table.
    pub table: Vec<String>,
}

/// A C function of an object file. It runs before the runtime has checked the processor, so a back end compiles it for
/// [`Cpu::Common`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrapper {
    /// Has the name and the types of an entry point, and calls it.
    Export(FuncId),
    /// C's `main`, which runs the module as a program. It is a weak symbol, so a program may have its own.
    Main,
    /// Calls the C function that has an extern's name, with the arguments in an array. Only the table refers to it.
    Thunk(ExternId),
}

/// An emitter that can also build a [`Wrapper`].
pub trait CEmitter: Emitter {
    /// The address of the object's table.
    fn table(&mut self) -> Self::Value;
    /// Calls a C function that the object does not define.
    fn call_c(&mut self, symbol: &str, arguments: &[Self::Value], result: Ty) -> Self::Value;
}

impl CInterface {
    /// The runtime library has the `hosted` externs. Any other is a C function, and this fails if it cannot be one.
    pub fn imports(module: &Module, hosted: &[Extern]) -> Result<Vec<ExternId>> {
        let symbols = &module.symbols;
        let is_hosted = |&id: &ExternId| hosted.iter().any(|offer| offer.name == symbols.externs[id].name);
        let imports: Vec<ExternId> = symbols.externs.keys().filter(|id| !is_hosted(id)).collect();
        for declared in imports.iter().map(|&id| &symbols.externs[id]) {
            let name = Name('@', &declared.name);
            let not_c = format!("the host offers no extern {name}, and it cannot be a C function");
            ensure!(is_c_name(&declared.name), "{not_c}: its name is not an identifier of C, or is reserved");
            ensure!(is_scalar(&declared.signature), "{not_c}: those take and return only `int`, `num` and `bool`");
        }
        Ok(imports)
    }

    pub fn new(module: &Module, hosted: &[Extern], cpu: Cpu) -> Result<CInterface> {
        let imports = CInterface::imports(module, hosted)?;
        let is_exported = |id: &FuncId| module.entries.contains(id) && CInterface::obstacle(module, *id).is_none();
        let exports = module.roots().into_iter().filter(is_exported).map(Wrapper::Export);
        let main = (module.main().is_some() || module.host.is_some()).then_some(Wrapper::Main);
        let thunks: Vec<Wrapper> = imports.iter().copied().map(Wrapper::Thunk).collect();

        let entries = module.roots().into_iter().map(|root| Unit::Entry(root).name(module));
        Ok(CInterface {
            table: entries.chain(thunks.iter().map(|thunk| thunk.name(module))).collect(),
            wrappers: exports.chain(main).chain(thunks).collect(),
            description: Description { image: Image::of(module), requirements: cpu.requirements(), imports }.to_bytes(),
        })
    }

    /// Why C cannot call an entry point.
    pub fn obstacle(module: &Module, entry: FuncId) -> Option<&'static str> {
        let declared = &module.symbols.funcs[entry];
        if !is_c_name(&declared.name) {
            Some("its name is not an identifier of C, or is reserved")
        } else if is_in_c_library(&declared.name) {
            Some("it would replace the C library's function of that name")
        } else if !is_scalar(&declared.signature) {
            Some("it takes or returns something other than `int`, `num` and `bool`")
        } else {
            None
        }
    }
}

fn is_c_name(name: &str) -> bool {
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_identifier && name != "main" && !name.starts_with(RESERVED)
}

/// A boolean travels as a word, whose lowest byte C takes. So does the `unit` of a `void` function, which nobody reads.
fn c_type(typ: &Type) -> Ty {
    if typ.repr() == Repr::Num { Ty::Float } else { Ty::Word }
}

impl Wrapper {
    pub fn name(self, module: &Module) -> String {
        match self {
            Wrapper::Export(id) => module.symbols.funcs[id].name.clone(),
            Wrapper::Main => "main".to_owned(),
            Wrapper::Thunk(id) => format!("{RESERVED}thunk{}", id.index()),
        }
    }

    /// The symbol of the one function that it calls.
    pub fn callee(self, module: &Module) -> String {
        match self {
            Wrapper::Export(_) => format!("{RESERVED}rt_call"),
            // Each host has a symbol of its own, so that the linker can leave out the others.
            Wrapper::Main => format!("{RESERVED}rt_main_{}", module.host.as_ref().map_or("plain", |host| &host.name)),
            Wrapper::Thunk(id) => module.symbols.externs[id].name.clone(),
        }
    }

    /// The types of the parameters and of the result.
    pub fn signature(self, module: &Module) -> (Vec<Ty>, Ty) {
        match self {
            Wrapper::Export(id) => {
                let signature = &module.symbols.funcs[id].signature;
                (signature.params.iter().map(c_type).collect(), c_type(&signature.result))
            }
            Wrapper::Main => (vec![Ty::Half, Ty::Word], Ty::Half),
            Wrapper::Thunk(_) => (vec![Ty::Word], Ty::Word),
        }
    }

    /// Generates its code. The emitter must be at the start of an empty function with its signature.
    pub fn lower<E: CEmitter>(self, module: &Module, e: &mut E) {
        let params = e.params();
        let callee = self.callee(module);
        let result = match self {
            Wrapper::Export(id) => {
                let array = e.reserve_stack(params.len().max(1));
                for (index, &param) in params.iter().enumerate() {
                    e.store(Region::Runtime, param, array, offset(index));
                }
                let arguments = [e.table(), e.constant(Ty::Word, id.index() as u64), array];
                let word = e.call_c(&callee, &arguments, Ty::Word);
                if self.signature(module).1 == Ty::Float { e.unary(Unary::BitsToFloat, word) } else { word }
            }
            Wrapper::Main => {
                let arguments = [e.table(), params[0], params[1]];
                e.call_c(&callee, &arguments, Ty::Half)
            }
            Wrapper::Thunk(id) => {
                let declared = &module.symbols.externs[id];
                let load = |(index, typ)| e.load(c_type(typ), Region::Runtime, params[0], offset(index));
                let arguments: Vec<E::Value> = declared.signature.params.iter().enumerate().map(load).collect();
                let ty = c_type(&declared.signature.result);
                let result = e.call_c(&callee, &arguments, ty);
                if ty == Ty::Float { e.unary(Unary::FloatToBits, result) } else { result }
            }
        };
        e.ret(result);
    }
}

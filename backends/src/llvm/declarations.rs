//! Declares the functions and the data of an LLVM module, before any function has a body.

use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::Context;
use inkwell::module::Linkage;
use inkwell::targets::TargetMachine;
use inkwell::types::{BasicMetadataTypeEnum, BasicType, BasicTypeEnum};
use inkwell::values::{ArrayValue, FunctionValue, GlobalValue};
use irtool_ir::Module;
use irtool_runtime::artifact::Cpu;
use irtool_runtime::native::Helper;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::Lines;
use crate::lower::{CInterface, Ty, Unit, Wrapper};

/// LLVM's number for `fastcc`.
const FAST_CALL: u32 = 8;

pub struct Declared<'m, 'c> {
    pub context: &'c Context,
    pub native: &'m inkwell::module::Module<'c>,
    pub units: FxHashMap<Unit, FunctionValue<'c>>,
    pub helpers: FxHashMap<Helper, FunctionValue<'c>>,
    pub lines: Option<Lines<'c>>,
    /// The table of an object for C.
    pub table: Option<GlobalValue<'c>>,
    wrappers: FxHashSet<FunctionValue<'c>>,
    /// Those of every function.
    attributes: Vec<Attribute>,
}

pub fn llvm_type(context: &Context, ty: Ty) -> BasicTypeEnum<'_> {
    match ty {
        Ty::Flag => context.bool_type().into(),
        Ty::Word => context.i64_type().into(),
        Ty::Float => context.f64_type().into(),
        Ty::Half => context.i32_type().into(),
        Ty::Single => context.f32_type().into(),
    }
}

pub fn flag(context: &Context, name: &str) -> Attribute {
    context.create_enum_attribute(Attribute::get_named_enum_kind_id(name), 0)
}

/// LLVM gets exactly the features that the loader checks, and so is never told the model of the processor but to tune for.
fn processor_attributes(context: &Context, cpu: Cpu) -> [Attribute; 2] {
    let enable = |feature: &String| match feature.as_str() {
        "bmi1" => "+bmi".to_owned(),
        "cmpxchg16b" => "+cx16".to_owned(),
        "fp16" => "+fullfp16".to_owned(),
        same => format!("+{same}"),
    };
    let features: Vec<String> = cpu.requirements().features.iter().map(enable).collect();
    let model = if cpu == Cpu::Native { TargetMachine::get_host_cpu_name().to_string() } else { "generic".to_owned() };
    [("target-features", features.join(",")), ("tune-cpu", model)]
        .map(|(key, value)| context.create_string_attribute(key, &value))
}

impl<'m, 'c> Declared<'m, 'c> {
    pub fn new(
        context: &'c Context,
        native: &'m inkwell::module::Module<'c>,
        module: &Module,
        units: &[Unit],
        cpu: Cpu,
    ) -> Declared<'m, 'c> {
        // Our own passes have inlined, and `Region::Constant` holds only within the function that says so.
        let attributes = [["nounwind", "noinline"].map(|name| flag(context, name)), processor_attributes(context, cpu)];
        let mut declared = Declared {
            context,
            native,
            units: FxHashMap::default(),
            helpers: FxHashMap::default(),
            lines: None,
            table: None,
            wrappers: FxHashSet::default(),
            attributes: attributes.concat(),
        };
        for &unit in units {
            let function = declared.declare(&unit.name(module), unit.signature(module));
            if let Unit::Body(_) = unit {
                function.set_call_conventions(FAST_CALL);
                // A call must take stack, or endless recursion would not meet the depth check.
                let no_tail_calls = context.create_string_attribute("disable-tail-calls", "true");
                function.add_attribute(AttributeLoc::Function, no_tail_calls);
            }
            declared.units.insert(unit, function);
        }
        for &helper in Helper::ALL {
            let function = declared.declare(helper.name(), (vec![Ty::Word; 1 + helper.arity()], Ty::Word));
            declared.helpers.insert(helper, function);
        }
        declared
    }

    fn declare(&self, name: &str, (params, result): (Vec<Ty>, Ty)) -> FunctionValue<'c> {
        let params: Vec<BasicMetadataTypeEnum<'_>> =
            params.iter().map(|&ty| llvm_type(self.context, ty).into()).collect();
        let function = self.native.add_function(name, llvm_type(self.context, result).fn_type(&params, false), None);
        self.attributes.iter().for_each(|&attribute| function.add_attribute(AttributeLoc::Function, attribute));
        function
    }

    /// Declares the wrappers and defines the table. C then sees only the wrappers, so several modules can be linked.
    pub fn add_interface(&mut self, module: &Module, interface: &CInterface) -> Vec<(Wrapper, FunctionValue<'c>)> {
        self.units.values().for_each(|function| function.set_linkage(Linkage::Internal));
        let declare = |&wrapper: &Wrapper| {
            let function = self.declare(&wrapper.name(module), wrapper.signature(module));
            for attribute in processor_attributes(self.context, Cpu::Common) {
                function.add_attribute(AttributeLoc::Function, attribute);
            }
            function.set_linkage(match wrapper {
                Wrapper::Export(_) => Linkage::External,
                Wrapper::Main => Linkage::WeakAny,
                Wrapper::Thunk(_) => Linkage::Internal,
            });
            (wrapper, function)
        };
        let wrappers: Vec<_> = interface.wrappers.iter().map(declare).collect();
        self.wrappers.extend(wrappers.iter().map(|&(_, function)| function));

        let description = self.constant("irtool_description", self.context.const_string(&interface.description, false));
        let function = |name: &String| self.native.get_function(name).expect("it is declared").as_global_value();
        let rows = [description].into_iter().chain(interface.table.iter().map(function));
        let addresses: Vec<_> = rows.map(GlobalValue::as_pointer_value).collect();
        let table = self.context.ptr_type(AddressSpace::default()).const_array(&addresses);
        self.table = Some(self.constant("irtool_table", table));
        wrappers
    }

    fn constant(&self, name: &str, contents: ArrayValue<'c>) -> GlobalValue<'c> {
        let global = self.native.add_global(contents.get_type(), None, name);
        global.set_initializer(&contents);
        global.set_constant(true);
        global.set_linkage(Linkage::Private);
        global
    }

    pub fn is_wrapper(&self, function: FunctionValue<'c>) -> bool {
        self.wrappers.contains(&function)
    }
}

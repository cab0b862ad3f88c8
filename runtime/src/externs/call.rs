//! Calls an extern with a slice of values, and checks its result. The interpreter calls every extern in this way.

use irtool_ir::text::Name;
use irtool_ir::{Effects, ExternId, Repr, Type};
use smallvec::SmallVec;

use super::{Extern, ExternBody, MAX_DIRECT_PARAMS, entry};
use crate::boundary::Writable;
use crate::{Context, Trap, Value, heap};

/// An extern of the module, joined to the offer that provides it.
pub(crate) struct Linked {
    pub(super) name: &'static str,
    pub(super) body: Option<ExternBody>,
    /// The position among the offered externs, by which the host knows it.
    index: usize,
    pub(super) params: SmallVec<[Repr; MAX_DIRECT_PARAMS]>,
    result: Type,
    pub(super) result_repr: Repr,
    effects: Effects,
    /// Whether the extern may write, or may return a list that it is given. Passes then assume that the host can put
    /// anything in those lists.
    opens_lists: bool,
    /// The address that native code calls. It is 0 for an extern with too many parameters to be called directly.
    pub entry: usize,
}

impl Linked {
    pub fn new(index: usize, offer: &Extern) -> Linked {
        let Extern { name, signature, effects, body } = offer.clone();
        let takes_list = signature.params.iter().any(|param| param.overlaps(Type::LIST));
        let opens_lists = effects.contains(Effects::WRITES) || (takes_list && signature.result.overlaps(Type::LIST));
        let typed = body.as_ref().and_then(|body| body.typed.as_ref());
        let entry = match typed {
            Some(typed) if !opens_lists && typed.serves(&signature) => typed.address,
            _ => entry::boxing(signature.params.len()).unwrap_or(0),
        };
        let params = signature.params.iter().map(|param| param.repr()).collect();
        let result = signature.result;
        Linked { name, body, index, params, result, result_repr: result.repr(), effects, opens_lists, entry }
    }

    fn writable(&self) -> Writable {
        if !self.effects.contains(Effects::WRITES) {
            Writable::Nothing
        } else if self.effects.contains(Effects::ARGMEM) {
            Writable::GivenLists
        } else {
            Writable::Everything
        }
    }
}

impl Context<'_> {
    /// Calls an extern. It traps if the extern returns a value that its declaration does not allow.
    #[inline]
    pub fn call_extern(&mut self, id: ExternId, arguments: &[Value]) -> Result<Value, Trap> {
        let linked = &self.machine().externs[id];
        let result = match linked.opens_lists {
            true => self.call_opening_lists(linked, arguments)?,
            false => self.call_linked(linked, arguments)?,
        };
        self.accept_result(linked, result)
    }

    #[inline]
    pub(super) fn accept_result(&self, linked: &Linked, result: Value) -> Result<Value, Trap> {
        if result.is_on_heap() {
            self.machine().store().admit(&result).map_err(|refusal| wrong_result(linked, refusal.message()))?;
        }
        if !result.has_type(linked.result) {
            return Err(self.wrong_type(linked, &result));
        }
        if result.is_on_heap() || linked.effects.intersects(Effects::IO | Effects::TRAPS) {
            heap::reserve(0)?;
        }
        Ok(result)
    }

    #[inline]
    fn call_linked(&mut self, linked: &Linked, arguments: &[Value]) -> Result<Value, Trap> {
        match &linked.body {
            Some(body) => body.call(linked.name, arguments),
            None => self.host.call(linked.index, arguments),
        }
    }

    #[inline(never)]
    fn call_opening_lists(&mut self, linked: &Linked, arguments: &[Value]) -> Result<Value, Trap> {
        let store = self.machine().store();
        store.lend(arguments, linked.writable());
        let result = self.call_linked(linked, arguments);
        store.writable.set(Writable::Nothing);
        result
    }

    #[cold]
    fn wrong_type(&self, linked: &Linked, result: &Value) -> Trap {
        let symbols = &self.machine().image().symbols;
        let (found, declared) = (symbols.show(result.typ()), symbols.show(linked.result));
        wrong_result(linked, &format!("it is `{found}`, not `{declared}`"))
    }
}

#[cold]
fn wrong_result(linked: &Linked, reason: &str) -> Trap {
    Trap::new(format!("the result of the extern {} is refused: {reason}", Name('@', linked.name)))
}

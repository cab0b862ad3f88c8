//! The canonical form of loops: a preheader, one latch, and dedicated exits.

use indexmap::IndexMap;
use irtool_ir::analysis::{Analyses, Cfg, Loops};
use irtool_ir::{BlockId, Function};

use super::merge_edges;

/// A natural loop in canonical form.
#[derive(Clone, Debug)]
pub struct CanonicalLoop {
    /// The only block outside the loop that goes to the header. It goes nowhere else.
    pub preheader: BlockId,
    pub header: BlockId,
    /// The only block in the loop that goes to the header.
    pub latch: BlockId,
    /// The blocks of the loop and of the loops within it, each after those that dominate it.
    pub blocks: Vec<BlockId>,
    /// The blocks outside the loop that it goes to. Nothing but the loop goes to them.
    pub exits: Vec<BlockId>,
    /// Whether no other loop is within this one.
    pub is_innermost: bool,
}

/// Returns the preheader of a loop, which it adds if the loop has none.
///
/// Adding a preheader changes no other loop's entrances. So the analyses may be those from before an earlier call.
///
/// ```
/// use irtool_ir::analysis::{Analyses, Cfg, Loops};
/// use irtool_passes::utils::make_preheader;
///
/// let source = "func @f(%c: bool) -> unit {\n branch %c, spin, done\nspin:\n jump spin\ndone:\n return\n}";
/// let mut module = irtool_ir::text::parse(source)?;
/// let function = module.bodies.iter_mut().next().unwrap();
/// let mut analyses = Analyses::default();
/// let (cfg, loops) = (analyses.get::<Cfg>(function), analyses.get::<Loops>(function));
///
/// let header = loops.headers()[0];
/// let preheader = make_preheader(function, &cfg, &loops, header);
/// assert_eq!(function.successors(preheader), [header]);
/// assert_ne!(preheader, function.entry());
/// # Ok::<(), irtool_ir::Diagnostics>(())
/// ```
pub fn make_preheader(function: &mut Function, cfg: &Cfg, loops: &Loops, header: BlockId) -> BlockId {
    let entrances: Vec<BlockId> = loops.entrances(cfg, header).collect();
    loops.preheader(cfg, header).unwrap_or_else(|| merge_edges(function, &entrances, header))
}

/// Puts every natural loop into canonical form, and returns the loops, inner ones before those around them.
///
/// The `simplify-cfg` pass removes the blocks that this adds, wherever they stay empty.
pub fn canonical_loops(
    function: &mut Function,
    analyses: &mut Analyses,
) -> impl Iterator<Item = CanonicalLoop> + use<> {
    let (cfg, loops) = (analyses.get::<Cfg>(function), analyses.get::<Loops>(function));
    for &header in loops.headers() {
        make_preheader(function, &cfg, &loops, header);
        let latches: Vec<BlockId> = loops.latches(&cfg, header).collect();
        if latches.len() > 1 {
            merge_edges(function, &latches, header);
        }
    }
    dedicate_exits(function, analyses);

    let (cfg, loops) = (analyses.get::<Cfg>(function), analyses.get::<Loops>(function));
    (0..loops.headers().len()).map(move |index| describe(&cfg, &loops, loops.headers()[index]))
}

fn dedicate_exits(function: &mut Function, analyses: &mut Analyses) {
    let (cfg, loops) = (analyses.get::<Cfg>(function), analyses.get::<Loops>(function));
    for &target in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        let mut by_loop_left: IndexMap<BlockId, Vec<BlockId>> = IndexMap::new();
        for &from in cfg.predecessors(target) {
            if let Some(header) = loops.innermost(from).filter(|&header| !loops.contains(header, target)) {
                by_loop_left.entry(header).or_default().push(from);
            }
        }
        for sources in by_loop_left.values().filter(|sources| sources.len() < cfg.predecessors(target).len()) {
            merge_edges(function, sources, target);
        }
    }
}

fn describe(cfg: &Cfg, loops: &Loops, header: BlockId) -> CanonicalLoop {
    let mut exits: Vec<BlockId> = loops.exit_edges(cfg, header).into_iter().map(|(_, target)| target).collect();
    exits.sort_unstable();
    exits.dedup();
    CanonicalLoop {
        preheader: loops.preheader(cfg, header).expect("every loop has been given a preheader"),
        header,
        latch: loops.latches(cfg, header).next().expect("a loop has a latch"),
        blocks: loops.blocks(header).to_vec(),
        exits,
        is_innermost: loops.is_innermost(header),
    }
}

//! The search for a smaller test case. It tries first the reductions that make the later attempts cheapest, and repeats
//! until no reduction succeeds.

use anyhow::Result;
use irtool_ir::{Module, verify};
use irtool_passes::Step;

use super::case::{Case, Way};
use super::declarations::{self, KINDS};
use super::edits::{self, COARSE, Edit, FINE};
use super::judge::Judge;
use crate::Toolchain;
use crate::console::progress::Progress;
use crate::files::OutputPath;

/// Passes that often make a module smaller. Each is kept only if it does, and the failure stays.
const CLEAN_UPS: [&str; 8] = [
    "dce",
    "simplify-cfg",
    "ssa,simplify-cfg",
    "fold,simplify-cfg,dce",
    "types,fold,simplify-cfg,dce",
    "forward,cse,fold,dce",
    "inline<anywhere=200>,simplify-cfg,dce",
    "inline-primitives,types,fold,simplify-cfg,dce",
];

pub struct Search<'a> {
    pub toolchain: &'a Toolchain,
    pub best: Case,
    pub judge: Judge,
    pub progress: Progress,
    /// Where the best so far is kept.
    pub draft: Option<&'a OutputPath>,
    pub attempts: usize,
}

impl Search<'_> {
    pub fn run(&mut self) -> Result<()> {
        self.simplify_way()?;
        self.isolate_culprit()?;
        self.shrink(|case| edits::forget_locations(&mut case.module))?;
        loop {
            let before = self.best.clone();
            self.shorten_pipeline()?;
            self.sweep(COARSE)?;
            self.clean_up()?;
            self.sweep(FINE)?;
            self.drop_declarations()?;
            self.change_start()?;
            self.simplify_way()?;
            if self.best.is_level_with(&before) {
                return Ok(());
            }
        }
    }

    pub fn save(&self) -> Result<()> {
        self.draft.map_or(Ok(()), |path| path.write(self.judge.golden_test(&self.best, path)))
    }

    /// Keeps a case if it fails as the best does.
    fn adopt(&mut self, case: Case) -> Result<bool> {
        self.attempts += 1;
        self.progress.tell(format_args!("{} after {} attempts", self.best.size(), self.attempts));
        let is_kept = self.judge.fails_alike(&case)?;
        if is_kept {
            self.best = case;
            self.save()?;
        }
        Ok(is_kept)
    }

    fn vary(&mut self, change: impl FnOnce(&mut Way)) -> Result<bool> {
        let mut way = self.best.way.clone();
        change(&mut way);
        Ok(way != self.best.way && self.adopt(Case { module: self.best.module.clone(), way })?)
    }

    /// Tries an edit, if what it leaves is valid and smaller.
    fn shrink(&mut self, edit: impl FnOnce(&mut Case)) -> Result<bool> {
        let mut case = self.best.clone();
        edit(&mut case);
        edits::tidy(&mut case.module);
        self.toolchain.host_of(&case.module).into_iter().for_each(|host| host.mend_host(&mut case.module));
        Ok(verify(&case.module).is_ok() && case.is_smaller_than(&self.best) && self.adopt(case)?)
    }

    fn simplify_way(&mut self) -> Result<()> {
        if self.judge.has_script() {
            return Ok(());
        }
        let culprit = self.judge.culprit().to_owned();
        for backend in [&culprit, "interp", "cranelift"].into_iter().filter(|name| self.toolchain.backend(name).is_ok())
        {
            if self.best.way.backend.as_deref() == Some(backend)
                || self.vary(|way| way.backend = Some(backend.into()))?
            {
                break;
            }
        }
        self.vary(|way| way.strict = false)?;
        self.vary(|way| way.effort = 0)?;
        self.vary(|way| way.disabled.clear())?;
        self.vary(|way| way.play.events = None)?;
        self.vary(|way| way.play.assets = None)?;
        self.vary(|way| way.play.seed = None)?;
        self.vary(|way| way.play.stored_settings = false)?;
        if !self.best.way.runs || self.best.module.main().is_some() {
            return self.vary(|way| way.play.frames = None).map(drop);
        }
        let most = self.best.way.play.frames.unwrap_or(1 << 10);
        for frames in (0..u64::BITS).map(|power| 1 << power).take_while(|&frames| frames < most) {
            if self.vary(|way| way.play.frames = Some(frames))? {
                break;
            }
        }
        Ok(())
    }

    /// Runs the first passes once and for all, and keeps of the others only those in `rest`.
    fn advance(&mut self, done: usize, rest: Vec<Step>) -> Result<bool> {
        let module = match &self.best.way.steps[..done] {
            [] => Some(self.best.module.clone()),
            steps => self.judge.after(&self.best.module, steps)?,
        };
        // Hardly any edit keeps the reference counts of flat IR right.
        let Some(module) = module.filter(|module| self.best.module.flat || !module.flat) else { return Ok(false) };
        self.adopt(Case { module, way: Way { steps: rest, ..self.best.way.clone() } })
    }

    /// Most failures need only the pass that is to blame, on what it was given.
    fn isolate_culprit(&mut self) -> Result<()> {
        let steps = self.best.way.steps.clone();
        for (position, step) in steps.iter().enumerate().filter(|_| steps.len() > 1) {
            if step.name == self.judge.culprit() && self.advance(position, vec![step.clone()])? {
                return Ok(());
            }
        }
        let is_later = !self.judge.has_script() && steps.iter().all(|step| step.name != self.judge.culprit());
        if is_later && !steps.is_empty() && !self.vary(|way| way.steps.clear())? {
            self.advance(steps.len(), Vec::new())?;
        }
        Ok(())
    }

    fn shorten_pipeline(&mut self) -> Result<()> {
        let mut width = self.best.way.steps.len();
        while width > 0 {
            for start in (0..self.best.way.steps.len()).step_by(width).rev() {
                self.vary(|way| drop(way.steps.drain(start..way.steps.len().min(start + width))))?;
            }
            width /= 2;
        }
        while let [_, rest @ ..] = &self.best.way.steps[..]
            && self.advance(1, rest.to_vec())?
        {}
        Ok(())
    }

    /// Makes each edit at all of its sites, then at each half of them, and so on down to one site at a time.
    fn sweep(&mut self, edits: &[Edit]) -> Result<()> {
        for parts in (0..).map(|power| 1_usize << power) {
            let mut is_finest = true;
            for edit in edits {
                let sites = edit.sites(&self.best.module);
                if parts == 1 || sites.len() > parts / 2 {
                    is_finest &= sites.len() <= parts;
                    // Last to first, since what comes later is less often needed by the rest.
                    for part in sites.rchunks(sites.len().div_ceil(parts).max(1)) {
                        self.shrink(|case| part.iter().rev().for_each(|&site| edit.make(case, site)))?;
                    }
                }
            }
            if is_finest {
                break;
            }
        }
        Ok(())
    }

    fn clean_up(&mut self) -> Result<()> {
        for passes in CLEAN_UPS {
            let steps = Step::parse_list(passes).expect("it is a pipeline");
            self.replace(self.judge.after(&self.best.module, &steps)?)?;
        }
        Ok(())
    }

    fn replace(&mut self, module: Option<Module>) -> Result<bool> {
        module.map_or(Ok(false), |module| self.shrink(|case| case.module = module))
    }

    fn drop_declarations(&mut self) -> Result<()> {
        if let Ok(host) = self.toolchain.host_of(&self.best.module) {
            self.shrink(|case| host.strip_host(&mut case.module))?;
        }
        for kind in KINDS {
            let mut pending = vec![declarations::unused(&self.best.module, kind)];
            while let Some(mut names) = pending.pop() {
                if !names.is_empty()
                    && !self.replace(declarations::without(&self.best.module, kind, &names))?
                    && names.len() > 1
                {
                    let half = names.split_off(names.len() / 2);
                    pending.extend([names, half]);
                }
            }
        }
        Ok(())
    }

    /// Tries to do without the host, the claims, and all that comes before some function.
    fn change_start(&mut self) -> Result<()> {
        self.shrink(|case| case.module.host = None)?;
        for id in self.best.module.bodies.ids() {
            let Some(mut case) = edits::starting_at(&self.best, id) else { continue };
            // Without the host, even an extern that is only declared is refused.
            let externs = declarations::unused(&case.module, "externs");
            case.module = declarations::without(&case.module, "externs", &externs).unwrap_or(case.module);
            // A call costs less than a host section, though it is one more statement or two.
            let is_gain = case.is_smaller_than(&self.best)
                || (self.best.module.main().is_none() && self.best.module.host.is_some());
            if is_gain && self.adopt(case)? {
                break;
            }
        }
        if self.best.way.trusted && !self.judge.has_script() {
            self.vary(|way| way.trusted = false)?;
        }
        Ok(())
    }
}

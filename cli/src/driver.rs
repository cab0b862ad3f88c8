//! The compiler driver. A [`Toolchain`] holds the front ends, passes and back ends, and takes a source file through
//! them to a program that is ready to run.

use std::borrow::Cow;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use irtool_backends::{BACKENDS, Backend, Settings};
use irtool_frontends::{FRONTENDS, Frontend, Source, TextIr};
use irtool_hosts::Compiled;
use irtool_ir::{Function, HostSection, Module, Revision};
use irtool_passes::pipeline::{PHASES, Stage, stages};
use irtool_passes::{
    Manager, Observer, PASSES, Pass, Remark, Step, VIEWS, View, distrust, distrust_ownership, flattening, suggest,
};
use irtool_runtime::Extern;

/// The front ends, passes and back ends to choose from.
pub struct Toolchain {
    pub frontends: Vec<&'static dyn Frontend>,
    pub passes: Vec<Pass>,
    pub views: Vec<View>,
    pub backends: Vec<&'static dyn Backend>,
    /// The externs that every module may declare, beside those of its host. Each has a body.
    pub(crate) externs: Vec<Extern>,
}

impl Default for Toolchain {
    fn default() -> Toolchain {
        Toolchain {
            frontends: FRONTENDS.to_vec(),
            passes: PASSES.to_vec(),
            views: VIEWS.to_vec(),
            backends: BACKENDS.to_vec(),
            externs: Vec::new(),
        }
    }
}

/// A verified module.
#[derive(Clone)]
pub struct Program {
    pub module: Module,
    /// Whether its claims are those of our own front ends and passes.
    pub trusted: bool,
}

/// Which passes to run: those of a level, and then more.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub level: u8,
    /// The back end's own level, if it is not the same.
    pub effort: Option<u8>,
    pub passes: Vec<Step>,
    pub disabled: Vec<String>,
    pub verify_each: bool,
    /// Whether native code may rely on the claims that an `exec:` pass leaves.
    pub trusts_external: bool,
    /// Whether the claims that `exec:` passes leave about values have already held in a run on the same input, so
    /// that native code need not test them again. `eval` relies on this to measure such a pass as a built-in one.
    pub external_claims_hold: bool,
}

impl Pipeline {
    pub fn level(level: u8) -> Pipeline {
        Pipeline { level, ..Pipeline::default() }
    }

    pub fn settings(&self) -> Settings {
        Settings { level: self.effort.unwrap_or(self.level), ..Settings::default() }
    }
}

impl Toolchain {
    /// Adds a front end, in place of any with its name. It gets the files with its extensions, whoever had them.
    ///
    /// ```
    /// use irtool::frontends::{Frontend, Source};
    /// use irtool::ir::{Builder, FunctionFlags, Module, Op, Type};
    ///
    /// /// A language in which a program prints itself.
    /// struct Echo;
    ///
    /// impl Frontend for Echo {
    ///     fn name(&self) -> &'static str { "echo" }
    ///     fn extensions(&self) -> &'static [&'static str] { &["echo"] }
    ///     fn lower(&self, source: &Source) -> anyhow::Result<Module> {
    ///         let mut builder = Builder::new();
    ///         let main = builder.function("main", &[], Type::UNIT.into(), FunctionFlags::default());
    ///         let mut body = builder.body(main);
    ///         let text = body.text(source.text()?);
    ///         let done = body.op(Op::Print, &[text]);
    ///         body.ret(done);
    ///         Ok(builder.finish()?)
    ///     }
    /// }
    ///
    /// let program = irtool::Toolchain::default().with_frontend(&Echo).load(&Source::new("a.echo", "hi"), None)?;
    /// assert!(program.module.to_string().contains(r#"print "hi""#));
    /// # anyhow::Ok(())
    /// ```
    pub fn with_frontend(mut self, frontend: &'static dyn Frontend) -> Toolchain {
        self.frontends.retain(|other| other.name() != frontend.name());
        self.frontends.insert(0, frontend);
        self
    }

    /// Adds a pass, in place of any with its name. It panics if the pass is placed at a phase that does not exist.
    ///
    /// ```
    /// use irtool::{Pipeline, Toolchain, ir::{Op, text}, passes::Pass};
    ///
    /// let toolchain = Toolchain::default().with_pass(Pass::on_function("hush", "Removes each print", |function, _, _| {
    ///     function.find(Op::Print).collect::<Vec<_>>().into_iter().for_each(|id| function.remove(id));
    /// }));
    /// let mut module = text::parse("func @main() -> unit {\n %0: unit = print 1\n return\n}")?;
    /// toolchain.optimise(&mut module, &Pipeline { passes: vec!["hush".into()], ..Pipeline::default() }, &mut ())?;
    /// assert!(!module.uses_any(&[Op::Print]));
    /// # anyhow::Ok(())
    /// ```
    pub fn with_pass(mut self, pass: Pass) -> Toolchain {
        let phase = pass.placement.map(|placement| placement.phase());
        let is_known = |phase: &str| PHASES.iter().any(|known| known.name == phase);
        assert!(phase.is_none_or(is_known), "`{}` is placed at {phase:?}, which is not a phase", pass.name);
        self.passes.retain(|other| other.name != pass.name);
        self.passes.push(pass);
        self
    }

    /// Adds an analysis for `--print-analysis`, in place of any with its name.
    pub fn with_view(mut self, view: View) -> Toolchain {
        self.views.retain(|other| other.name != view.name);
        self.views.push(view);
        self
    }

    /// Adds a back end, in place of any with its name.
    pub fn with_backend(mut self, backend: &'static dyn Backend) -> Toolchain {
        self.backends.retain(|other| other.name() != backend.name());
        self.backends.push(backend);
        self
    }

    /// Offers an extern to every module, in place of any that was added with its name. If a module's host has an extern
    /// of that name, the module gets the host's. It panics if the extern has no body, since no host would run it.
    ///
    /// ```
    /// use irtool::{Pipeline, Toolchain, ir::text, runtime::Extern};
    ///
    /// let toolchain = Toolchain::default().with_extern(Extern::typed("hypot", f64::hypot));
    /// let mut module = text::parse(
    ///     "extern @hypot(num, num) -> num\nfunc @main() -> num {\n %0: num = call @hypot(3.0, 4.0)\n return %0\n}",
    /// )?;
    /// toolchain.optimise(&mut module, &Pipeline::level(1), &mut ())?;
    /// assert!(module.to_string().contains("return 5.0"));
    /// # anyhow::Ok(())
    /// ```
    pub fn with_extern(mut self, offer: Extern) -> Toolchain {
        assert!(offer.body.is_some(), "the extern `{}` has no body, so only a front end can offer it", offer.name);
        self.externs.retain(|other| other.name != offer.name);
        self.externs.push(offer);
        self
    }

    /// The externs that are offered to a module. Its host's come first, because a host knows them by their positions.
    pub fn externs_for(&self, module: &Module) -> Cow<'_, [Extern]> {
        let hosted = self.host_of(module).map_or(&[][..], |host| host.externs());
        if self.externs.is_empty() { hosted.into() } else { [hosted, &self.externs].concat().into() }
    }

    pub fn frontend(&self, name: &str) -> Result<&'static dyn Frontend> {
        let found = self.frontends.iter().copied().find(|frontend| frontend.name() == name);
        found.with_context(|| {
            format!("there is no front end {name:?}; {}", suggest(name, self.frontends.iter().map(|f| f.name())))
        })
    }

    pub fn backend(&self, name: &str) -> Result<&'static dyn Backend> {
        match self.backends.iter().find(|backend| backend.name() == name) {
            Some(&backend) => Ok(backend),
            None if name == "llvm" => {
                bail!(
                    "this irtool has no LLVM back end. Install LLVM 19 (on Debian or Ubuntu: llvm-19-dev, libpolly-19-dev \
                     and libzstd-dev), and build or install irtool again with `--features llvm`"
                )
            }
            None => bail!("there is no back end {name:?}; {}", suggest(name, self.backends.iter().map(|b| b.name()))),
        }
    }

    pub fn view(&self, name: &str) -> Result<&View> {
        let found = self.views.iter().find(|view| view.name == name);
        found.with_context(|| {
            format!("there is no analysis {name:?}; {}", suggest(name, self.views.iter().map(|view| view.name)))
        })
    }

    /// The front end that has the file's extension.
    pub fn frontend_for(&self, path: &Path) -> Option<&'static dyn Frontend> {
        let extension = path.extension()?.to_string_lossy().to_lowercase();
        self.frontends.iter().copied().find(|frontend| frontend.extensions().contains(&extension.as_str()))
    }

    /// Lowers a file with the given front end, or else with [`Toolchain::reader_of`] it.
    pub fn load(&self, source: &Source, from: Option<&dyn Frontend>) -> Result<Program> {
        ensure!(!source.bytes.trim_ascii().is_empty(), "the file is empty");
        let frontend = from.unwrap_or_else(|| self.reader_of(source));
        Ok(Program { module: frontend.lower(source)?, trusted: !frontend.reads_ir() })
    }

    /// The front end that a file's extension or its first bytes call for.
    pub fn reader_of(&self, source: &Source) -> &'static dyn Frontend {
        let by_name = self.frontend_for(Path::new(&source.name));
        let by_bytes = |reads_ir: bool| {
            self.frontends.iter().copied().find(|other| other.reads_ir() == reads_ir && other.recognises(&source.bytes))
        };
        // Other languages have .json files too.
        let language = by_name.filter(|frontend| !frontend.reads_ir()).or_else(|| by_bytes(false));
        language.or(by_name).or_else(|| by_bytes(true)).unwrap_or(&TextIr)
    }

    /// The front end that runs a module: the one that its host section names, or else one that calls `@main`.
    pub fn host_of(&self, module: &Module) -> Result<&'static dyn Frontend> {
        self.host_named(module.host.as_ref())
    }

    pub(crate) fn host_named(&self, section: Option<&HostSection>) -> Result<&'static dyn Frontend> {
        match section {
            Some(host) => self.frontend(&host.name).context("the host section cannot be run"),
            None => Ok(&TextIr),
        }
    }

    /// What a user should know about a module, though it can be run.
    pub fn warnings(&self, module: &Module) -> Vec<String> {
        self.host_of(module).map(|host| host.warnings(module)).unwrap_or_default()
    }

    fn manager<'a>(&'a self, pipeline: &'a Pipeline, externs: &'a [Extern]) -> Manager<'a> {
        Manager { passes: &self.passes, externs, disabled: &pipeline.disabled, verify_each: pipeline.verify_each }
    }

    /// The stages that a pipeline stands for, in order: the phases of its level, the passes that have
    /// [placed](Pass::placed) themselves in that level's phases, and its own. Disabled passes are left out.
    pub fn stages(&self, pipeline: &Pipeline) -> Vec<Stage> {
        let is_at_level = |phase: &str| PHASES.iter().any(|known| known.name == phase && known.level <= pipeline.level);
        let placed = self.passes.iter().filter(|pass| pass.placement.is_some_and(|place| is_at_level(place.phase())));
        let placed = placed.map(|pass| Step { placement: pass.placement, ..pass.name.into() });
        let added: Vec<Step> = placed.chain(pipeline.passes.iter().cloned()).collect();
        let manager = self.manager(pipeline, &[]);
        let mut stages = stages(pipeline.level, &added);
        for stage in &mut stages {
            stage.steps.retain(|step| !manager.find(step).is_ok_and(|pass| manager.is_disabled(pass)));
        }
        stages
    }

    /// The steps of all of a pipeline's [stages](Toolchain::stages).
    pub fn steps(&self, pipeline: &Pipeline) -> Vec<Step> {
        self.stages(pipeline).into_iter().flat_map(|stage| stage.steps).collect()
    }

    /// As [`Toolchain::steps`], with each group written out as so many rounds of its members.
    pub fn expanded_steps(&self, pipeline: &Pipeline, rounds: usize) -> Vec<Step> {
        self.manager(pipeline, &[]).expand(&self.steps(pipeline), rounds)
    }

    /// Whether every pass and option that the pipeline names exists.
    pub fn validate(&self, pipeline: &Pipeline) -> Result<()> {
        let manager = self.manager(pipeline, &[]);
        let disabled: Vec<Step> = pipeline.disabled.iter().map(|name| name.as_str().into()).collect();
        Ok(pipeline.passes.iter().chain(&disabled).try_for_each(|step| manager.find(step).map(drop))?)
    }

    /// Runs a pipeline's passes, and those that they need. `&mut ()` observes nothing.
    pub fn optimise(&self, module: &mut Module, options: &Pipeline, observer: &mut dyn Observer) -> Result<()> {
        let externs = self.externs_for(module);
        Ok(self.manager(options, &externs).run(module, &self.steps(options), observer)?)
    }

    /// A module in SSA form as text, with what an analysis finds beside it.
    pub fn annotate(&self, mut module: Module, view: &View) -> Result<String> {
        let pipeline = Pipeline { passes: vec!["ssa".into()], ..Pipeline::default() };
        self.optimise(&mut module, &pipeline, &mut ())?;
        let notes = (view.notes)(&module, &self.externs_for(&module));
        Ok(module.annotated(&notes).to_string())
    }

    /// Runs the pipeline, and then what the back end needs. Gives a module that is safe to compile.
    pub fn prepare(
        &self,
        program: Program,
        pipeline: &Pipeline,
        backend: &dyn Backend,
        observer: &mut dyn Observer,
    ) -> Result<Module> {
        let Program { mut module, trusted } = program;
        if !trusted {
            distrust(&mut module);
        }
        let mut external = ExternalEdits { observer, before: Vec::new(), found: false };
        self.optimise(&mut module, pipeline, &mut external)?;
        if external.found && !pipeline.trusts_external {
            if pipeline.external_claims_hold { distrust_ownership(&mut module) } else { distrust(&mut module) }
        }
        if backend.needs_flat() && !module.flat {
            let externs = self.externs_for(&module);
            self.manager(pipeline, &externs).run(&mut module, &flattening(), &mut Compulsory(observer))?;
            if !module.flat {
                bail!("`track-garbage` is disabled, but the back end `{}` needs it", backend.name());
            }
        }
        Ok(module)
    }

    /// Compiles a module that has been prepared for this back end.
    pub fn generate(&self, module: Rc<Module>, backend: &dyn Backend, settings: &Settings) -> Result<Compiled> {
        let (host, code) = (self.host_of(&module)?, backend.compile(&module, settings)?);
        Compiled::new(code, &self.externs_for(&module), |machine, options, output| host.run(machine, options, output))
    }

    /// [`Toolchain::prepare`] and then [`Toolchain::generate`], with nothing observed.
    pub fn compile(&self, program: Program, pipeline: &Pipeline, backend: &dyn Backend) -> Result<Compiled> {
        let module = self.prepare(program, pipeline, backend, &mut ())?;
        self.generate(Rc::new(module), backend, &pipeline.settings())
    }
}

/// Notes whether an `exec:` pass has changed the module, and forwards everything to another observer.
struct ExternalEdits<'a> {
    observer: &'a mut dyn Observer,
    /// The revision of each function before the latest `exec:` pass.
    before: Vec<Revision>,
    found: bool,
}

impl Observer for ExternalEdits<'_> {
    fn admits(&mut self, pass: &Pass, function: Option<&str>) -> bool {
        self.observer.admits(pass, function)
    }

    fn wants_remarks(&self) -> bool {
        self.observer.wants_remarks()
    }

    fn before(&mut self, pass: &Pass, module: &Module) {
        if Step::from(pass.name).is_external() {
            self.before = module.bodies.iter().map(Function::revision).collect();
        }
        self.observer.before(pass, module);
    }

    fn after(&mut self, pass: &Pass, module: &Module, time: Duration, remarks: &[Remark]) {
        if Step::from(pass.name).is_external() {
            // Any change, even to a declaration, replaces the whole module, and so gives every function a new revision.
            self.found |= module.bodies.iter().map(Function::revision).ne(self.before.drain(..));
        }
        self.observer.after(pass, module, time, remarks);
    }
}

/// Lets an observer watch passes that it may not refuse.
struct Compulsory<'a>(&'a mut dyn Observer);

impl Observer for Compulsory<'_> {
    fn wants_remarks(&self) -> bool {
        self.0.wants_remarks()
    }

    fn before(&mut self, pass: &Pass, module: &Module) {
        self.0.before(pass, module);
    }

    fn after(&mut self, pass: &Pass, module: &Module, time: Duration, remarks: &[Remark]) {
        self.0.after(pass, module, time, remarks);
    }
}

/// The forms that a module can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    /// With the locations that are lines of a text file too.
    TextWithLines,
    Binary,
    Json,
    Dot,
}

impl Form {
    /// From the extension of its files.
    pub fn named(extension: &str) -> Option<Form> {
        match extension {
            "ir" => Some(Form::Text),
            "irb" => Some(Form::Binary),
            "json" => Some(Form::Json),
            "dot" => Some(Form::Dot),
            _ => None,
        }
    }

    pub fn write(self, module: &Module) -> Vec<u8> {
        match self {
            Form::Text => module.to_string().into(),
            Form::TextWithLines => format!("{module:#}").into(),
            Form::Binary => irtool_ir::binary::write(module),
            Form::Json => irtool_ir::json::write(module).into(),
            Form::Dot => irtool_ir::text::dot(module).to_string().into(),
        }
    }
}

//! The processor and the level that code is for, and LLVM's optimiser and code generator for them.

use anyhow::{Context as _, Result};
use inkwell::OptimizationLevel;
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, FileType, InitializationConfig, RelocMode, Target, TargetMachine};
use kir_backends::{Cpu, Options};

use crate::counters;

pub(crate) struct Machine {
    target: TargetMachine,
    /// Empty for the baseline.
    cpu: String,
    features: String,
    level: u8,
}

pub(crate) fn codegen_level(level: u8) -> OptimizationLevel {
    match level {
        0 => OptimizationLevel::None,
        1 => OptimizationLevel::Less,
        2 => OptimizationLevel::Default,
        _ => OptimizationLevel::Aggressive,
    }
}

/// The passes that `default<On>` runs after those of `thinlto-pre-link<On>`, for which LLVM has no name.
/// The first three fold what the fences kept apart.
fn second_half(level: u8) -> String {
    let combine = "instcombine<no-verify-fixpoint>";
    let if_thorough = |passes: String| if level >= 2 { passes } else { String::new() };
    let vectorize_loops = if_thorough("loop-vectorize,".into());
    let vectorize_blocks = if_thorough("slp-vectorizer,".into());
    let unroll = if_thorough(format!("loop-unroll<O{level}>,"));
    format!(
        "function(sccp,{combine},simplifycfg),rpo-function-attrs,require<globals-aa>,\
         function(invalidate<aa>,float2int,loop(loop-rotate,loop-deletion),{vectorize_loops}infer-alignment,\
         loop-load-elim,{combine},simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup;\
         no-keep-loops;hoist-common-insts;sink-common-insts>,{vectorize_blocks}vector-combine,{combine},\
         {unroll}sroa<preserve-cfg>,infer-alignment,{combine},loop-mssa(licm<allowspeculation>),loop-sink,\
         instsimplify,div-rem-pairs,tailcallelim,simplifycfg<switch-range-to-icmp;speculate-unpredictables>),\
         globaldce,constmerge"
    )
}

/// LLVM would vectorise a strided loop with gathers and scatters, which is slower than leaving it alone.
const TUNING: &str = if cfg!(target_arch = "x86_64") { ",+prefer-no-gather,+prefer-no-scatter" } else { "" };

impl Machine {
    pub(crate) fn new(options: &Options) -> Result<Self> {
        Target::initialize_native(&InitializationConfig::default()).map_err(failure)?;
        let (cpu, features) = match options.cpu {
            Cpu::Native => (
                TargetMachine::get_host_cpu_name().to_string(),
                format!("{}{TUNING}", TargetMachine::get_host_cpu_features().to_string_lossy()),
            ),
            Cpu::Baseline => Default::default(),
        };
        let (triple, level) = (TargetMachine::get_default_triple(), codegen_level(options.level));
        let target = Target::from_triple(&triple)
            .map_err(failure)?
            .create_target_machine(&triple, &cpu, &features, level, RelocMode::PIC, CodeModel::Default)
            .context("LLVM cannot generate code for this machine")?;
        Ok(Self { target, cpu, features, level: options.level })
    }

    pub(crate) fn set_layout(&self, module: &Module) {
        module.set_triple(&self.target.get_triple());
        module.set_data_layout(&self.target.get_target_data().get_data_layout());
    }

    /// Names the processor in each function, where the JIT, `lli` and `llc` find it too.
    pub(crate) fn mark_functions(&self, module: &Module) {
        let settings = [("target-cpu", &self.cpu), ("target-features", &self.features)];
        for (key, value) in settings.into_iter().filter(|(_, value)| !value.is_empty()) {
            let attribute = module.get_context().create_string_attribute(key, value);
            for function in module.get_functions().filter(|function| function.count_basic_blocks() > 0) {
                function.add_attribute(AttributeLoc::Function, attribute);
            }
        }
    }

    /// LLVM's pipeline has two halves. The first simplifies and inlines, and has `indvars`, so it runs
    /// with the sums hidden. The second unrolls and vectorises, and needs to see them.
    pub(crate) fn optimize(&self, module: &Module) -> Result<()> {
        if self.level == 0 {
            return self.run_passes(module, "default<O0>");
        }
        counters::hide(module)?;
        self.run_passes(module, &format!("thinlto-pre-link<O{}>", self.level))?;
        counters::reveal(module);
        self.run_passes(module, &second_half(self.level))
    }

    fn run_passes(&self, module: &Module, passes: &str) -> Result<()> {
        // As clang sets it.
        let options = PassBuilderOptions::create();
        options.set_loop_unrolling(self.level >= 2);
        module.run_passes(passes, &self.target, options).map_err(failure)
    }

    pub(crate) fn generate(&self, module: &Module, kind: FileType) -> Result<Vec<u8>> {
        Ok(self.target.write_to_memory_buffer(module, kind).map_err(failure)?.as_slice().into())
    }
}

/// LLVM's own messages cannot be sent between threads, as an error must.
pub(crate) fn failure(message: impl ToString) -> anyhow::Error {
    anyhow::Error::msg(message.to_string())
}

//! The processors that code is compiled for, and the check that it has been loaded on one of them.

use std::env::consts::ARCH;

use serde::{Deserialize, Serialize};

/// Which extensions of the instruction set a back end may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cpu {
    /// Those of this processor. The code is also tuned for it.
    #[default]
    Native,
    /// Those of every processor in common use: the level x86-64-v2, or Armv8.0.
    Common,
}

/// What code needs of a processor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requirements {
    pub architecture: String,
    /// The extensions, by Rust's names for them.
    pub features: Vec<String>,
}

macro_rules! features {
    ($detect:ident, common: [$($common:tt)*], others: [$($other:tt)*]) => {
        const COMMON: &[&str] = &[$($common),*];

        /// Of the extensions that a back end may use, those that this processor has.
        fn detected() -> Vec<&'static str> {
            let all = [$(($common, std::arch::$detect!($common)),)* $(($other, std::arch::$detect!($other)),)*];
            all.into_iter().filter_map(|(feature, is_present)| is_present.then_some(feature)).collect()
        }
    };
}

#[cfg(target_arch = "x86_64")]
features!(
    is_x86_feature_detected,
    common: ["sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "cmpxchg16b"],
    others: [
        "avx" "avx2" "bmi1" "bmi2" "fma" "f16c" "lzcnt" "movbe" "adx" "gfni"
        "avx512f" "avx512vl" "avx512dq" "avx512bw" "avx512cd" "avx512vbmi" "avx512vbmi2" "avx512bitalg" "avx512vpopcntdq"
    ]
);

#[cfg(target_arch = "aarch64")]
features!(is_aarch64_feature_detected, common: ["neon"], others: ["lse" "fp16" "dotprod"]);

impl Cpu {
    pub fn requirements(self) -> Requirements {
        let features = match self {
            Cpu::Native => detected(),
            Cpu::Common => COMMON.to_vec(),
        };
        Requirements { architecture: ARCH.to_owned(), features: features.into_iter().map(String::from).collect() }
    }
}

impl Requirements {
    /// Whether this processor meets them.
    pub fn check(&self) -> Result<(), String> {
        if self.architecture != ARCH {
            return Err(format!("the program was compiled for {}, and this processor is {ARCH}", self.architecture));
        }
        let present = detected();
        let needed = self.features.iter().map(String::as_str);
        let lacking: Vec<&str> = needed.filter(|feature| !present.contains(feature)).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let is_common = lacking.iter().any(|feature| COMMON.contains(feature));
        let advice = if is_common { "" } else { ": compile it again without `--cpu native`" };
        Err(format!("this processor lacks {}, which the program needs{advice}", lacking.join(", ")))
    }
}

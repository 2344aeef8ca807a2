//! Linux on each processor that we make code for.

use kir::host::Platform;

pub struct System {
    /// As GNU's tools, qemu and Rust call it.
    pub processor: &'static str,
    pub debian_name: &'static str,
    pub loader: &'static str,
    pub elf: object::Architecture,
    pub platform: Platform,
}

impl System {
    pub const X64: Self = Self {
        processor: "x86_64",
        debian_name: "amd64",
        loader: "ld-linux-x86-64.so.2",
        elf: object::Architecture::X86_64,
        platform: Platform::Linux,
    };

    pub const ARM64: Self = Self {
        processor: "aarch64",
        debian_name: "arm64",
        loader: "ld-linux-aarch64.so.1",
        elf: object::Architecture::Aarch64,
        platform: Platform::LinuxArm64,
    };

    /// Itself, unless it is the one that we run on.
    pub fn if_foreign(&self) -> Option<&Self> {
        (!cfg!(target_os = "linux") || self.processor != std::env::consts::ARCH).then_some(self)
    }
}

//! What differs between the processors that the interpreter runs on.

use kir::ir::Const;
use kir::ops::UnaryOp;

/// Whether [`round_to_whole`] may be used. Without SSE4.1, x86-64 has no instruction for it.
pub fn can_round() -> bool {
    cfg_select! {
        target_arch = "x86_64" => { std::arch::is_x86_feature_detected!("sse4.1") }
        _ => { true }
    }
}

/// # Safety
///
/// [`can_round`] holds.
#[inline(always)]
pub unsafe fn round_to_whole(op: UnaryOp, value: f64) -> f64 {
    #[cfg(target_arch = "x86_64")]
    macro_rules! roundsd {
        ($mode:literal) => {{
            let mut value = value;
            // SAFETY: the processor has SSE4.1, and the instruction touches only this register.
            unsafe {
                std::arch::asm!("roundsd {0}, {0}, {1}", inout(xmm_reg) value, const $mode, options(nomem, nostack))
            };
            value
        }};
    }
    match op {
        #[cfg(target_arch = "x86_64")]
        UnaryOp::Floor => roundsd!(9),
        #[cfg(target_arch = "x86_64")]
        UnaryOp::Ceil => roundsd!(10),
        #[cfg(target_arch = "x86_64")]
        UnaryOp::Trunc => roundsd!(11),
        _ => kir::eval::unary(op, Const::f64(value)).float(),
    }
}

/// Tells the handlers when to return, in case their calls of each other have piled up on the native stack.
pub struct NativeStack(usize);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
impl NativeStack {
    const MAX_GROWTH_BYTES: usize = 8 << 10;

    pub fn here() -> Self {
        Self(Self::pointer().saturating_sub(Self::MAX_GROWTH_BYTES))
    }

    #[inline(always)]
    pub fn is_too_deep(&mut self) -> bool {
        Self::pointer() < self.0
    }

    /// The address of a handler's own local would keep its last call from being a jump.
    #[inline(always)]
    fn pointer() -> usize {
        let pointer;
        // SAFETY: this only reads a register.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
        }
        pointer
    }
}

/// WebAssembly's stack of calls cannot be seen at all, so this counts the times that it is asked.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
impl NativeStack {
    const MAX_JUMPS: usize = 8;

    pub fn here() -> Self {
        Self(Self::MAX_JUMPS)
    }

    #[inline(always)]
    pub fn is_too_deep(&mut self) -> bool {
        self.0 -= 1;
        self.0 == 0
    }
}

//! The constants that an instruction can hold. Each kind of instruction has its own.

/// For `add`, `sub` and `cmp`: twelve bits, which may be shifted by twelve.
pub fn fits_sum(value: u64) -> bool {
    value & !0xfff == 0 || value & !0xff_f000 == 0
}

/// For `and`, `orr` and `eor`: a rotated run of ones, repeated in elements of 2 to 64 bits. Gives the fields `N`, `immr`
/// and `imms`, side by side.
pub fn bit_pattern(value: u64, width: u32) -> Option<u32> {
    let value = if width == 32 { (value & 0xffff_ffff) * 0x1_0000_0001 } else { value };
    // A run starts at a one that follows a zero.
    let starts = value & !value.rotate_left(1);
    let size = [2, 4, 8, 16, 32, 64].into_iter().find(|&size| value.rotate_left(size) == value)?;
    (starts.count_ones() == 64 / size).then(|| {
        let (ones, rotation) = (value.count_ones() * size / 64, (size - starts.trailing_zeros()) % size);
        // The ones above the count tell the size.
        u32::from(size == 64) << 12 | rotation << 6 | !(2 * size - 1) & 0x3f | (ones - 1)
    })
}

/// For `movz`: 16 bits at a multiple of 16. Gives the fields `hw` and `imm16`, side by side.
pub fn halfword(value: u64) -> Option<u32> {
    let place = value.trailing_zeros() % 64 / 16;
    u16::try_from(value >> (16 * place)).ok().map(|bits| place << 16 | u32::from(bits))
}

/// Whether one `mov` makes the value, which has no bits beyond the width.
pub fn fits_move(value: u64, width: u32) -> bool {
    halfword(value).or(halfword(!value & u64::MAX >> (64 - width))).or(bit_pattern(value, width)).is_some()
}

/// For `fmov`: a sign, four bits of fraction, and an exponent from -3 to 4.
pub fn float_immediate(value: f64) -> Option<u32> {
    let bits = value.to_bits();
    let fits = bits << 16 == 0 && (0.125..32.0).contains(&value.abs());
    fits.then_some((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u32)
}

/// For a load or a store of 2^`size` bytes: an offset of twelve bits, which counts in those.
pub fn fits_scaled(offset: i64, size: u32) -> bool {
    offset.trailing_zeros() >= size && (0..4096).contains(&(offset >> size))
}

/// Or else one of nine bits with a sign, in bytes.
pub fn fits_unscaled(offset: i64) -> bool {
    (-256..256).contains(&offset)
}
